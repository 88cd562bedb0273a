/* SPDX-License-Identifier: GPL-2.0 */
/* Adds samples up as BPF would, so that each key is named once. */
#ifndef MT_PENDING_H
#define MT_PENDING_H

#include <glib.h>
#include "account.h"
#include "base/hash.h"
#include "base/util.h"

#define MT_PENDING_SLOTS 4096
#define MT_PENDING_INDEX (4 * MT_PENDING_SLOTS)
/* Keeps the 64-bit sums of latency times period from overflowing. */
#define MT_MAX_SAMPLES_A_SLOT (1 << 16)

/* Of the summary, if there are no cgroups. */
#define MT_FIELDS_BY_COMMAND (MT_FIELD_DATA_SRC | MT_FIELD_COMM)

struct mt_gather;

struct mt_pending {
	struct mt_gather *gather; /* which gets the cells */
	unsigned int fields;
	bool keeps_time; /* only samples of one millisecond are added up */
	__u64 millisecond;
	__u64 seeds[6];
	unsigned int count;
	/* Slots are used in order from 1 on, so that few of them take few cache lines. */
	__u16 index[MT_PENDING_INDEX];
	struct mt_slot slots[MT_PENDING_SLOTS + 1];
};

struct mt_pending *mt_pending__new(struct mt_gather *gather, unsigned int fields, bool keeps_time);
void mt_pending__flush(struct mt_pending *pending);
/* For a key that is not at the first place in the index, or has no slot yet. */
struct mt_slot *mt_pending__slot(struct mt_pending *pending, __u64 tag, const struct mt_key *key);

static inline unsigned int mt_pending__home(__u64 tag)
{
	return (tag >> 32) % MT_PENDING_INDEX;
}

/* The summary's two keys are hashed in a third of the time of mt_sample_tag(). */
MT_INLINE __u64 mt_pending__tag(const struct mt_pending *pending, const struct mt_sample *sample,
				unsigned int fields)
{
	const struct mt_key *key = &sample->key;
	__u64 owner[2] = { key->cgroup, key->cgroup_v1 };
	__u32 small = key->event | key->marks << 8 | mt_latency_bucket(sample->weight) << 16;

	if (fields == MT_FIELDS_BY_COMMAND)
		__builtin_memcpy(owner, key->comm, sizeof(owner));
	else if (fields != MT_FIELDS_SUMMARY)
		return mt_sample_tag(sample, fields, pending->seeds[0]);
	return mt_hash__end(mt_hash__pair(key->data_src, small, pending->seeds + 2) +
				    mt_hash__pair(owner[0], owner[1], pending->seeds + 4),
			    pending->seeds) |
	       1;
}

/* @fields are those of @pending. If they are a constant, no code tests for each. */
MT_INLINE void mt_pending__add(struct mt_pending *pending, const struct mt_sample *sample,
			       unsigned int fields)
{
	__u64 tag = mt_pending__tag(pending, sample, fields);
	struct mt_slot *slot;

	if (fields & MT_FIELD_IMAGE && pending->keeps_time &&
	    sample->time_ns / MT_NS_PER_MS != pending->millisecond) {
		mt_pending__flush(pending);
		pending->millisecond = sample->time_ns / MT_NS_PER_MS;
	}
	slot = &pending->slots[pending->index[mt_pending__home(tag)]];
	if (G_UNLIKELY(slot->tag != tag)) {
		struct mt_key key;

		/* Here, so that the sample itself can stay in registers. */
		mt_key_reduce(&key, sample, fields);
		slot = mt_pending__slot(pending, tag, &key);
	}
	mt_slot_add(slot, sample, fields, false);
	if (G_UNLIKELY(slot->sums.samples == MT_MAX_SAMPLES_A_SLOT))
		mt_pending__flush(pending);
}

#endif
