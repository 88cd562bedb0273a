/* SPDX-License-Identifier: GPL-2.0 */
/* Waits and traffic over time, in the same terms for the timer and for sources with levels. */
#ifndef MT_TIMELINE_H
#define MT_TIMELINE_H

#include "view/view.h"
#include "view/waits.h"

/* What was not measured is NAN. */
struct mt_point {
	const struct mt_row *key;
	double cost;	    /* CPU time in ns; else cycles waited for loads */
	double wait;	    /* the part of it at accesses that no cache served */
	double latency;	    /* of an access: in ns with CPU time, else in cycles */
	double bytes;	    /* from beyond the cores' own caches */
	__u64 measurements; /* behind the wait and the latency */
	bool is_stream;	    /* a prefetcher hides its latency */
	/* The wait and the latency without page walks, which vary much from second to second. */
	double data_wait, data_latency;
	double unmeasured; /* the CPU time in ns whose traffic is unknown, or only a lower bound */
};

struct mt_timeline {
	GPtrArray *points; /* struct mt_point; none if the profile has no timeline */
	struct mt_tally *keys;
};

/* Those of the timer, and that of sources with levels. */
extern const struct mt_tally_spec mt_timeline_levels;
extern const struct mt_wait_tallies mt_timeline_waits;
extern const struct mt_view mt_view_timeline;

void mt_timeline__needs(struct mt_needs *needs);
/* Whether an access at that level counts as traffic. */
bool mt_level__is_beyond_the_core(__u64 level);

bool mt_timeline__exists(const struct mt_profile *profile);
/* A point for each group of @dims: any of owner, dso, sym, and moment for the step. */
struct mt_timeline *mt_timeline__new(const struct mt_profile *profile, __u64 dims);
void mt_timeline__free(struct mt_timeline *timeline);

typedef struct mt_timeline MtTimeline;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtTimeline, mt_timeline__free)

#endif
