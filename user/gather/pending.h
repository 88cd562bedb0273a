/* SPDX-License-Identifier: GPL-2.0 */
/* Adds samples up as BPF would, so that each key is named once. */
#ifndef MT_PENDING_H
#define MT_PENDING_H

#include <glib.h>
#include "account.h"
#include "base/util.h"

#define MT_PENDING_SLOTS 4096
#define MT_PENDING_INDEX (4 * MT_PENDING_SLOTS)
/* Keeps the 64-bit sums of latency times period from overflowing. */
#define MT_MAX_SAMPLES_A_SLOT (1 << 16)

struct mt_gather;

struct mt_pending {
	struct mt_gather *gather; /* which gets the cells */
	unsigned int fields;
	bool keeps_time; /* only samples of one millisecond are added up */
	__u64 millisecond;
	__u64 seed;
	unsigned int count;
	/* Slots are used in order from 1 on, so that few of them take few cache lines. */
	__u16 index[MT_PENDING_INDEX];
	struct mt_slot slots[MT_PENDING_SLOTS + 1];
};

struct mt_pending *mt_pending__new(struct mt_gather *gather, unsigned int fields, bool keeps_time);
void mt_pending__flush(struct mt_pending *pending);
/* For a key that is not at the first place in the index, or has no slot yet. */
struct mt_slot *mt_pending__slot(struct mt_pending *pending, __u64 tag,
				 const struct mt_sample *sample);

static inline unsigned int mt_pending__home(__u64 tag)
{
	return (tag >> 32) % MT_PENDING_INDEX;
}

/* @fields are those of @pending. If they are a constant, no code tests for each. */
MT_INLINE void mt_pending__add(struct mt_pending *pending, const struct mt_sample *sample,
			       unsigned int fields)
{
	__u64 tag = mt_sample_tag(sample, fields, pending->seed);
	struct mt_slot *slot;

	if (fields & MT_FIELD_IMAGE && pending->keeps_time &&
	    sample->time_ns / MT_NS_PER_MS != pending->millisecond) {
		mt_pending__flush(pending);
		pending->millisecond = sample->time_ns / MT_NS_PER_MS;
	}
	slot = &pending->slots[pending->index[mt_pending__home(tag)]];
	if (G_UNLIKELY(slot->tag != tag))
		slot = mt_pending__slot(pending, tag, sample);
	mt_slot_add(slot, sample, fields, false);
	if (G_UNLIKELY(slot->sums.samples == MT_MAX_SAMPLES_A_SLOT))
		mt_pending__flush(pending);
}

#endif
