// SPDX-License-Identifier: GPL-2.0
#include "gather/gather.h"
#include "gather/pending.h"

struct mt_pending *mt_pending__new(struct mt_gather *gather, unsigned int fields, bool keeps_time)
{
	struct mt_pending *pending = g_new0(struct mt_pending, 1);

	pending->gather = gather;
	pending->fields = fields;
	pending->keeps_time = keeps_time;
	mt_hash__draw_seeds(pending->seeds, G_N_ELEMENTS(pending->seeds));
	return pending;
}

/* The entry of the index that has @tag's slot, or else a free one for it. */
static __u16 *entry_of(struct mt_pending *pending, __u64 tag)
{
	unsigned int at = mt_pending__home(tag);

	while (pending->index[at] && pending->slots[pending->index[at]].tag != tag)
		at = (at + 1) % MT_PENDING_INDEX;
	return &pending->index[at];
}

void mt_pending__flush(struct mt_pending *pending)
{
	mt_gather__slots(pending->gather, pending->slots + 1, pending->count);
	/* The last first, so that the way to each is still there. */
	for (; pending->count; pending->count--)
		*entry_of(pending, pending->slots[pending->count].tag) = 0;
}

struct mt_slot *mt_pending__slot(struct mt_pending *pending, __u64 tag, const struct mt_key *key)
{
	struct mt_slot *slot;
	__u16 *entry;

	if (pending->count == MT_PENDING_SLOTS)
		mt_pending__flush(pending);
	entry = entry_of(pending, tag);
	if (*entry)
		return &pending->slots[*entry];
	*entry = ++pending->count;
	slot = &pending->slots[*entry];
	slot->tag = tag;
	slot->sums = (struct mt_sums){};
	slot->key = *key;
	return slot;
}
