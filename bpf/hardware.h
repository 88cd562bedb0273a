/* SPDX-License-Identifier: GPL-2.0 */
/* Reads what the PMU's driver put in the kernel's sample. */
#ifndef MT_BPF_HARDWARE_H
#define MT_BPF_HARDWARE_H

#include "common.h"

static void *(*const bpf_cast_to_kern_ctx)(void *ctx) = (void *)MT_CAST_PLACEHOLDER;

struct driver_data {
	__u64 flags, data_src, weight, ip, phys_addr, page_size;
};

/* Before sample_flags existed, the kernel preset these three and no others. */
#define PRESET_FLAGS (SAMPLE_ADDR | SAMPLE_WEIGHT | SAMPLE_DATA_SRC)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DIRECT_READ(pointer, member) (pointer)->member
#define READ_DRIVER_DATA(out, data, read)                                                      \
	do {                                                                                   \
		out->flags = bpf_core_field_exists(data->sample_flags) ?                       \
				     read(data, sample_flags) :                                \
				     PRESET_FLAGS;                                             \
		if (settings.has_data_src) {                                                   \
			out->data_src = read(data, data_src.val);                              \
			out->weight =                                                          \
				bpf_core_field_exists(data->weight.full) ?                     \
					read(data, weight.full) :                              \
					read((struct perf_sample_data___plain *)data, weight); \
		}                                                                              \
		if (settings.ip_from_driver)                                                   \
			out->ip = read(data, ip);                                              \
		if (settings.fields & MT_FIELD_PHYS)                                           \
			out->phys_addr = read(data, phys_addr);                                \
		if ((settings.fields & MT_FIELD_PAGE_SIZE) &&                                  \
		    bpf_core_field_exists(data->data_page_size))                               \
			out->page_size = read(data, data_page_size);                           \
	} while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

MT_INLINE void read_directly(struct bpf_perf_event_data *ctx, struct driver_data *out)
{
	struct bpf_perf_event_data_kern *kern = bpf_cast_to_kern_ctx(ctx);
	struct perf_sample_data *data = kern->data;

	READ_DRIVER_DATA(out, data, DIRECT_READ);
}

/* A plain load through this cast would be redirected to the saved registers. */
MT_INLINE void read_by_probes(struct bpf_perf_event_data *ctx, struct driver_data *out)
{
	struct bpf_perf_event_data_kern *kern = (struct bpf_perf_event_data_kern *)ctx;
	struct perf_sample_data *data = BPF_CORE_READ(kern, data);

	READ_DRIVER_DATA(out, data, BPF_CORE_READ);
}

/* The position of the one bit that is set. */
MT_INLINE __u8 shift_of(__u64 size)
{
	__u64 below = size - 1;

	below -= below >> 1 & 0x5555555555555555ULL;
	below = (below & 0x3333333333333333ULL) + (below >> 2 & 0x3333333333333333ULL);
	return ((below + (below >> 4)) & 0x0f0f0f0f0f0f0f0fULL) * 0x0101010101010101ULL >> 56;
}

/* A member that sample_flags does not vouch for is stack garbage. */
MT_INLINE void read_hardware(struct bpf_perf_event_data *ctx, struct mt_sample *sample)
{
	struct driver_data data = {};

	if (!settings.has_data_src && !(settings.fields & MT_FIELDS_FROM_DRIVER))
		return;
	if (settings.direct)
		read_directly(ctx, &data);
	else
		read_by_probes(ctx, &data);

	if (settings.has_data_src && (data.flags & SAMPLE_DATA_SRC))
		sample->key.data_src = data.data_src;
	if (data.flags & SAMPLE_WEIGHT)
		sample->weight = (__u32)data.weight;
	if (settings.ip_from_driver && (data.flags & SAMPLE_IP)) {
		sample->key.ip = data.ip;
		sample->key.marks &= ~MT_MARK_KERNEL;
		sample->key.marks |= (data.ip >> 63) * MT_MARK_KERNEL;
	}
	if (data.flags & SAMPLE_ADDR)
		sample->key.addr = ctx->addr;
	if (data.flags & SAMPLE_PHYS_ADDR)
		sample->key.phys_addr = data.phys_addr;
	if ((data.flags & SAMPLE_PAGE_SIZE) && data.page_size)
		sample->key.page_shift = shift_of(data.page_size);
}

#endif
