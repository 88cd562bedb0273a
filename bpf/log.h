/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The first part of the table: a ring of chunks, each of which one CPU fills in order. So a sample
 * needs no atomics, a new key waits for no cache miss, and user space reads only slots in use.
 */
#ifndef MT_BPF_LOG_H
#define MT_BPF_LOG_H

#include "common.h"

#define INDEX_WAYS 4
#define SLOT_MASK  ((1U << MT_LOG_BITS) - 1)

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_slot);
} table SEC(".maps");

/* One for each chunk: MT_CHUNK_OF_BUFFER(), until user space has read it. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} chunk_claims SEC(".maps");

struct log_writer {
	__u32 swaps;	 /* when it took its chunk */
	__u32 next, end; /* the slots that are left of that */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct log_writer);
} log_writers SEC(".maps");

/* Slot numbers below some bits of their tags, newest first. */
struct index_set {
	__u32 ways[INDEX_WAYS];
};

/* Each CPU has its own part. These are only hints: to forget one gives its key a second slot. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct index_set);
} log_index SEC(".maps");

MT_INLINE void note_used_slots(__u32 buffer, __u32 count)
{
	__u32 before = shared.used[buffer];
	__u64 wakeup = 0;

	mt_atomic_add(shared.used[buffer], count);
	/* It wakes again now and then, in case the ring was busy. */
	if (shared.used[buffer] / settings.wakeup_at != before / settings.wakeup_at)
		bpf_ringbuf_output(&cgroup_ring, &wakeup, sizeof(wakeup), BPF_RB_FORCE_WAKEUP);
}

/* Returns the chunk's end, or 0 if the log is full. Global, so that it is verified once. */
__noinline __u32 claim_chunk(__u32 buffer)
{
	__u32 chunk = shared.next_chunk % settings.chunks;

	buffer &= 1;
	for (__u32 probe = 0; probe < MT_PROBES; probe++) {
		__u64 *claim = bpf_map_lookup_elem(&chunk_claims, &(__u32){ chunk });

		if (claim && mt_claim(claim, MT_CHUNK_OF_BUFFER(buffer))) {
			mt_atomic_add(shared.next_chunk, probe + 1);
			note_used_slots(buffer, settings.chunk_slots);
			return (chunk + 1) * settings.chunk_slots;
		}
		chunk = chunk + 1 == settings.chunks ? 0 : chunk + 1;
	}
	return 0;
}

MT_INLINE struct mt_slot *find_in_log(const __u32 *set, __u64 tag)
{
	for (int way = 0; way < INDEX_WAYS; way++) {
		if (((set[way] ^ (__u32)tag) & ~SLOT_MASK) == 0) {
			struct mt_slot *slot = mt_slot_at(&table, set[way] & SLOT_MASK);

			return slot && slot->tag == tag ? slot : NULL;
		}
	}
	return NULL;
}

/* The slot that it returns has its tag, and whatever else its last user left. */
MT_INLINE struct mt_slot *append_to_log(__u32 swaps, __u32 *set, __u64 tag)
{
	struct log_writer *writer = bpf_map_lookup_elem(&log_writers, &(__u32){ 0 });
	struct mt_slot *slot;

	if (!writer)
		return NULL;
	if (writer->swaps != swaps || writer->next == writer->end) {
		__u32 end = claim_chunk(swaps);

		if (!end)
			return NULL;
		writer->swaps = swaps;
		writer->next = end - settings.chunk_slots;
		writer->end = end;
	}
	for (int way = INDEX_WAYS - 1; way; way--)
		set[way] = set[way - 1];
	set[0] = ((__u32)tag & ~SLOT_MASK) | writer->next++;
	/* A free slot ends the chunk for the reader. */
	slot = writer->next == writer->end ? NULL : mt_slot_at(&table, writer->next);
	if (slot)
		slot->tag = 0;
	slot = mt_slot_at(&table, writer->next - 1);
	if (slot)
		slot->tag = tag;
	return slot;
}

/* Returns MT_SLOT_FOUND, with MT_SLOT_NEW if the key is; or 0 if the log is full. */
MT_INLINE __u32 add_to_log(__u32 swaps, const struct mt_sample *sample)
{
	__u32 cpu = bpf_get_smp_processor_id();
	/* No slot of another CPU or an earlier turn has this tag, so nothing needs clearing. */
	__u64 seed = mt_mix(settings.seed, (__u64)swaps << 32 | cpu);
	__u64 tag = mt_sample_tag(sample, settings.fields, seed);
	struct mt_tier sets = { cpu * settings.index_sets, settings.index_sets };
	struct index_set *set =
		bpf_map_lookup_elem(&log_index, &(__u32){ mt_tier_home(sets, tag) });
	__u32 found = MT_SLOT_FOUND;
	struct mt_slot *slot;

	if (!set)
		return 0;
	slot = find_in_log(set->ways, tag);
	if (!slot) {
		slot = append_to_log(swaps, set->ways, tag);
		if (!slot)
			return 0;
		slot->sums = (struct mt_sums){};
		found |= MT_SLOT_NEW;
	}
	mt_account(slot, found & MT_SLOT_NEW, sample, settings.fields, false);
	return found;
}

#endif
