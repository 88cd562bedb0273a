/* SPDX-License-Identifier: GPL-2.0 */
/* How a sample becomes a key and is added to a table of slots, in BPF and on the host alike. */
#ifndef MT_ACCOUNT_H
#define MT_ACCOUNT_H

#include <stdbool.h>
#include "sample.h"

#define MT_INLINE static inline __attribute__((always_inline))

#define MT_PROBES    16
#define MT_PAGE_MASK (~0xfffULL)
/* Enough to tell the NUMA node. The lowest bit says that there was an address. */
#define MT_PHYS_MASK (~0x1fffffULL)

/*
 * A slot belongs to the key whose seeded 64-bit hash is its tag. Only tags are compared, so there
 * is no moment at which another CPU could misread the key. A key may have more than one slot.
 */
struct mt_slot {
	__u64 tag; /* odd, or 0 if free */
	struct mt_sums sums;
	struct mt_key key;
};

/* A range of slots, for keys with these fields. */
struct mt_tier {
	__u32 first, count;
	__u32 fields;
};

#ifdef __bpf__
/* The only atomic instruction of Linux 5.10. It returns nothing, and orders nothing. */
#define mt_atomic_add(sum, amount) ((void)__atomic_fetch_add(&(sum), amount, __ATOMIC_RELAXED))
#define mt_add(sum, amount, shared) \
	((shared) ? mt_atomic_add(sum, amount) : (void)((sum) += (amount)))
#define mt_worth_it(amount)	 (amount)
#define mt_slot_at(table, index) ((struct mt_slot *)bpf_map_lookup_elem(table, &(__u32){ index }))
#else
#define mt_add(sum, amount, shared) ((sum) += (amount))
/* On the host, working with a zero costs less than a mispredicted branch around it. */
#define mt_worth_it(amount)	    true
#define mt_slot_at(table, index)    ((struct mt_slot *)(table) + (index))
#endif

#if defined(__bpf__) && !defined(MT_BASELINE)
#define mt_replace(word, old, value, shared) \
	((shared) ? __sync_val_compare_and_swap(&(word), old, value) : ((word) = (value), (old)))
#else
#define mt_replace(word, old, value, shared) ((word) = (value), (old))
#endif

MT_INLINE void mt_key_reduce(struct mt_key *key, const struct mt_sample *sample, __u32 fields)
{
	const struct mt_key *all = &sample->key;
	/* POWER writes all ones for "no address". */
	__u64 addr = all->addr == ~0ULL ? 0 : all->addr;

	*key = (struct mt_key){ .event = all->event, .fields = fields };
	if (fields & MT_FIELD_DATA_SRC) {
		key->data_src = all->data_src;
		key->marks = all->marks;
		key->latency_bucket =
			mt_worth_it(sample->weight) ? mt_latency_bucket(sample->weight) : 0;
	}
	if (fields & MT_FIELD_CGROUP) {
		key->cgroup = all->cgroup;
		key->cgroup_v1 = all->cgroup_v1;
	}
	if (fields & MT_FIELD_CPU)
		key->cpu = all->cpu;
	if (fields & MT_FIELD_PID)
		key->pid = all->pid;
	if (fields & MT_FIELD_TID)
		key->tid = all->tid;
	if (fields & MT_FIELD_COMM)
		__builtin_memcpy(key->comm, all->comm, MT_COMM_LEN);
	if (fields & MT_FIELD_IMAGE)
		key->image = all->image;
	if (fields & MT_FIELD_IP)
		key->ip = all->ip;
	if (fields & (MT_FIELD_ADDR | MT_FIELD_PAGE))
		key->addr = fields & MT_FIELD_ADDR ? addr : addr & MT_PAGE_MASK;
	if ((fields & MT_FIELD_PHYS) && all->phys_addr)
		key->phys_addr = (all->phys_addr & MT_PHYS_MASK) | 1;
	if (fields & MT_FIELD_PAGE_SIZE)
		key->page_shift = all->page_shift;
	if (fields & (MT_FIELD_STACK | MT_FIELD_IMAGE))
		key->stack = all->stack;
	if (fields & MT_FIELD_SNAPSHOT)
		key->snapshot = all->snapshot;
	if (fields & MT_FIELD_CHANGED)
		key->changed = all->changed;
	if (fields & MT_FIELD_SITE)
		key->site = all->site;
}

MT_INLINE __u64 mt_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/*
 * Hashes the reduced key. It reduces a few members at a time, because a whole key would spill to
 * the stack, and BPF has 512 bytes for all the frames of a call chain.
 */
