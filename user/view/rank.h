/* SPDX-License-Identifier: GPL-2.0 */
/* Groups of rows, ranked by what their accesses cost. Shares never mix ops. */
#ifndef MT_RANK_H
#define MT_RANK_H

#include "view/report.h"

/* What some rows add up to, op by op. The rows must have op and level. */
struct mt_breakdown {
	struct mt_op_sums {
		__u64 samples, events;
		__u64 latency_samples;
		double wait; /* cycles; 0 without latencies */
		__u64 level_events[MT_NR_LEVELS];
		double level_wait[MT_NR_LEVELS];
		__u64 snoop_samples, hitm_samples, hitm_events; /* the first: those that tell */
		double hitm_wait;
		__u64 tlb_events, tlb_miss_samples, tlb_miss_events; /* likewise */
	} ops[MT_NR_OPS];
};

void mt_breakdown__of(struct mt_breakdown *breakdown, const GPtrArray *rows);
/* The op that rankings go by: loads if there are any, else the most sampled kind of access. */
enum mt_op mt_breakdown__lead_op(const struct mt_breakdown *breakdown);
/* Adds up the rows of one op. The caller clears the result. */
struct mt_cell mt_cell__of_op(const GPtrArray *rows, enum mt_op op);
/* Appends the shares of the levels as a MT_TYPE_MIX; unknown if no level is known. */
void mt_op_sums__mix(const struct mt_op_sums *sums, struct mt_table *table);

/* The shares of the levels; unknown if no level is known. */
void mt_put_levels(struct mt_table *table, const char *heading, const struct mt_op_sums *sums);

/* NAN if there is no whole. */
double mt_share(double part, double whole);

struct mt_ranking {
	struct mt_tally *groups; /* in order; the last may be the (other) of all beyond the top */
	GHashTable *members;
	struct mt_breakdown whole;
	enum mt_op lead_op;
	enum mt_source source;
};

/* Groups @tally, which must outlive the ranking, by @dims. @top is 0 for all groups. */
struct mt_ranking *mt_ranking__new(const struct mt_tally *tally, __u64 dims, enum mt_source source,
				   unsigned int top);
void mt_ranking__free(struct mt_ranking *ranking);

typedef struct mt_ranking MtRanking;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtRanking, mt_ranking__free)

/* The rows of the original tally behind one of ranking->groups. */
const GPtrArray *mt_ranking__members(const struct mt_ranking *ranking, const struct mt_row *group);
/* Cycles waited for the lead op, or its events if it has no latency; the timer's time at memory. */
double mt_ranking__cost(const struct mt_ranking *ranking, const struct mt_breakdown *breakdown);

#endif
