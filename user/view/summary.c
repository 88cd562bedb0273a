// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "view/measures.h"
#include "view/summary.h"

/* Every other source gets the table of levels. */
static const struct mt_summary_form *const forms[] = {
	&mt_summary_faults,
	&mt_summary_timer,
};

static const struct mt_tally_spec summary_tally = {
	.name = MT_SUMMARY_TALLY,
	.dims = MT_DIMS_CGROUP | MT_DIMS_ACCESS | MT_DIM(EVENT),
	.kept = MT_DIMS_CGROUP,
	.max_rows = 65536,
};

const char *mt_summary__owners(const struct mt_profile *profile)
{
	return mt_profile__has_cgroups(profile) ? "Containers" : "Commands";
}

void mt_summary__owner_column(struct mt_table *table)
{
	bool has_cgroups = mt_profile__has_cgroups(table->report->profile);

	mt_table__dim_column(table, MT_DIM_OWNER, has_cgroups ? "container" : "command");
}

void mt_put_owner(struct mt_table *table, const char *owner)
{
	mt_put_text(table, "owner",
		    mt_profile__has_cgroups(table->report->profile) ? "container" : "command",
		    owner);
}

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_array_append_val(wanted->tallies, summary_tally);
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		for (const struct mt_tally_spec *const *spec = forms[i]->tallies; spec && *spec;
		     spec++)
			g_array_append_vals(wanted->tallies, *spec, 1);
}

static void add_rows(struct mt_report *report, const struct mt_tally *tally, unsigned int top)
{
	static const enum mt_dim keys[] = { MT_DIM_CGROUP,    MT_DIM_CONTAINER, MT_DIM_POD,
					    MT_DIM_NAMESPACE, MT_DIM_OWNER,	MT_DIM_OP,
					    MT_DIM_LEVEL };
	struct mt_table *table = mt_report__table(report, "rows", NULL);

	mt_measures__by_keys(table, tally, keys, G_N_ELEMENTS(keys), top);
}

static const struct mt_summary_form *form_for(enum mt_source source)
{
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		if (forms[i]->sources & 1U << source)
			return forms[i];
	return &mt_summary_levels;
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	const struct mt_tally *tally = mt_profile__tally(report->profile, MT_SUMMARY_TALLY);

	if (!tally)
		return mt_fail(MT_EXIT_FAILURE, "this profile holds no summary; save it again");
	form_for(report->profile->source)->build(report, tally, request);
	if (!mt_report__find(report, "rows"))
		add_rows(report, tally, request->top);
	mt_measures__note_folding(report, tally, MT_DIM(CGROUP));
	return 0;
}

const struct mt_view mt_view_summary = {
	.name = "summary",
	.question = "Where are accesses served from, how slowly, and for which container?",
	.needs = needs,
	.build = build,
};
