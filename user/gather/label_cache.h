/* SPDX-License-Identifier: GPL-2.0 */
/* State for labelers that make text labels afresh, and lend them until their next call. */
#ifndef MT_LABEL_CACHE_H
#define MT_LABEL_CACHE_H

#include "gather/labeler.h"

struct mt_label_cache {
	struct mt_labeling *labeling;
	union mt_label lent[MT_NR_DIMS];
};

/* For a labeler's start and stop. */
void *mt_label_cache__start(struct mt_labeling *labeling);
void mt_label_cache__stop(void *state);
/* Sets the label for @dim to @text; NULL and "" are unknown. */
void mt_label_cache__set(struct mt_label_cache *cache, union mt_label *labels, enum mt_dim dim,
			 const char *text);

#endif
