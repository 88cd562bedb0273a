// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "gather/label_cache.h"

void *mt_label_cache__start(struct mt_labeling *labeling)
{
	struct mt_label_cache *cache = g_new(struct mt_label_cache, 1);

	cache->labeling = labeling;
	memset(cache->lent, 0xff, sizeof(cache->lent));
	return cache;
}

void mt_label_cache__stop(void *state)
{
	struct mt_label_cache *cache = state;

	for (int dim = 0; dim < MT_NR_DIMS; dim++)
		mt_label__unref(cache->lent[dim]);
	g_free(cache);
}

void mt_label_cache__set(struct mt_label_cache *cache, union mt_label *labels, enum mt_dim dim,
			 const char *text)
{
	union mt_label *lent = &cache->lent[dim];

	if (!text || !*text) {
		labels[dim].number = MT_UNKNOWN;
		return;
	}
	if (!mt_label__known(*lent) || strcmp(lent->text, text) != 0) {
		mt_label__unref(*lent);
		*lent = mt_label__new(text);
	}
	labels[dim] = *lent;
}
