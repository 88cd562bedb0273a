/* SPDX-License-Identifier: GPL-2.0 */
/* Groups of rows, ranked by what their accesses cost. Shares never mix ops whose periods differ. */
#ifndef MT_RANK_H
#define MT_RANK_H

#include "view/report.h"
#include "view/rows.h"

/* What some rows add up to, op by op. The rows must have op and level. */
struct mt_breakdown {
	struct mt_op_sums {
		__u64 samples, events;
		__u64 latency_samples;
		double wait; /* cycles; 0 without latencies */
		__u64 level_events[MT_NR_LEVELS];
		double level_waits[MT_NR_LEVELS];
		__u64 snoop_samples, hitm_samples, hitm_events; /* the first: those that tell */
		__u64 tlb_events, tlb_miss_samples, tlb_miss_events; /* likewise */
	} ops[MT_NR_OPS];
};

void mt_breakdown__of(struct mt_breakdown *breakdown, const GPtrArray *rows);
/* The op that rankings go by: loads if there are any, else the most sampled kind of access. */
enum mt_op mt_breakdown__lead_op(const struct mt_breakdown *breakdown);

/* Whether they are all ticks of which it is unknown whether they were at an access. */
bool mt_breakdown__is_undecoded(const struct mt_breakdown *breakdown);

/* NAN if there is no whole. */
double mt_share(double part, double whole);

struct mt_ranking {
	struct mt_tally *groups; /* in order; the last may be the (other) of all beyond the top */
	GHashTable *members;
	struct mt_breakdown whole;
	enum mt_op lead_op;
	bool by_time, by_wait; /* else by events */
	double cost;
};

/* Groups @rows, which must outlive the ranking, by @dims. @top is 0 for all groups. */
struct mt_ranking *mt_ranking__new(const struct mt_profile *profile, const GPtrArray *rows,
				   __u64 dims, unsigned int top);
/* The same, by another score of each group's rows than their cost. */
struct mt_ranking *mt_ranking__new_by(const struct mt_profile *profile, const GPtrArray *rows,
				      __u64 dims, unsigned int top,
				      double (*score)(const GPtrArray *rows, const void *context),
				      const void *context);
void mt_ranking__free(struct mt_ranking *ranking);

typedef struct mt_ranking MtRanking;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtRanking, mt_ranking__free)

/* The rows behind the group that agrees with @like; none if there is no such group. */
const GPtrArray *mt_ranking__members(const struct mt_ranking *ranking, const struct mt_row *like);
/* Whether shares count the row: time at any access does, else only the lead op. */
bool mt_ranking__counts(const struct mt_ranking *ranking, const struct mt_row *row);
/* Of the rows that count: the cycles waited if there are latencies, else the events. */
double mt_ranking__row_cost(const struct mt_ranking *ranking, const struct mt_row *row);
double mt_ranking__cost(const struct mt_ranking *ranking, const GPtrArray *rows);
double mt_ranking__events(const struct mt_ranking *ranking, const GPtrArray *rows);

struct mt_group {
	unsigned int place;	  /* from 1 */
	const struct mt_row *key; /* its labels, and the sum of its cells */
	const GPtrArray *rows;
	struct mt_breakdown sums;
	struct mt_cell lead; /* its samples of the ranking's lead op */
	double share;	     /* of the cost */
};

void mt_group__clear(struct mt_group *group);
bool mt_ranking__next(const struct mt_ranking *ranking, struct mt_group *group,
		      struct mt_table *table);

typedef struct mt_group MtGroup;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MtGroup, mt_group__clear)

/*
 * Visits each group, and unless @table is NULL begins a row there for it. A table without any is
 * given its columns by a blank group, whose row is then dropped.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define mt_for_each_group(group, ranking, table) \
	for (g_auto(MtGroup) group = {}; mt_ranking__next(ranking, &(group), table);)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
