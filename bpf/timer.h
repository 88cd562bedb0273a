/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a timer's tick into a sample of a memory access, by the plan for the code it fell in. */
#ifndef MT_BPF_TIMER_H
#define MT_BPF_TIMER_H

#include "caller.h"
#include "kernel_frames.h"
#include "line_watch.h"
#include "mappings.h"
#include "probes.h"
#include "registers.h"
#include "table.h"
#include "ticks.h"

#define WAKE_EVERY_NS 50000000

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

	if (!(ip >> 63 ? bpf_probe_read_kernel(words, MT_CHUNK_BYTES, (void *)start) :
			 read_target(words, MT_CHUNK_BYTES, start)))
		return true;
	__builtin_memset(words, 0, MT_CHUNK_BYTES);
	return false;
}

__noinline int read_code(void)
{
	struct tick *tick = this_tick();
	struct mt_window *window;
	__u64 ip, tag;

	if (!tick)
		return false;
	window = &tick->undecoded.window;
	ip = tick->undecoded.sample.key.ip;
	tag = mt_mix(settings.seed, ip & ~MT_PAGE_MASK);
	if (!read_chunk(window, 1, ip))
		return false;
	window->has_first = read_chunk(window, 0, ip);
	window->has_last = read_chunk(window, 2, ip);
	window->at = MT_CHUNK_BYTES + ip % MT_CHUNK_BYTES;
	for (unsigned int i = 0; i < sizeof(window->words) / 8; i++)
		tag = mt_mix(tag, window->words[i]);
	tick->undecoded.tag = mt_mix(tag, 0) | 1;
	return true;
}

MT_INLINE bool still_has_tag(struct mt_plan_slot *slot, __u64 tag)
{
	order_loads();
	return *(volatile __u64 *)&slot->tag == tag;
}

/* Returns its slot, or NULL. */
MT_INLINE struct mt_plan_slot *copy_plan(struct tick *tick)
{
	__u64 tag = tick->undecoded.tag;

	for (__u32 way = 0; way < MT_PLAN_WAYS; way++) {
		struct mt_plan_slot *slot =
			bpf_map_lookup_elem(&plans, &(__u32){ mt_plan_slot_index(tag, way) });

		if (slot && slot->tag == tag) {
			order_loads();
			tick->plan = slot->plan;
			return still_has_tag(slot, tag) ? slot : NULL;
		}
	}
	return NULL;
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

MT_INLINE void follow_plan(struct tick *tick)
{
	apply_plan();
	if (!tick->plan.alternative.nr_steps ||
	    !(tick->undecoded.sample.key.marks & MT_MARK_NO_ADDRESS))
		return;
	tick->plan.address = tick->plan.alternative;
	apply_plan();
}

/* Constants, relocated constants, variables, and those that start as zeros. */
#define SEGMENTS_AFTER_CODE 4

/* The address is not known yet, but it is where a register points, or among the code's globals. */
__noinline int report_likely_mappings(void)
{
	struct tick *tick = this_tick();
	__u64 end;

	if (!tick || !begin_mappings(&tick->undecoded.sample))
		return 0;
	if ((settings.fields & (MT_FIELD_ADDR | MT_FIELD_PAGE)) &&
	    !(tick->undecoded.sample.key.marks & MT_MARK_KERNEL)) {
		end = tick->undecoded.sample.key.ip;
		for (int i = 0; i <= SEGMENTS_AFTER_CODE; i++)
			end = report_mapping(end, false);
		for (int i = 0; i < MT_NR_REGS; i++)
			report_mapping(tick->undecoded.regs.value[i], false);
		report_mapping(thread_pointer(), false);
	}
	end_mappings(&tick->undecoded.sample);
	return 0;
}

MT_INLINE bool send_to_decoder(struct mt_undecoded_sample *undecoded, bool is_counted)
{
	undecoded->is_counted = is_counted;
	return !bpf_ringbuf_output(&undecoded_ring, undecoded, sizeof(*undecoded),
				   question_wakeup_flag(&undecoded_ring, &woken_ns, WAKE_EVERY_NS));
}

__noinline int ask_for_function(void)
{
	struct tick *tick = this_tick();

	if (!tick)
		return false;
	report_mappings(&tick->undecoded.sample);
	return send_to_decoder(&tick->undecoded, true);
}

/* Returns false if user space has taken the tick, and will count it. */
MT_INLINE bool decode_tick(struct bpf_perf_event_data *ctx, struct tick *tick)
{
	struct mt_undecoded_sample *undecoded = &tick->undecoded;
	struct mt_plan_slot *slot;

	if (read_registers(ctx, &undecoded->regs) && read_code()) {
		slot = copy_plan(tick);
		if (slot) {
			if (slot->is_rough)
				slot->is_rough = !ask_for_function();
			follow_plan(tick);
			return true;
		}
		report_likely_mappings();
		send_cgroups(undecoded->sample.key.cgroup, undecoded->sample.key.cgroup_v1);
		if (send_to_decoder(undecoded, false))
			return false;
	}
	undecoded->sample.key.marks |= MT_MARK_UNDECODED;
	return true;
}

MT_INLINE void set_caller(struct mt_key *key)
{
	__u64 caller = key->site.kernel_frames & MT_FRAME_INTERRUPT ? MT_NO_CALLER : find_caller();

	key->site.caller = caller == key->ip ? 0 : caller;
}

MT_INLINE void take_tick(struct bpf_perf_event_data *ctx, struct tick *tick)
{
	struct mt_sample *sample = &tick->undecoded.sample;
	struct mt_key *key = &sample->key;

	if (key->marks & MT_MARK_GUEST) {
		account_sample(sample);
		return;
	}
	if (settings.fields & MT_FIELD_SITE) {
		if (key->marks & MT_MARK_KERNEL)
			key->site.kernel_frames = read_kernel_frames(ctx);
		set_caller(key);
	}
	if (!decode_tick(ctx, tick))
		return;
	report_mappings(sample);
	if (probes_a_cpu && key->addr && !tick->plan.may_be_unused)
		probe(sample);
	watch_line(sample);
	account_sample(sample);
}

SEC("?perf_event")
int on_tick(struct bpf_perf_event_data *ctx)
{
	struct mt_cpu_stats *stats = this_cpu_stats();
	struct tick *tick = this_tick();
	__u64 began_ns;

	if (!stats || !tick)
		return 0;
	tick->undecoded.sample = (struct mt_sample){};
	if (!begin_sample(ctx, stats, &tick->undecoded.sample))
		return 0;
	began_ns = bpf_ktime_get_ns();
	take_tick(ctx, tick);
	take_snapshot(ctx, &tick->undecoded.sample.key);
	stats->tick_ns += bpf_ktime_get_ns() - began_ns;
	return 0;
}

#endif
