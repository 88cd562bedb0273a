// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "view/measures.h"

static bool is_estimate(const struct mt_table *table)
{
	return table->report->profile->source == MT_SOURCE_COUNTERS;
}

void mt_measures__count_columns(struct mt_table *table)
{
	mt_table__column(table, "samples", "samples", MT_TYPE_COUNT);
	mt_table__column(table, "events", is_estimate(table) ? "estimate" : NULL, MT_TYPE_COUNT);
	mt_table__column(table, "latency_sum", NULL, MT_TYPE_COUNT);
	mt_table__column(table, "latency_samples", NULL, MT_TYPE_COUNT);
}

void mt_measures__counts(struct mt_table *table, const struct mt_cell *cell)
{
	/* A level from counters is a difference between events, and has no samples of its own. */
	bool has_samples = !is_estimate(table) || mt_table__find(table, "level") < 0;

	mt_table__number(table, has_samples ? cell->samples : MT_UNKNOWN);
	mt_table__number(table, cell->events);
	mt_table__number(table, cell->latency_samples ? cell->latency_sum : MT_UNKNOWN);
	mt_table__number(table, cell->latency_samples);
}

void mt_measures__latency_columns(struct mt_table *table)
{
	mt_table__column(table, "latency_mean", "mean", MT_TYPE_REAL);
	mt_table__column(table, "latency_p50", "p50", MT_TYPE_REAL);
	mt_table__column(table, "latency_p99", "p99", MT_TYPE_REAL);
}

void mt_measures__latency(struct mt_table *table, const struct mt_cell *cell)
{
	mt_table__real(table, mt_cell__mean_latency(cell));
	mt_table__real(table, mt_cell__latency_quantile(cell, 0.5));
	mt_table__real(table, mt_cell__latency_quantile(cell, 0.99));
}

void mt_measures__miss_columns(struct mt_table *table)
{
	mt_table__column(table, "hitm", NULL, MT_TYPE_COUNT);
	mt_table__column(table, "tlb_misses", NULL, MT_TYPE_COUNT);
	mt_table__column(table, NULL, "HITM", MT_TYPE_SHARE);
	mt_table__column(table, NULL, "TLB miss", MT_TYPE_SHARE);
}

void mt_measures__misses(struct mt_table *table, const struct mt_breakdown *breakdown,
			 enum mt_op op, const struct mt_breakdown *whole)
{
	const struct mt_op_sums *sums = &breakdown->ops[op];
	bool tells_snoop = false, tells_tlb = false;
	__u64 hitm = 0, tlb_misses = 0;

	/* IBS reports a snoop only when it is a HITM, so one anywhere shows that it can. */
	for (enum mt_op each = 0; each < MT_NR_OPS; each++) {
		tells_snoop |= breakdown->ops[each].samples && whole->ops[each].snoop_samples;
		tells_tlb |= breakdown->ops[each].tlb_events > 0;
		hitm += breakdown->ops[each].hitm_samples;
		tlb_misses += breakdown->ops[each].tlb_miss_samples;
	}
	mt_table__number(table, tells_snoop ? hitm : MT_UNKNOWN);
	mt_table__number(table, tells_tlb ? tlb_misses : MT_UNKNOWN);
	mt_table__real(table, whole->ops[op].snoop_samples ?
				      mt_share(sums->hitm_events, sums->events) :
				      NAN);
	mt_table__real(table, mt_share(sums->tlb_miss_events, sums->tlb_events));
}

const char *mt_measures__subject(struct mt_report *report, enum mt_op op)
{
	static const char *const plurals[MT_NR_OPS] = {
		"loads",
		"stores",
		"prefetches",
		"instruction fetches",
		"accesses of unknown op",
		"other samples",
	};
	const struct mt_profile *profile = report->profile;

	if (profile->source == MT_SOURCE_COUNTERS)
		return op == MT_OP_LOAD ? "estimated loads" : "estimated accesses";
	if (profile->source == MT_SOURCE_FAULTS)
		return "page faults";
	if (profile->source == MT_SOURCE_TIMER)
		return mt_report__printf(report, "time at %s", plurals[op]);
	if (profile->source == MT_SOURCE_UNKNOWN && op == MT_OP_UNKNOWN)
		return "sampled events";
	if (op == MT_OP_LOAD && mt_profile__ldlat(profile))
		return mt_report__printf(report, "loads slower than %u cycles",
					 mt_profile__ldlat(profile));
	return plurals[op];
}