MT_INLINE __u64 mt_sample_tag(const struct mt_sample *sample, __u32 fields, __u64 seed)
{
	const struct mt_key *all = &sample->key;
	struct mt_key key;
	/* Two chains of multiplications, which the CPU works on side by side. */
	__u64 hash, place = mt_mix(seed, 0), comm[2];

	mt_key_reduce(&key, sample,
		      fields & (MT_FIELD_DATA_SRC | MT_FIELD_CPU | MT_FIELD_PAGE_SIZE));
	hash = mt_mix(seed, key.data_src);
	hash = mt_mix(hash, key.event | key.latency_bucket << 8 | key.marks << 16 |
				    (__u64)key.page_shift << 24 | (__u64)key.cpu << 32);
	if (fields & MT_FIELD_CGROUP)
		hash = mt_mix(mt_mix(hash, all->cgroup), all->cgroup_v1);
	if (fields & (MT_FIELD_PID | MT_FIELD_TID)) {
		mt_key_reduce(&key, sample, fields & (MT_FIELD_PID | MT_FIELD_TID));
		hash = mt_mix(hash, (__u64)key.pid << 32 | key.tid);
	}
	if (fields & MT_FIELD_COMM) {
		__builtin_memcpy(comm, all->comm, MT_COMM_LEN);
		hash = mt_mix(mt_mix(hash, comm[0]), comm[1]);
	}
	if (fields & MT_FIELD_IMAGE)
		place = mt_mix(place, all->image);
	if (fields & MT_FIELD_IP)
		place = mt_mix(place, all->ip);
	if (fields & (MT_FIELD_ADDR | MT_FIELD_PAGE)) {
		mt_key_reduce(&key, sample, fields & (MT_FIELD_ADDR | MT_FIELD_PAGE));
		place = mt_mix(place, key.addr);
	}
	if (fields & MT_FIELD_PHYS) {
		mt_key_reduce(&key, sample, MT_FIELD_PHYS);
		place = mt_mix(place, key.phys_addr);
	}
	if (fields & (MT_FIELD_STACK | MT_FIELD_IMAGE))
		place = mt_mix(place, all->stack);
	if (fields & MT_FIELD_SNAPSHOT)
		place = mt_mix(place, all->snapshot);
	if (fields & MT_FIELD_CHANGED)
		place = mt_mix(place, all->changed);
	if (fields & MT_FIELD_SITE)
		place = mt_mix(mt_mix(place, all->site.caller), all->site.word);
	return mt_mix(hash, place) | 1;
}

/* A CPU that loses a race leaves the time of a sample that was taken at the same moment. */
MT_INLINE void mt_widen_span(struct mt_sums *sums, __u64 time_ns, bool shared)
{
	__u64 first_ns = sums->first_ns, last_ns = sums->last_ns;

	if (time_ns < first_ns || !first_ns)
		(void)mt_replace(sums->first_ns, first_ns, time_ns, shared);
	if (time_ns > last_ns)
		(void)mt_replace(sums->last_ns, last_ns, time_ns, shared);
}

/* @shared says that other CPUs may be adding to the slot too. */
MT_INLINE void mt_slot_add(struct mt_slot *slot, const struct mt_sample *sample, __u32 fields,
			   bool shared)
{
	struct mt_sums *sums = &slot->sums;
	__u64 period = sample->period;
	/* Squares serve only the sample size, so a period beyond 32 bits may count as that. */
	__u64 square = period >> 32 ? ~0ULL : period * period;

	mt_add(sums->samples, 1, shared);
	mt_add(sums->events, period, shared);
	mt_add(sums->squares_low, (__u32)square, shared);
	if (mt_worth_it(square >> 32))
		mt_add(sums->squares_high, square >> 32, shared);
	if ((fields & MT_FIELD_DATA_SRC) && mt_worth_it(sample->weight)) {
		mt_add(sums->latency_sum, sample->weight, shared);
		mt_add(sums->latency_by_period, sample->weight * period, shared);
	}
	if (fields & MT_FIELD_IMAGE)
		mt_widen_span(sums, sample->time_ns, shared);
}

MT_INLINE __u32 mt_tier_home(struct mt_tier tier, __u64 tag)
{
	return tier.first + ((tag >> 32) * tier.count >> 32);
}

/*
 * Each CPU that wants to put its @value in a zero @word adds a bid, and wins if it then sees no
 * other. At most one can, because a winner leaves its value. A loser takes its bid back.
 */
MT_INLINE bool mt_claim(__u64 *word, __u64 value)
{
	const __u64 bid = 2;
	bool has_won;

	if (*word)
		return false;
	mt_add(*word, bid, true);
	has_won = *(volatile __u64 *)word == bid;
	mt_add(*word, (has_won ? value : 0) - bid, true);
	return has_won;
}

#define MT_SLOT_FOUND	     (1 << 29)
#define MT_SLOT_NEW	     (1 << 30)
#define MT_SLOT_INDEX(found) ((found) & (MT_SLOT_FOUND - 1))

/*
 * Returns the index of @tag's slot with MT_SLOT_FOUND, and MT_SLOT_NEW if it has just claimed it;
 * or 0 if there is no room. A tier has MT_PROBES spare slots at its end, so this never wraps.
 */
MT_INLINE __u32 mt_find_slot(void *table, __u32 home, __u64 tag)
{
	for (__u32 probe = 0; probe < MT_PROBES; probe++) {
		struct mt_slot *slot = mt_slot_at(table, home + probe);

		if (!slot)
			break;
		if (slot->tag == tag)
			return (home + probe) | MT_SLOT_FOUND;
		if (mt_claim(&slot->tag, tag))
			return (home + probe) | MT_SLOT_FOUND | MT_SLOT_NEW;
	}
	return 0;
}

MT_INLINE void mt_account(struct mt_slot *slot, bool is_new, const struct mt_sample *sample,
			  __u32 fields, bool shared)
{
	if (is_new)
		mt_key_reduce(&slot->key, sample, fields);
	mt_slot_add(slot, sample, fields, shared);
}

#endif
