/* SPDX-License-Identifier: GPL-2.0 */
/* Who has series of their own, such as cgroups: a bounded number, the rest summed as other. */
#ifndef MT_SERIES_H
#define MT_SERIES_H

#include "profile/tally.h"

/* A cgroup or a container, or all the others. */
struct mt_subject {
	char *labels;		      /* as they stand between a series' braces */
	union mt_label cgroup, owner; /* of its latest samples; unknown for the others */
	bool shown;		      /* it has series; an idle one may have given up its place */
	__u64 sampled_ns, checked_ns;
	struct mt_tally *sums; /* only ever grow */
	GHashTable *figures;   /* see figures.c */
};

struct mt_series {
	struct mt_tally_spec sums;
	bool by_container; /* then a named one has no label for its cgroup */
	unsigned int max_shown;
	size_t max_bytes; /* of a scrape, at this many lines each */
	unsigned int lines;
	__u64 expiry_ns;

	GHashTable *subjects; /* by their labels */
	GPtrArray *shown;     /* the first is "other", which does not count against the limits */
	size_t bytes;
};

/* After the members before the gap are set. */
void mt_series__init(struct mt_series *series);
void mt_series__clear(struct mt_series *series);

/* @tally has the dimensions of cgroups. The heaviest of its new ones get the places that are free.
 */
void mt_series__add(struct mt_series *series, const struct mt_tally *tally, __u64 now_ns);
/* Forgets those that have been idle for the expiry time, and whose cgroup no longer exists. */
void mt_series__expire(struct mt_series *series, __u64 now_ns,
		       bool (*exists)(void *context, const char *path), void *context);

#endif
