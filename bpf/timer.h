/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a timer's tick into a sample of a memory access, by the plan for the code it fell in. */
#ifndef MT_BPF_TIMER_H
#define MT_BPF_TIMER_H

#include "line_watch.h"
#include "registers.h"
#include "table.h"
#include "ticks.h"

/* User space is woken for undecoded samples at most this often, unless many are waiting. */
#define WAKE_EVERY_NS  50000000
#define MANY_UNDECODED 32

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_plan_slot);
} plans SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} undecoded_ring SEC(".maps");

/* Too large for the stack. */
struct tick {
	struct mt_undecoded_sample undecoded;
	struct mt_access_plan plan;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct tick);
} ticks SEC(".maps");

__u64 woken_ns;

MT_INLINE struct tick *this_tick(void)
{
	return bpf_map_lookup_elem(&ticks, &(__u32){ 0 });
}

/* A chunk that cannot be read becomes zeros. */
MT_INLINE bool read_chunk(struct mt_window *window, int chunk, __u64 ip)
{
	__u64 start = (ip & -MT_CHUNK_BYTES) + (chunk - 1) * MT_CHUNK_BYTES;
	__u64 *words = window->words + chunk * MT_CHUNK_BYTES / 8;

	if (!read_target(words, MT_CHUNK_BYTES, start))
		return true;
	__builtin_memset(words, 0, MT_CHUNK_BYTES);
	return false;
}

MT_INLINE bool read_code(struct mt_undecoded_sample *undecoded)
{
	struct mt_window *window = &undecoded->window;
	__u64 ip = undecoded->sample.key.ip, tag = mt_mix(settings.seed, ip & ~MT_PAGE_MASK);

	if (!read_chunk(window, 1, ip))
		return false;
	window->has_first = read_chunk(window, 0, ip);
	window->has_last = read_chunk(window, 2, ip);
	window->at = MT_CHUNK_BYTES + ip % MT_CHUNK_BYTES;
	for (unsigned int i = 0; i < sizeof(window->words) / 8; i++)
		tag = mt_mix(tag, window->words[i]);
	undecoded->tag = mt_mix(tag, 0) | 1;
	return true;
}

MT_INLINE bool still_has_tag(struct mt_plan_slot *slot, __u64 tag)
{
	order_loads();
	return *(volatile __u64 *)&slot->tag == tag;
}

MT_INLINE bool copy_plan(struct tick *tick)
{
	__u64 tag = tick->undecoded.tag;

	for (__u32 way = 0; way < MT_PLAN_WAYS; way++) {
		struct mt_plan_slot *slot =
			bpf_map_lookup_elem(&plans, &(__u32){ mt_plan_slot_index(tag, way) });

		if (slot && slot->tag == tag) {
			order_loads();
			tick->plan = slot->plan;
			return still_has_tag(slot, tag);
		}
	}
	return false;
}

/* Global, so that the verifier walks the expression's loop once. */
__noinline int apply_plan(void)
{
	struct tick *tick = this_tick();

	if (tick)
		mt_access_plan__apply(&tick->plan, &tick->undecoded.regs, read_target,
				      &tick->undecoded.sample.key);
	return 0;
}

MT_INLINE bool send_undecoded(struct mt_undecoded_sample *undecoded)
{
	__u64 now_ns = bpf_ktime_get_ns();
	bool wake = now_ns - woken_ns > WAKE_EVERY_NS ||
		    bpf_ringbuf_query(&undecoded_ring, BPF_RB_AVAIL_DATA) >
			    MANY_UNDECODED * sizeof(*undecoded);

	if (wake)
		woken_ns = now_ns;
	send_cgroups(undecoded->sample.key.cgroup, undecoded->sample.key.cgroup_v1);
	return !bpf_ringbuf_output(&undecoded_ring, undecoded, sizeof(*undecoded),
				   wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* For a tick in user code. Returns false if user space has taken it, and will count it. */
MT_INLINE bool decode_tick(struct bpf_perf_event_data *ctx, struct tick *tick)
{
	struct mt_undecoded_sample *undecoded = &tick->undecoded;

	undecoded->regs.value[MT_REG_IP] = undecoded->sample.key.ip;
	if (read_registers(ctx, &undecoded->regs) && read_code(undecoded)) {
		if (copy_plan(tick)) {
			apply_plan();
			return true;
		}
		if (send_undecoded(undecoded))
			return false;
	}
	undecoded->sample.key.marks |= MT_MARK_UNDECODED;
	return true;
}

SEC("?perf_event")
int on_tick(struct bpf_perf_event_data *ctx)
{
	struct mt_cpu_stats *stats = this_cpu_stats();
	struct tick *tick = this_tick();
	struct mt_sample *sample;

	if (!stats || !tick)
		return 0;
	sample = &tick->undecoded.sample;
	*sample = (struct mt_sample){};
	if (begin_sample(ctx, stats, sample) &&
	    ((sample->key.marks & MT_MARK_KERNEL) || decode_tick(ctx, tick))) {
		watch_line(sample);
		account_sample(sample);
	}
	return 0;
}

#endif
