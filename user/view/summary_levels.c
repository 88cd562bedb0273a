// SPDX-License-Identifier: GPL-2.0
/* The summary of a source that tells each sample's level: levels op by op, then the containers. */
#include <math.h>
#include "view/summary.h"

static const char *levels_title(struct mt_report *report, const struct mt_op_sums *all,
				enum mt_op op)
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
	g_autoptr(GPtrArray) rows = mt_rows__with(tally->rows, MT_DIM_OP, op);
	g_autoptr(MtRanking) levels = mt_ranking__new(report->profile, rows, MT_DIM(LEVEL), 0);
	const struct mt_op_sums *all = &levels->whole.ops[op];
	struct mt_table *table = mt_report__table(report, names[op], levels_title(report, all, op));

	mt_rows__sort_by(levels->groups->rows, MT_DIM_LEVEL);
	mt_for_each_group(level, levels, table) {
		const struct mt_cell *cell = &level.key->cell;

		mt_put_label(table, "level", level.key, MT_DIM_LEVEL);
		mt_put_share(table, "share", "share", mt_share(cell->events, all->events));
		if (!all->wait)
			mt_put_bar(table, mt_share(cell->events, all->events));
		mt_put_counts(table, cell, true);
		mt_put_share(table, "wait_share", "of wait",
			     mt_share(mt_cell__wait(cell), all->wait));
		/* The commonest level is rarely the one that is waited for. */
		if (all->wait)
			mt_put_bar(table, mt_share(mt_cell__wait(cell), all->wait));
		mt_put_latency(table, cell);
		mt_put_misses(table, &level.sums, op, &levels->whole);
	}
}

static void add_owners(struct mt_report *report, const struct mt_ranking *owners)
{
	struct mt_table *table = mt_report__table(
		report, "containers",
		mt_report__printf(report, "%s by %s", mt_summary__owners(report->profile),
				  mt_measures__cost(report, owners)));

	mt_for_each_group(owner, owners, table) {
		const struct mt_op_sums *own = &owner.sums.ops[owners->lead_op];

		mt_put_owner(table, mt_row__text(owner.key, MT_DIM_OWNER));
		mt_put_share(table, "wait_share", "of wait", own->wait > 0 ? owner.share : NAN);
		mt_put_share(table, "share", "share",
			     mt_share(own->events, owners->whole.ops[owners->lead_op].events));
		mt_put_count(table, "samples", "samples", own->samples);
		mt_put_real(table, "latency_mean", "mean", mt_cell__mean_latency(&owner.lead));
		mt_put_levels(table, true, owners, own);
	}
}

void mt_summary__levels(struct mt_report *report, const struct mt_tally *tally,
			const struct mt_ranking *owners)
{
	const struct mt_op_sums *ops = owners->whole.ops;

	for (enum mt_op op = 0; op < MT_OP_NONE; op++)
		if (ops[op].samples &&
		    (op != MT_OP_UNKNOWN || report->profile->info.unit != MT_UNIT_EVENTS))
			add_levels(report, tally, op);
	if (ops[owners->lead_op].samples) {
		add_owners(report, owners);
		mt_measures__note_latencies(report, &owners->whole);
	}
	if (ops[MT_OP_NONE].samples)
		mt_report__note(
			report,
			"%s samples were not at a memory access (level none), and are in no share.",
			mt_report__count(report, ops[MT_OP_NONE].samples));
}
