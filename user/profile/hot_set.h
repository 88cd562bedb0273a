/* SPDX-License-Identifier: GPL-2.0 */
/* The hot-set curve: how much memory takes what share of the events, unseen pages included. */
#ifndef MT_HOT_SET_H
#define MT_HOT_SET_H

#include "profile/working_set.h"

#define MT_HOT_PAGE_BYTES 4096ULL

struct mt_hot_page {
	__u64 address;
	double samples, events;
};

struct mt_hot_set;

/* @pages are in order of address. @is_census says that every event was a sample. */
struct mt_hot_set *mt_hot_set__new(const struct mt_hot_page *pages, size_t count, bool is_census);
void mt_hot_set__free(struct mt_hot_set *set);

typedef struct mt_hot_set MtHotSet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtHotSet, mt_hot_set__free)

/* The hottest memory that takes @share, from 0 to 1. Zero bytes if the samples cannot tell. */
struct mt_size mt_hot_set__size(const struct mt_hot_set *set, double share);

#endif
