// SPDX-License-Identifier: GPL-2.0
/* The summary of page faults, which have no level and no latency. */
#include <math.h>
#include "view/rank.h"
#include "view/summary.h"

/* Unknown if no event tells that kind apart, as in a recording of perf's page-faults. */
static __u64 faults_of_kind(const struct mt_profile *profile, const GPtrArray *rows,
			    const char *kind)
{
	const struct mt_event *event;
	bool sampled = false;
	__u64 faults = 0;

	for (unsigned int i = 0; (event = mt_profile__event(profile, i)); i++)
		sampled |= g_str_has_prefix(event->name, kind);
	mt_for_each(struct mt_row, row, rows)
		if (g_str_has_prefix(mt_row__text(row, MT_DIM_EVENT) ?: "", kind))
			faults += row->cell.events;
	return sampled ? faults : MT_UNKNOWN;
}

static void add_columns(struct mt_table *table)
{
	mt_summary__owner_column(table);
	mt_table__column(table, "share", "share", MT_TYPE_SHARE);
	mt_table__column(table, NULL, "", MT_TYPE_BAR);
	mt_table__column(table, "faults", "faults", MT_TYPE_COUNT);
	mt_table__column(table, NULL, "a second", MT_TYPE_COUNT);
	mt_table__column(table, "minor_faults", "minor", MT_TYPE_COUNT);
	mt_table__column(table, "major_faults", "major", MT_TYPE_COUNT);
}

static void tell_findings(struct mt_report *report, const struct mt_ranking *ranking,
			  const struct mt_tally *tally)
{
	__u64 major = faults_of_kind(report->profile, tally->rows, "major"), most = 0;
	const struct mt_op_sums *all = &ranking->whole.ops[ranking->lead_op];
	const struct mt_row *worst = NULL;

	mt_for_each_row(owner, ranking->groups) {
		__u64 own = faults_of_kind(report->profile, mt_ranking__members(ranking, owner),
					   "major");

		if (own > most && mt_label__known(mt_row__label(owner, MT_DIM_OWNER))) {
			most = own;
			worst = owner;
		}
	}
	if (major == MT_UNKNOWN)
		return;
	if (worst)
		mt_report__finding(report,
				   "%s had %s of the %s major faults, which wait for a disk or for "
				   "swap. If they go on, give it more memory.",
				   mt_row__text(worst, MT_DIM_OWNER),
				   mt_report__count(report, most), mt_report__count(report, major));
	else if (!major && all->events == all->samples)
		mt_report__finding(
			report, "No major fault was seen, so none waited for a disk or for swap.");
}

static void build(struct mt_report *report, const struct mt_tally *tally,
		  const struct mt_request *request)
{
	const struct mt_profile *profile = report->profile;
	g_autoptr(MtRanking) ranking =
		mt_ranking__new(tally, MT_DIM(OWNER), profile->source, request->top);
	const struct mt_op_sums *all = &ranking->whole.ops[ranking->lead_op];
	const char *title =
		mt_report__printf(report, "%s by page faults%s", mt_summary__owners(profile),
				  all->events == all->samples ? "" : ", estimated from samples");
	struct mt_table *table = mt_report__table(report, "containers", title);

	add_columns(table);
	mt_for_each_row(owner, ranking->groups) {
		const GPtrArray *rows = mt_ranking__members(ranking, owner);
		double rate = mt_share(owner->cell.events, profile->duration_s);

		mt_table__label(table, owner, MT_DIM_OWNER);
		mt_table__real(table, mt_share(owner->cell.events, all->events));
		mt_table__real(table, mt_share(owner->cell.events, all->events));
		mt_table__number(table, owner->cell.events);
		mt_table__number(table, isnan(rate) ? MT_UNKNOWN : (__u64)llround(rate));
		mt_table__number(table, faults_of_kind(profile, rows, "minor"));
		mt_table__number(table, faults_of_kind(profile, rows, "major"));
	}
	tell_findings(report, ranking, tally);
}

const struct mt_summary_form mt_summary_faults = { .sources = 1 << MT_SOURCE_FAULTS,
						   .build = build };
