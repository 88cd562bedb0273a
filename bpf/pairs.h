/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stream hides from the probes, because the prefetcher runs ahead of it, and a fast one wraps
 * around between two ticks. So two more clocks tick shortly after each other, and show how far an
 * address moves in a known time. Their ticks are no samples.
 */
#ifndef MT_BPF_PAIRS_H
#define MT_BPF_PAIRS_H

#include "timer.h"

/* Ticks this close together in the code count as being in one loop. */
#define LOOP_BYTES 256

struct first_tick {
	struct mt_probe_record record;
	__u64 task; /* 0 if it had no address */
	__u64 began_ns, ended_ns;
	__u64 counter;
	__u16 address_regs;
	__u8 counter_reg;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct first_tick);
} first_ticks SEC(".maps");

/* Code that has no plan yet is left for the samples to teach. */
MT_INLINE bool decode_pair_tick(struct bpf_perf_event_data *ctx, struct tick *tick)
{
	struct mt_sample *sample = &tick->undecoded.sample;

	*sample = (struct mt_sample){ .key.ip = ctx->regs[MT_CONTEXT_IP], .period = 1 };
	if (sample->key.ip >> 63 || !is_target(current_task()))
		return false;
	forget_mappings();
	read_task(current_task(), sample);
	set_caller(&sample->key);
	if (!read_registers(ctx, &tick->undecoded.regs) || !read_code() || !copy_plan(tick))
		return false;
	follow_plan(tick);
	return true;
}

MT_INLINE void begin_pair(struct bpf_perf_event_data *ctx, struct first_tick *first,
			  struct tick *tick)
{
	take_snapshot(ctx, &tick->undecoded.sample.key);
	report_mappings(&tick->undecoded.sample);
	first->record.sample = tick->undecoded.sample;
	first->record.counter_step = tick->plan.counter_step;
	first->counter_reg = tick->plan.counter_reg;
	first->counter = mt_regs__get(&tick->undecoded.regs, first->counter_reg);
	first->address_regs = tick->plan.address_regs;
	first->task = bpf_get_current_task();
	first->ended_ns = bpf_ktime_get_ns();
}

MT_INLINE void finish_pair(struct first_tick *first, struct tick *tick, __u64 began_ns)
{
	const struct mt_key *second = &tick->undecoded.sample.key;
	struct mt_probe_record *record = &first->record;

	if (first->task != bpf_get_current_task() ||
	    second->ip - record->sample.key.ip + LOOP_BYTES > 2 * LOOP_BYTES)
		return;
	record->type = MT_RECORD_PAIR;
	record->gap_ns = began_ns - first->ended_ns;
	record->same_array = second->addr && tick->plan.address_regs == first->address_regs;
	record->address_change = second->addr - record->sample.key.addr;
	record->has_counter = record->same_array && record->counter_step &&
			      tick->plan.counter_reg == first->counter_reg &&
			      tick->plan.counter_step == record->counter_step;
	record->counter_change =
		mt_regs__get(&tick->undecoded.regs, first->counter_reg) - first->counter;
	bpf_ringbuf_output(&probe_ring, record, sizeof(*record), BPF_RB_NO_WAKEUP);
}

SEC("?perf_event")
int on_pair_tick(struct bpf_perf_event_data *ctx)
{
	struct first_tick *first = bpf_map_lookup_elem(&first_ticks, &(__u32){ 0 });
	__u64 now_ns = bpf_ktime_get_ns();
	struct tick *tick = this_tick();
	bool is_second;

	if (!first || !tick)
		return 0;
	is_second = now_ns - first->began_ns < MT_PAIR_LIMIT_NS;
	if (!is_second) {
		first->task = 0;
		first->began_ns = now_ns;
	}
	if ((is_second && !first->task) || !decode_pair_tick(ctx, tick))
		return 0;
	if (is_second)
		finish_pair(first, tick, now_ns);
	else if (tick->undecoded.sample.key.addr && !tick->plan.may_be_unused)
		begin_pair(ctx, first, tick);
	return 0;
}

#endif
