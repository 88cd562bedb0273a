// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "view/measures.h"

void mt_put_counts(struct mt_table *table, const struct mt_cell *cell, bool for_people)
{
	bool is_estimate = mt_profile__has(table->report->profile, MT_HAS_ESTIMATED_LEVELS);
	/* An estimated level is a difference between events, and has no samples of its own. */
	bool has_samples = !is_estimate || mt_table__find(table, "level") < 0;

	mt_put_count(table, "samples", for_people ? "samples" : NULL,
		     has_samples ? cell->samples : MT_UNKNOWN);
	mt_put_count(table, "events", for_people && is_estimate ? "estimate" : NULL, cell->events);
	mt_put_count(table, "latency_sum", NULL,
		     cell->latency_samples ? cell->latency_sum : MT_UNKNOWN);
	mt_put_count(table, "latency_samples", NULL, cell->latency_samples);
}

void mt_put_latency(struct mt_table *table, const struct mt_cell *cell)
{
	mt_put_real(table, "latency_mean", "mean", mt_cell__mean_latency(cell));
	mt_put_real(table, "latency_p50", "p50", mt_cell__latency_quantile(cell, 0.5));
	mt_put_real(table, "latency_p99", "p99", mt_cell__latency_quantile(cell, 0.99));
}

__u64 mt_measures__tlb_misses(const struct mt_breakdown *breakdown)
{
	__u64 told = 0, misses = 0;

	for (enum mt_op op = 0; op < MT_NR_OPS; op++) {
		told |= breakdown->ops[op].tlb_events;
		misses += breakdown->ops[op].tlb_miss_samples;
	}
	return told ? misses : MT_UNKNOWN;
}

void mt_put_misses(struct mt_table *table, const struct mt_breakdown *own, enum mt_op op,
		   const struct mt_breakdown *whole)
{
	const struct mt_op_sums *sums = &own->ops[op];
	bool may_tell = !(mt_profile__traits(table->report->profile) & MT_TRAIT_NO_HITMS);
	bool tells_hitms[MT_NR_OPS], tells_own = false;
	__u64 hitm = 0;

	/* One HITM anywhere shows that the source can tell them, whatever is known of it. */
	for (enum mt_op each = 0; each < MT_NR_OPS; each++) {
		tells_hitms[each] = whole->ops[each].hitm_samples ||
				    (may_tell && whole->ops[each].snoop_samples);
		tells_own |= own->ops[each].samples && tells_hitms[each];
		hitm += own->ops[each].hitm_samples;
	}
	mt_put_count(table, "hitm", NULL, tells_own ? hitm : MT_UNKNOWN);
	mt_put_count(table, "tlb_misses", NULL, mt_measures__tlb_misses(own));
	mt_put_share(table, NULL, "HITM",
		     tells_hitms[op] ? mt_share(sums->hitm_events, sums->events) : NAN);
	mt_put_share(table, NULL, "TLB miss", mt_share(sums->tlb_miss_events, sums->tlb_events));
}

static void put_mix(MT_PUT_AT, const struct mt_op_sums *sums, bool of_wait)
{
	struct mt_segment levels[MT_NR_LEVELS];
	unsigned int count = 0;

	for (int level = 0; level < MT_LEVEL_NONE; level++) {
		double share = of_wait ? mt_share(sums->level_waits[level], sums->wait) :
					 mt_share(sums->level_events[level], sums->events);

		if (share > 0)
			levels[count++] = (struct mt_segment){ mt_level_names[level], share };
	}
	mt_put_segments(table, name, heading, MT_TYPE_MIX, levels,
			sums->level_events[MT_LEVEL_UNKNOWN] == sums->events ? 0 : count);
}

void mt_put_levels(struct mt_table *table, bool for_people, const struct mt_ranking *ranking,
		   const struct mt_op_sums *sums)
{
	put_mix(table, "levels", NULL, sums, false);
	if (for_people)
		put_mix(table, NULL, ranking->by_wait ? "waits for" : "levels", sums,
			ranking->by_wait);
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

	if (mt_profile__has(profile, MT_HAS_ESTIMATED_LEVELS))
		return op == MT_OP_LOAD ? "estimated loads" : "estimated accesses";
	if (profile->info.unit == MT_UNIT_FAULTS)
		return "page faults";
	if (profile->info.unit == MT_UNIT_NS)
		return mt_report__printf(report, "time at %s", plurals[op]);
	if (profile->info.unit == MT_UNIT_EVENTS && op == MT_OP_UNKNOWN)
		return "sampled events";
	if (op == MT_OP_LOAD && mt_profile__ldlat(profile))
		return mt_report__printf(report, "loads slower than %u cycles",
					 mt_profile__ldlat(profile));
	return plurals[op];
}

