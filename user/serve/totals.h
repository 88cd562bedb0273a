/* SPDX-License-Identifier: GPL-2.0 */
/* What the exporter remembers: sums that only grow, and the latest figures of each container. */
#ifndef MT_TOTALS_H
#define MT_TOTALS_H

#include "gather/gather.h"
#include "serve/series.h"

/* All that a scrape needs at once. Everything else waits for the end of a period. */
extern const struct mt_tally_spec mt_totals_tally;

struct mt_totals {
	struct mt_series cgroups, containers;
	struct mt_tally *levels;    /* of the whole machine, with op */
	__u64 counts[MT_NR_COUNTS]; /* or MT_UNKNOWN */
	double overhead_s;	    /* of CPU time, or NAN */
	struct mt_profile *latest;  /* without its tallies */
	/* The periods that figures will next be estimated from. */
	struct mt_profile *window;
	struct mt_profile *uncounted; /* their part that is not yet in the counters of waits */
	unsigned int nr_periods;
	GPtrArray *causes; /* the interned names of all that were found so far */
};

/* Without @max_shown it is 500, and a scrape after mt_totals__add() stays under 1 MiB. */
struct mt_totals *mt_totals__new(const struct mt_source_info *source, unsigned int max_shown,
				 __u64 expiry_ns);
void mt_totals__free(struct mt_totals *totals);

/* Takes @profile, which has the samples since the last call in mt_totals_tally. */
void mt_totals__add(struct mt_totals *totals, struct mt_profile *profile, __u64 now_ns);
void mt_totals__expire(struct mt_totals *totals, __u64 now_ns,
		       bool (*exists)(void *context, const char *path), void *context);

#endif
