/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel was doing at a tick, by the functions in its call chain. */
#ifndef MT_BPF_KERNEL_FRAMES_H
#define MT_BPF_KERNEL_FRAMES_H

#include "common.h"
#include "probe.h"

#define MAX_KERNEL_FRAMES 32

volatile struct mt_kernel_range kernel_ranges[MT_KERNEL_RANGES];
volatile bool has_kernel_ranges;

struct kernel_chain {
	__u64 frames[MAX_KERNEL_FRAMES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct kernel_chain);
} kernel_chains SEC(".maps");

/* The compiler knows that the index is in bounds, but the verifier must see it. */
MT_INLINE const volatile struct mt_kernel_range *kernel_range(__u64 index)
{
	asm volatile("" : "+r"(index));
	return &kernel_ranges[index % MT_KERNEL_RANGES];
}

/* An enum mt_kernel_frame, or 0. */
__noinline int kernel_frame_at(__u64 address)
{
	const volatile struct mt_kernel_range *range;
	__u64 low = 0;

	/* All of these addresses have their top bit set, so a difference's sign compares them. */
	for (__u64 step = MT_KERNEL_RANGES / 2; step; step /= 2) {
		__u64 is_beyond = ~(address - kernel_range(low + step)->start);

		asm volatile("" : "+r"(is_beyond));
		low += (is_beyond >> 63) * step;
	}
	range = kernel_range(low);
	return address - range->start < range->size ? range->frame : 0;
}

__noinline int examine_kernel_chain(__u64 length)
{
	struct kernel_chain *chain = bpf_map_lookup_elem(&kernel_chains, &(__u32){ 0 });
	int frames = MT_FRAME_EXAMINED;

	/* All but the first are return addresses, which may be just past their function. */
	for (__u32 i = 0; chain && i < MAX_KERNEL_FRAMES && i < length; i++) {
		frames |= kernel_frame_at(chain->frames[i] - !!i);
		if (frames & MT_FRAME_INTERRUPT)
			break;
	}
	return frames;
}

/* A mask of enum mt_kernel_frame. */
MT_INLINE __u8 read_kernel_frames(struct bpf_perf_event_data *ctx)
{
	struct kernel_chain *chain = bpf_map_lookup_elem(&kernel_chains, &(__u32){ 0 });
	long bytes;

	if (!chain || !has_kernel_ranges)
		return 0;
	bytes = bpf_get_stack(ctx, chain->frames, sizeof(chain->frames), 0);
	return bytes > 0 ? examine_kernel_chain((__u64)bytes / 8) : 0;
}

#endif