const char *mt_measures__accesses(const struct mt_profile *profile)
{
	return profile->info.ops == 1U << MT_OP_LOAD  ? "loads" :
	       profile->info.ops == 1U << MT_OP_STORE ? "stores" :
							"loads and stores";
}

const char *mt_measures__counted(struct mt_report *report, const struct mt_ranking *ranking)
{
	return ranking->by_time ? mt_report__printf(report, "time at %s",
						    mt_measures__accesses(report->profile)) :
				  mt_measures__subject(report, ranking->lead_op);
}

const char *mt_measures__cost(struct mt_report *report, const struct mt_ranking *ranking)
{
	return mt_report__printf(report, "%s%s", ranking->by_wait ? "cycles waited for " : "",
				 mt_measures__counted(report, ranking));
}

/* The op that a row's share is about: its own if op is a key and it has but one. */
static enum mt_op op_of_share(const struct mt_ranking *ranking, const struct mt_group *group)
{
	for (enum mt_op op = 0; op < MT_NR_OPS; op++)
		if ((group->key->dims & MT_DIM(OP)) &&
		    group->sums.ops[op].samples == group->key->cell.samples &&
		    group->sums.ops[op].events == group->key->cell.events)
			return op;
	return ranking->lead_op;
}

static double share_of_op(const struct mt_ranking *ranking, const struct mt_group *group,
			  enum mt_op op)
{
	if (op == MT_OP_NONE || mt_row__number(group->key, MT_DIM_LEVEL) == MT_LEVEL_NONE ||
	    mt_breakdown__is_undecoded(&group->sums))
		return NAN;
	return mt_share(group->sums.ops[op].events, ranking->whole.ops[op].events);
}

void mt_measures__by_keys(struct mt_table *table, const struct mt_tally *tally,
			  const enum mt_dim *keys, unsigned int nr_keys, unsigned int top)
{
	g_autoptr(MtRanking) ranking = NULL;
	__u64 dims = 0;

	for (unsigned int i = 0; i < nr_keys; i++)
		dims |= MT_DIM_BIT(keys[i]);
	ranking = mt_ranking__new(table->report->profile, tally->rows, dims, top);
	mt_for_each_group(group, ranking, table) {
		bool two_ops = !(dims & MT_DIM(OP)) && ranking->lead_op == MT_OP_LOAD &&
			       ranking->whole.ops[MT_OP_STORE].samples;
		/* Every store counts but only slow loads do, so a mean over both would mislead. */
		enum mt_op op = op_of_share(ranking, &group),
			   own_op = mt_breakdown__lead_op(&group.sums);

		mt_cell__clear(&group.lead);
		mt_for_each(struct mt_row, row, group.rows)
			if (mt_row__number(row, MT_DIM_OP) == own_op)
				mt_cell__add(&group.lead, &row->cell);
		for (unsigned int i = 0; i < nr_keys; i++)
			mt_put_label(table, mt_dims[keys[i]].name, group.key, keys[i]);
		mt_put_share(table, "share", two_ops ? "loads" : "share",
			     share_of_op(ranking, &group, op));
		mt_put_bar(table, share_of_op(ranking, &group, op));
		mt_put_share(table, dims & MT_DIM(OP) ? NULL : "store_share",
			     two_ops ? "stores" : NULL, share_of_op(ranking, &group, MT_OP_STORE));
		mt_put_seconds(table, NULL, "CPU time",
			       ranking->by_time ? (double)group.key->cell.events / MT_NS_PER_S :
						  NAN);
		mt_put_counts(table, &group.key->cell, true);
		mt_put_latency(table, &group.lead);
		mt_put_misses(table, &group.sums, op, &ranking->whole);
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
