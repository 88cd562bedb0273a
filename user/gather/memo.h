/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In a recording, a key's image changes with every mapping. So most labels follow from the key
 * alone, and from no more of its address than the area that it lies in. These are worked out once.
 */
#ifndef MT_MEMO_H
#define MT_MEMO_H

#include "gather/labeler.h"

/* Labelers that give one of these run for each cell, after those that are remembered. */
#define MT_MEMO_VARYING_DIMS                                                             \
	(MT_DIM(PAGE) | MT_DIM(PAGE_ID) | MT_DIM(LINE) | MT_DIM(LINE_ID) | MT_DIM(CPU) | \
	 MT_DIM(LAST_CACHE) | MT_DIM(MEMORY_NODE))

struct mt_memo;
struct mt_slot;

/* Labels of the dimensions @deferred are numbers. */
struct mt_memo *mt_memo__new(struct mt_symbols *symbols, __u64 deferred);
void mt_memo__free(struct mt_memo *memo);

/* These, at most MT_BATCH, are about to be recalled. It has their cache misses overlap. */
void mt_memo__look_ahead(struct mt_memo *memo, const struct mt_slot *slots, unsigned int count);
/* Sets those of @labels that are known, and lends them. False if no such cell was remembered. */
bool mt_memo__recall(struct mt_memo *memo, const struct mt_key *key, const struct mt_sums *sums,
		     union mt_label *labels);
/* For the cell that it has just failed to recall. */
void mt_memo__remember(struct mt_memo *memo, const union mt_label *labels);
void mt_memo__forget(struct mt_memo *memo);

#endif
