// SPDX-License-Identifier: GPL-2.0
/* The summary of a source that tells each sample's level: levels op by op, then the containers. */
#include <math.h>
#include "view/advice.h"
#include "view/measures.h"
#include "view/summary.h"

static double nearest_first(const struct mt_row *row, const void *unused)
{
	return -(double)mt_row__number(row, MT_DIM_LEVEL);
}

static const char *levels_title(struct mt_report *report, const struct mt_cell *all, enum mt_op op)
{
	const char *subject = mt_measures__subject(report, op), *latency = "";

	if (all->latency_samples == all->samples)
		latency = "; latency in cycles";
	else if (all->latency_samples)
		latency = mt_report__printf(report,
					    "; latency in cycles, of the %s samples that have one",
					    mt_report__count(report, all->latency_samples));
	return mt_report__printf(report, "%c%s, by level%s", g_ascii_toupper(*subject), subject + 1,
				 latency);
}

static void add_levels(struct mt_report *report, const struct mt_tally *tally, enum mt_op op)
{
	static const char *const names[MT_NR_OPS] = { "load_levels", "store_levels" };
	g_autoptr(MtTally) of_op =
		mt_tally__group_where(tally, MT_DIMS_ACCESS, MT_DIM_OP, MT_LABEL(op));
	g_autoptr(MtTally) total = mt_tally__group(of_op, 0);
	g_autoptr(MtRanking) levels =
		mt_ranking__new(of_op, MT_DIM(LEVEL), report->profile->source, 0);
	const struct mt_cell *all = &((struct mt_row *)total->rows->pdata[0])->cell;
	struct mt_table *table = mt_report__table(report, names[op], levels_title(report, all, op));

	mt_table__dim_column(table, MT_DIM_LEVEL, "level");
	mt_table__column(table, "share", "share", MT_TYPE_SHARE);
	mt_table__column(table, NULL, "", MT_TYPE_BAR);
	mt_measures__count_columns(table);
	mt_table__column(table, "wait_share", "of wait", MT_TYPE_SHARE);
	mt_measures__latency_columns(table);
	mt_measures__miss_columns(table);
	mt_tally__sort(levels->groups, nearest_first, NULL);
	mt_for_each_row(level, levels->groups) {
		struct mt_breakdown breakdown;

		mt_breakdown__of(&breakdown, mt_ranking__members(levels, level));
		mt_table__label(table, level, MT_DIM_LEVEL);
		mt_table__real(table, mt_share(level->cell.events, all->events));
		mt_table__real(table, mt_share(level->cell.events, all->events));
		mt_measures__counts(table, &level->cell);
		mt_table__real(table, mt_share(mt_cell__wait(&level->cell), mt_cell__wait(all)));
		mt_measures__latency(table, &level->cell);
		mt_measures__misses(table, &breakdown, op, &levels->whole);
	}
}

static double mean_latency(const GPtrArray *rows, enum mt_op op)
{
	struct mt_cell cell = mt_cell__of_op(rows, op);
	double mean = mt_cell__mean_latency(&cell);

	mt_cell__clear(&cell);
	return mean;
}

static void add_owners(struct mt_report *report, const struct mt_ranking *owners)
{
	enum mt_op op = owners->lead_op;
	const struct mt_op_sums *all = &owners->whole.ops[op];
	const char *title = mt_report__printf(
		report, "%s by %s%s", mt_summary__owners(report->profile),
		all->wait > 0 ? "cycles waited for " : "", mt_measures__subject(report, op));
	struct mt_table *table = mt_report__table(report, "containers", title);

	mt_summary__owner_column(table);
	mt_table__column(table, "wait_share", "of wait", MT_TYPE_SHARE);
	mt_table__column(table, "share", "share", MT_TYPE_SHARE);
	mt_table__column(table, "samples", "samples", MT_TYPE_COUNT);
	mt_table__column(table, "latency_mean", "mean", MT_TYPE_REAL);
	mt_table__column(table, "levels", "levels", MT_TYPE_MIX);
	mt_for_each_row(owner, owners->groups) {
		const GPtrArray *rows = mt_ranking__members(owners, owner);
		struct mt_breakdown breakdown;
		const struct mt_op_sums *own = &breakdown.ops[op];

		mt_breakdown__of(&breakdown, rows);
		mt_table__label(table, owner, MT_DIM_OWNER);
		mt_table__real(table, own->wait > 0 ? own->wait / all->wait : NAN);
		mt_table__real(table, mt_share(own->events, all->events));
		mt_table__number(table, own->samples);
		mt_table__real(table, mean_latency(rows, op));
		mt_op_sums__mix(own, table);
	}
}

static void build(struct mt_report *report, const struct mt_tally *tally,
		  const struct mt_request *request)
{
	g_autoptr(MtRanking) owners =
		mt_ranking__new(tally, MT_DIM(OWNER), report->profile->source, request->top);
	const struct mt_op_sums *ops = owners->whole.ops;

	for (enum mt_op op = 0; op < MT_OP_NONE; op++)
		if (ops[op].samples &&
		    (op != MT_OP_UNKNOWN || report->profile->source != MT_SOURCE_UNKNOWN))
			add_levels(report, tally, op);
	if (ops[owners->lead_op].samples) {
		add_owners(report, owners);
		mt_advice__on_owners(report, owners);
		mt_measures__note_latencies(report, &owners->whole);
	}
	if (ops[MT_OP_NONE].samples)
		mt_report__note(
			report,
			"%s samples were not at a memory access (level none), and are in no share.",
			mt_report__count(report, ops[MT_OP_NONE].samples));
}

const struct mt_summary_form mt_summary_levels = { .build = build };
