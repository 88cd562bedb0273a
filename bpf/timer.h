/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a timer's tick into a sample of a memory access, by the recipe for the code it fell in. */
#ifndef MT_BPF_TIMER_H
#define MT_BPF_TIMER_H

#include "lookout.h"
#include "registers.h"
#include "table.h"
#include "ticks.h"

/* User space is woken for strangers at most this often, unless many are waiting. */
#define WAKE_EVERY_NS  50000000
#define MANY_STRANGERS 32

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_recipe_slot);
} recipes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} strangers SEC(".maps");

/* Too large for the stack. */
struct tick {
	struct mt_stranger stranger;
	struct mt_recipe recipe;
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

	return !bpf_probe_read_user(window->words + chunk * MT_CHUNK_BYTES / 8, MT_CHUNK_BYTES,
				    (void *)start);
}

MT_INLINE bool read_code(struct mt_stranger *stranger)
{
	struct mt_window *window = &stranger->window;
	__u64 ip = stranger->sample.key.ip, tag = mt_mix(settings.seed, ip & ~MT_PAGE_MASK);

	if (!read_chunk(window, 1, ip))
		return false;
	window->has_first = read_chunk(window, 0, ip);
	window->has_last = read_chunk(window, 2, ip);
	window->at = MT_CHUNK_BYTES + ip % MT_CHUNK_BYTES;
	for (unsigned int i = 0; i < sizeof(window->words) / 8; i++)
		tag = mt_mix(tag, window->words[i]);
	stranger->tag = mt_mix(tag, 0) | 1;
	return true;
}

/* A full barrier, which plain loads are not on Arm. */
MT_INLINE bool still_has_tag(struct mt_recipe_slot *slot, __u64 tag)
{
	return __sync_val_compare_and_swap(&slot->tag, tag, tag) == tag;
}

MT_INLINE bool copy_recipe(struct tick *tick)
{
	__u64 tag = tick->stranger.tag;

	for (__u32 way = 0; way < MT_RECIPE_WAYS; way++) {
		struct mt_recipe_slot *slot =
			bpf_map_lookup_elem(&recipes, &(__u32){ mt_recipe_slot_index(tag, way) });

		if (slot && slot->tag == tag && still_has_tag(slot, tag)) {
			tick->recipe = slot->recipe;
			return still_has_tag(slot, tag);
		}
	}
	return false;
}

/* Global, so that the verifier walks the formula's loop once. */
__noinline int apply_recipe(void)
{
	struct tick *tick = this_tick();

	if (tick)
		mt_recipe__apply(&tick->recipe, &tick->stranger.regs, bpf_probe_read_user,
				 &tick->stranger.sample.key);
	return 0;
}

MT_INLINE bool hand_over(struct mt_stranger *stranger)
{
	__u64 now_ns = bpf_ktime_get_ns();
	bool wake = now_ns - woken_ns > WAKE_EVERY_NS ||
		    bpf_ringbuf_query(&strangers, BPF_RB_AVAIL_DATA) >
			    MANY_STRANGERS * sizeof(*stranger);

	if (wake)
		woken_ns = now_ns;
	announce_cgroups(stranger->sample.key.cgroup, stranger->sample.key.cgroup_v1);
	return !bpf_ringbuf_output(&strangers, stranger, sizeof(*stranger),
				   wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* For a tick in user code. Returns false if user space has taken it, and will count it. */
MT_INLINE bool interpret(struct bpf_perf_event_data *ctx, struct tick *tick)
{
	struct mt_stranger *stranger = &tick->stranger;

	stranger->regs.value[MT_REG_IP] = stranger->sample.key.ip;
	if (read_registers(ctx, &stranger->regs) && read_code(stranger)) {
		if (copy_recipe(tick)) {
			apply_recipe();
			return true;
		}
		if (hand_over(stranger))
			return false;
	}
	stranger->sample.key.marks |= MT_MARK_UNDECODED;
	return true;
}

SEC("?perf_event")
int on_tick(struct bpf_perf_event_data *ctx)
{
	struct mt_books *books = this_cpu_books();
	struct tick *tick = this_tick();
	struct mt_sample *sample;

	if (!books || !tick)
		return 0;
	sample = &tick->stranger.sample;
	*sample = (struct mt_sample){};
	if (begin_sample(ctx, books, sample) &&
	    ((sample->key.marks & MT_MARK_KERNEL) || interpret(ctx, tick))) {
		watch_line(sample);
		account_sample(sample);
	}
	return 0;
}

#endif
