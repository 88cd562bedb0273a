/* SPDX-License-Identifier: GPL-2.0 */
/* Watches the line of a timer sample for writes by other CPUs. Its contents stay in the kernel. */
#ifndef MT_BPF_LOOKOUT_H
#define MT_BPF_LOOKOUT_H

#include "common.h"
#include "watch.h"

#define LINE_WORDS (MT_MAX_LINE_SIZE / 8)
#define MAX_LOOKS  512

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_watch);
} watches SEC(".maps");

struct lookout {
	__u64 before[LINE_WORDS], now[LINE_WORDS], control[LINE_WORDS];
	__u64 flipped[LINE_WORDS]; /* every bit that has changed */
	__u64 began_ns, first_change_ns;
	__u64 fastest_ns, slow_lines, slow_controls;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct lookout);
} lookouts SEC(".maps");

enum look {
	LOOK_AGAIN,
	LOOK_QUIET,
	LOOK_CHANGING,
	LOOK_LEAVING
};

MT_INLINE struct lookout *this_lookout(void)
{
	return bpf_map_lookup_elem(&lookouts, &(__u32){ 0 });
}

MT_INLINE bool is_slow(struct lookout *lookout, __u64 ns)
{
	if (ns < lookout->fastest_ns)
		lookout->fastest_ns = ns;
	return ns >= lookout->fastest_ns + lookout->fastest_ns / 8 + MT_WATCH_MISS_NS;
}

/*
 * A lock that is taken and released leaves its bytes as they were, but each time the line leaves
 * our cache. Reads of the code, which nobody writes, show how many are slow for other reasons.
 */
MT_INLINE bool keeps_leaving(const struct lookout *lookout)
{
	return lookout->slow_lines >= MT_WATCH_MISSES + 4 * lookout->slow_controls;
}

/* This and the next two are global, so that the verifier walks each once. */
__noinline int look_at_line(__u64 line, __u64 code)
{
	struct lookout *lookout = this_lookout();
	__u64 any = 0, before_ns, between_ns, now_ns;

	if (!lookout)
		return LOOK_QUIET;
	before_ns = bpf_ktime_get_ns();
	any |= bpf_probe_read_user(lookout->control, settings.watched_bytes, (void *)code);
	between_ns = bpf_ktime_get_ns();
	any |= bpf_probe_read_user(lookout->now, settings.watched_bytes, (void *)line);
	now_ns = bpf_ktime_get_ns();
	if (any)
		return LOOK_QUIET;
	lookout->slow_controls += is_slow(lookout, between_ns - before_ns);
	lookout->slow_lines += is_slow(lookout, now_ns - between_ns);

	for (__u32 i = 0; i < LINE_WORDS && i < settings.watched_bytes / 8; i++) {
		__u64 flipped = lookout->before[i] ^ lookout->now[i];

		any |= flipped;
		lookout->flipped[i] |= flipped;
		lookout->before[i] = lookout->now[i];
	}
	if (any && !lookout->first_change_ns)
		lookout->first_change_ns = now_ns;
	if (any && now_ns - lookout->first_change_ns >= MT_WATCH_APART_NS)
		return LOOK_CHANGING;
	if (now_ns - lookout->began_ns < MT_WATCH_NS)
		return LOOK_AGAIN;
	return keeps_leaving(lookout) ? LOOK_LEAVING : LOOK_QUIET;
}

__noinline int keep_looking(__u64 line, __u64 code)
{
	struct lookout *lookout = this_lookout();

	if (!lookout || bpf_probe_read_user(lookout->before, settings.watched_bytes, (void *)line))
		return LOOK_QUIET;
	__builtin_memset(lookout->flipped, 0, sizeof(lookout->flipped));
	lookout->fastest_ns = MT_WATCH_NS;
	lookout->slow_lines = lookout->slow_controls = 0;
	lookout->first_change_ns = 0;
	lookout->began_ns = bpf_ktime_get_ns();
	for (int looks = 0; looks < MAX_LOOKS; looks++) {
		int seen = look_at_line(line, code);

		if (seen != LOOK_AGAIN)
			return seen;
	}
	return LOOK_QUIET;
}

__noinline __u64 changed_bytes(void)
{
	__u64 changed = 0, grain = mt_watch_grain(settings.watched_bytes);
	struct lookout *lookout = this_lookout();

	/* The sum carries if the byte is not zero. A branch would double the verifier's paths. */
	for (__u32 i = 0; lookout && i < MT_MAX_LINE_SIZE && i < settings.watched_bytes; i++) {
		__u64 sum = ((__u8 *)lookout->flipped)[i] + 255;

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
	seen = keep_looking(key->addr & mask, key->ip & mask);
	if (seen == LOOK_QUIET) {
		--*tries;
		return;
	}
	key->marks |= MT_MARK_DISTURBED;
	if (seen == LOOK_CHANGING)
		key->changed = changed_bytes();
	*tries = MT_WATCH_TRIES_AFTER_FIND;
}

#endif
