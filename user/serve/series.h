/* SPDX-License-Identifier: GPL-2.0 */
/* Who has series of their own, such as cgroups: a bounded number, the rest summed as other. */
#ifndef MT_SERIES_H
#define MT_SERIES_H

#include "profile/tally.h"

/* See gauges.c. */
struct mt_gauged {
	char *cgroup;
	struct mt_reading *readings;
	__u64 turn_ns;
};

/* A cgroup or a container, or all the others. */
struct mt_subject {
	char *labels;	      /* as they stand between a series' braces */
	const char *pathless; /* the end of those, if they name a container after its path */
	union mt_label cgroup, owner; /* of its latest samples; unknown for the others */
	bool shown;		      /* it has series; one that gave up its place keeps its sums */
	size_t bytes;		      /* of a scrape, at most */
	double load;		      /* its events, of which the older count less */
	__u64 sampled_ns, checked_ns;
	struct mt_tally *sums; /* only ever grow */
	GHashTable *figures;   /* doubles, by a figure of figures.c, a gauge, or a cause's interned
				  name */
	GHashTable *stored;    /* the counters that a scraper has; see struct mt_scrape */
	struct mt_gauged gauged;
};

/* What is not finite adds nothing, and makes no figure. */
void mt_subject__add_figure(struct mt_subject *subject, const void *figure, double value);

struct mt_series {
	struct mt_tally_spec sums;
	/* Optional. Those that such rows take at most; each figure takes one more. */
	unsigned int (*count_lines)(const GPtrArray *rows);
	unsigned int line_bytes; /* at most, without the subject's labels */
	bool by_container;	 /* then a named one has no label for its cgroup */
	unsigned int max_shown;
	size_t max_bytes; /* of a scrape; it may change between additions */
	__u64 expiry_ns;

	GHashTable *subjects; /* by their labels */
	GPtrArray *shown;     /* the first is "other", which does not count against max_shown */
	GQueue hidden;	      /* the latest last */
	size_t bytes;
	__u64 added_ns;
	bool is_full; /* the last samples had a newcomer for whom there was no room */
};

/* After the members before the gap are set. */
void mt_series__init(struct mt_series *series);
void mt_series__clear(struct mt_series *series);

/* @tally has the dimensions of cgroups. Its heaviest newcomers get the room that there is. */
void mt_series__add(struct mt_series *series, const struct mt_tally *tally, __u64 now_ns);
/* Forgets those that have been idle for the expiry time, and whose cgroup no longer exists. */
void mt_series__expire(struct mt_series *series, __u64 now_ns,
		       bool (*exists)(void *context, const char *path), void *context);

#endif
