// SPDX-License-Identifier: GPL-2.0
#include "view/causes/causes.h"
#include "view/summary.h"

const struct mt_tally_spec mt_summary_tally = {
	.name = "summary",
	.dims = MT_DIMS_CGROUP | MT_DIMS_ACCESS | MT_DIM(EVENT),
	.kept = MT_DIMS_CGROUP,
	.max_rows = 65536,
};

const char *mt_summary__owners(const struct mt_profile *profile)
{
	return mt_profile__has(profile, MT_HAS_CGROUP) ? "Containers" : "Commands";
}

void mt_put_owner(struct mt_table *table, const char *owner)
{
	mt_put_text(table, "owner",
		    mt_profile__has(table->report->profile, MT_HAS_CGROUP) ? "container" :
									     "command",
		    owner);
}

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	mt_causes__needs(&mt_view_summary, request, wanted);
	mt_summary__time_needs(wanted);
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	static const enum mt_dim keys[] = { MT_DIM_CGROUP,    MT_DIM_CONTAINER, MT_DIM_POD,
					    MT_DIM_NAMESPACE, MT_DIM_OWNER,	MT_DIM_OP,
					    MT_DIM_LEVEL };
	const struct mt_profile *profile = report->profile;
	g_autoptr(MtRanking) owners = NULL;
	const struct mt_tally *tally;
	int err = mt_view__find_tallies(report, &mt_summary_tally, 1, &tally);

	if (err)
		return err;
	owners = mt_ranking__new(profile, tally->rows, MT_DIM(OWNER), request->top);
	if (profile->info.unit == MT_UNIT_NS)
		mt_summary__time(report, request);
	else if (profile->info.unit == MT_UNIT_FAULTS)
		mt_summary__faults(report, owners);
	else
		mt_summary__levels(report, tally, owners);
	mt_measures__by_keys(mt_report__table(report, "rows", NULL), tally, keys,
			     G_N_ELEMENTS(keys), request->top);
	mt_measures__note_folding(report, tally, MT_DIM(CGROUP));
	return 0;
}

const struct mt_view mt_view_summary = {
	.name = "summary",
	.question = "Who waits for memory, why, and what is the fix?",
	.has_all_causes = true,
	.needs = needs,
	.build = build,
};