/* The op that a row's share is about: its own if op is a key and it has but one. */
static enum mt_op op_of_share(const struct mt_ranking *ranking,
			      const struct mt_breakdown *breakdown, const struct mt_row *group)
{
	for (enum mt_op op = 0; op < MT_NR_OPS; op++)
		if ((group->dims & MT_DIM(OP)) &&
		    breakdown->ops[op].samples == group->cell.samples &&
		    breakdown->ops[op].events == group->cell.events)
			return op;
	return ranking->lead_op;
}

static double share_of_op(const struct mt_ranking *ranking, const struct mt_breakdown *breakdown,
			  const struct mt_row *group, enum mt_op op)
{
	if (op == MT_OP_NONE || mt_row__number(group, MT_DIM_LEVEL) == MT_LEVEL_NONE)
		return NAN;
	return mt_share(breakdown->ops[op].events, ranking->whole.ops[op].events);
}

static void add_keyed_columns(struct mt_table *table, const struct mt_ranking *ranking, __u64 dims)
{
	bool two_ops = !(dims & MT_DIM(OP)) && ranking->lead_op == MT_OP_LOAD &&
		       ranking->whole.ops[MT_OP_STORE].samples;

	mt_table__column(table, "share", two_ops ? "loads" : "share", MT_TYPE_SHARE);
	mt_table__column(table, NULL, "", MT_TYPE_BAR);
	mt_table__column(table, dims & MT_DIM(OP) ? NULL : "store_share", two_ops ? "stores" : NULL,
			 MT_TYPE_SHARE);
	mt_table__column(table, NULL, "CPU time", MT_TYPE_SECONDS);
	mt_measures__count_columns(table);
	mt_measures__latency_columns(table);
	mt_measures__miss_columns(table);
}

void mt_measures__by_keys(struct mt_table *table, const struct mt_tally *tally,
			  const enum mt_dim *keys, unsigned int nr_keys, unsigned int top)
{
	enum mt_source source = table->report->profile->source;
	g_autoptr(MtRanking) ranking = NULL;
	__u64 dims = 0;

	for (unsigned int i = 0; i < nr_keys; i++) {
		dims |= MT_DIM_BIT(keys[i]);
		mt_table__dim_column(table, keys[i], mt_dims[keys[i]].name);
	}
	ranking = mt_ranking__new(tally, dims, source, top);
	add_keyed_columns(table, ranking, dims);
	mt_for_each_row(group, ranking->groups) {
		const GPtrArray *rows = mt_ranking__members(ranking, group);
		struct mt_breakdown breakdown;
		struct mt_cell lead;
		enum mt_op op;

		mt_breakdown__of(&breakdown, rows);
		/* Every store counts but only slow loads do, so a mean over both would mislead. */
		lead = mt_cell__of_op(rows, mt_breakdown__lead_op(&breakdown));
		op = op_of_share(ranking, &breakdown, group);
		for (unsigned int i = 0; i < nr_keys; i++)
			mt_table__label(table, group, keys[i]);
		mt_table__real(table, share_of_op(ranking, &breakdown, group, op));
		mt_table__real(table, share_of_op(ranking, &breakdown, group, op));
		mt_table__real(table, share_of_op(ranking, &breakdown, group, MT_OP_STORE));
		mt_table__real(table, source == MT_SOURCE_TIMER ?
					      (double)group->cell.events / MT_NS_PER_S :
					      NAN);
		mt_measures__counts(table, &group->cell);
		mt_measures__latency(table, &lead);
		mt_cell__clear(&lead);
		mt_measures__misses(table, &breakdown, op, &ranking->whole);
	}
}

void mt_measures__note_latencies(struct mt_report *report, const struct mt_breakdown *whole)
{
	enum mt_op op = mt_breakdown__lead_op(whole);
	const struct mt_op_sums *sums = &whole->ops[op];

	if (sums->latency_samples && mt_share(sums->latency_samples, sums->samples) < 0.99)
		mt_report__note(report,
				"Only %s of the %s samples of %s have a latency; means and waits "
				"are of those alone.",
				mt_report__count(report, sums->latency_samples),
				mt_report__count(report, sums->samples),
				mt_measures__subject(report, op));
}

void mt_measures__note_folding(struct mt_report *report, const struct mt_tally *tally, __u64 dims)
{
	__u64 folded = mt_tally__folded(tally, dims);

	if (folded > report->profile->counts[MT_COUNT_FOLDED])
		mt_report__note(report,
				"To bound memory, %s samples of the lightest rows were folded into "
				"(other). Rows that are shown may lack a few of them.",
				mt_report__count(report, folded));
}
