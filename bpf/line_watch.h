/* SPDX-License-Identifier: GPL-2.0 */
/* Watches the line of a timer sample for writes by other CPUs. Its contents stay in the kernel. */
#ifndef MT_BPF_LINE_WATCH_H
#define MT_BPF_LINE_WATCH_H

#include "target_memory.h"
#include "watch.h"

#define LINE_WORDS (MT_MAX_LINE_SIZE / 8)
#define MAX_POLLS  512

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_watch);
} watches SEC(".maps");

struct watch_state {
	__u64 before[LINE_WORDS], now[LINE_WORDS], control[LINE_WORDS];
	__u64 flipped[LINE_WORDS]; /* every bit that has changed */
	__u64 began_ns, first_change_ns;
	__u64 slow_lines, slow_controls;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct watch_state);
} watch_states SEC(".maps");

enum line_state {
	LINE_UNDECIDED,
	LINE_QUIET,
	LINE_CHANGING,
	LINE_INVALIDATED
};

MT_INLINE struct watch_state *this_watch_state(void)
{
	return bpf_map_lookup_elem(&watch_states, &(__u32){ 0 });
}

/* Against the read beside it, since a miss to a near core is less than the spread of all reads. */
MT_INLINE bool is_slower(__u64 ns, __u64 other_ns)
{
	return ns >= other_ns + MT_WATCH_MISS_NS && ns >= other_ns + other_ns / 8;
}

/*
 * A lock that is taken and released leaves its bytes as they were, but each time the line leaves
 * our cache. Reads of the code, which nobody writes, show how many are slow for other reasons.
 */
MT_INLINE bool keeps_being_invalidated(const struct watch_state *state)
{
	return state->slow_lines >= MT_WATCH_MISSES + 4 * state->slow_controls;
}

/* This and the next two are global, so that the verifier walks each once. */
__noinline int poll_line(__u64 line, __u64 code)
{
	struct watch_state *state = this_watch_state();
	__u64 any = 0, before_ns, between_ns, now_ns;

	if (!state)
		return LINE_QUIET;
	before_ns = bpf_ktime_get_ns();
	any |= read_target(state->control, settings.watched_bytes, code);
	between_ns = bpf_ktime_get_ns();
	any |= read_target(state->now, settings.watched_bytes, line);
	now_ns = bpf_ktime_get_ns();
	if (any)
		return LINE_QUIET;
	state->slow_controls += is_slower(between_ns - before_ns, now_ns - between_ns);
	state->slow_lines += is_slower(now_ns - between_ns, between_ns - before_ns);

	for (__u32 i = 0; i < LINE_WORDS && i < settings.watched_bytes / 8; i++) {
		__u64 flipped = state->before[i] ^ state->now[i];

		any |= flipped;
		state->flipped[i] |= flipped;
		state->before[i] = state->now[i];
	}
	if (any && !state->first_change_ns)
		state->first_change_ns = now_ns;
	if (any && now_ns - state->first_change_ns >= MT_WATCH_APART_NS)
		return LINE_CHANGING;
	if (now_ns - state->began_ns < MT_WATCH_NS)
		return LINE_UNDECIDED;
	return keeps_being_invalidated(state) ? LINE_INVALIDATED : LINE_QUIET;
}

__noinline int poll_until_decided(__u64 line, __u64 code)
{
	struct watch_state *state = this_watch_state();

	if (!state || read_target(state->before, settings.watched_bytes, line))
		return LINE_QUIET;
	__builtin_memset(state->flipped, 0, sizeof(state->flipped));
	state->slow_lines = state->slow_controls = 0;
	state->first_change_ns = 0;
	state->began_ns = bpf_ktime_get_ns();
	for (int polls = 0; polls < MAX_POLLS; polls++) {
		int seen = poll_line(line, code);

		if (seen != LINE_UNDECIDED)
			return seen;
	}
	return LINE_QUIET;
}

__noinline __u64 changed_bytes(void)
{
	__u64 changed = 0, grain = mt_watch_grain(settings.watched_bytes);
	struct watch_state *state = this_watch_state();

	/* The sum carries if the byte is not zero. A branch would double the verifier's paths. */
	for (__u32 i = 0; state && i < MT_MAX_LINE_SIZE && i < settings.watched_bytes; i++) {
		__u64 sum = ((__u8 *)state->flipped)[i] + 255;

		asm volatile("" : "+r"(sum));
		changed |= (sum >> 8) << (i / grain & 63);
	}
	return changed;
}

MT_INLINE void watch_line(struct mt_sample *sample)
{
	struct mt_key *key = &sample->key;
	struct mt_watch *watch;
	__s16 *tries;
	__u64 tag, mask = -(__u64)settings.watched_bytes;
	int seen;

	if (!settings.watched_bytes || !key->addr || (key->marks & MT_MARK_INFERRED))
		return;
	tag = mt_watch_tag(key, settings.watched_bytes);
	watch = bpf_map_lookup_elem(&watches, &(__u32){ tag % MT_WATCH_SLOTS });
	if (!watch || watch->tag != tag || watch->until_ns < sample->time_ns)
		return;
	key->marks |= MT_MARK_WATCHED;
	tries = mt_watch_tries(watch, key);
	if (*tries <= 0)
		return;
	seen = poll_until_decided(key->addr & mask, key->ip & mask);
	if (seen == LINE_QUIET) {
		--*tries;
		return;
	}
	key->marks |= MT_MARK_DISTURBED;
	if (seen == LINE_CHANGING)
		key->changed = changed_bytes();
	*tries = MT_WATCH_TRIES_AFTER_FIND;
}

#endif
