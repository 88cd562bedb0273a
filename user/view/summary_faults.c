// SPDX-License-Identifier: GPL-2.0
/* The summary of page faults, which have no level and no latency. */
#include <math.h>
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

void mt_summary__faults(struct mt_report *report, const struct mt_ranking *owners)
{
	const struct mt_profile *profile = report->profile;
	const struct mt_op_sums *all = &owners->whole.ops[owners->lead_op];
	struct mt_table *table = mt_report__table(
		report, "containers",
		mt_report__printf(report, "%s by page faults%s", mt_summary__owners(profile),
				  all->events == all->samples ? "" : ", estimated from samples"));
	__u64 all_major = 0;

	mt_for_each_group(owner, owners, table) {
		double rate = mt_share(owner.key->cell.events, profile->duration_s);
		__u64 major = faults_of_kind(profile, owner.rows, "major");

		mt_put_owner(table, mt_row__text(owner.key, MT_DIM_OWNER));
		mt_put_share(table, "share", "share", owner.share);
		mt_put_bar(table, owner.share);
		mt_put_count(table, "faults", "faults", owner.key->cell.events);
		mt_put_count(table, NULL, "a second",
			     isnan(rate) ? MT_UNKNOWN : (__u64)llround(rate));
		mt_put_count(table, "minor_faults", "minor",
			     faults_of_kind(profile, owner.rows, "minor"));
		mt_put_count(table, "major_faults", "major", major);
		all_major += mt_happened(major) ? major : 0;
	}
	if (all_major)
		mt_report__finding(
			report,
			"%s major faults waited for a disk or for swap. If they go on, add memory.",
			mt_report__count(report, all_major));
}
