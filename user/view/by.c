// SPDX-License-Identifier: GPL-2.0
/* --by: one table, grouped by the user's keys. */
#include "base/error.h"
#include "view/measures.h"
#include "view/view.h"

#define MAX_ROWS 40000

static __u64 dims_of(const struct mt_request *request)
{
	__u64 dims = 0;

	for (unsigned int i = 0; i < request->nr_keys; i++)
		dims |= MT_DIM_BIT(request->keys[i]);
	return dims;
}

static struct mt_tally_spec spec_of(const struct mt_request *request)
{
	return (struct mt_tally_spec){
		.dims = dims_of(request) | (MT_DIMS_ACCESS & ~MT_DIM(LOCK)),
		.kept = MT_DIMS_CGROUP | MT_DIMS_ACCESS,
		.max_rows = MAX_ROWS,
	};
}

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	struct mt_tally_spec spec = spec_of(request);

	g_array_append_val(wanted->tallies, spec);
}

static int refuse(const struct mt_request *request)
{
	g_autoptr(GString) keys = g_string_new(NULL);

	for (unsigned int i = 0; i < request->nr_keys; i++)
		g_string_append_printf(keys, "%s%s", i ? "," : "", mt_dims[request->keys[i]].name);
	return mt_fail(MT_EXIT_FAILURE,
		       "this profile holds no table by %s; ask for fewer keys, or give the same "
		       "--by when saving",
		       keys->str);
}

static const char *title_of(struct mt_report *report, const struct mt_breakdown *whole, __u64 dims)
{
	enum mt_op lead = mt_breakdown__lead_op(whole);

	return mt_report__printf(
		report, "Shares of %s%s%s", mt_measures__subject(report, lead),
		(dims & MT_DIM(OP)) || (lead == MT_OP_LOAD && whole->ops[MT_OP_STORE].samples) ?
			", and of each other op apart" :
			"",
		whole->ops[lead].wait > 0 ? "; latency in cycles, longest total wait first" : "");
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	__u64 dims = dims_of(request);
	struct mt_tally_spec spec = spec_of(request);
	const struct mt_tally *tally = mt_profile__get(report->profile, &spec);
	struct mt_breakdown whole;
	struct mt_table *table;

	if (!tally)
		return refuse(request);
	mt_breakdown__of(&whole, tally->rows);
	table = mt_report__table(report, "rows", title_of(report, &whole, dims));
	mt_measures__by_keys(table, tally, request->keys, request->nr_keys, request->top);
	mt_measures__note_latencies(report, &whole);
	mt_measures__note_folding(report, tally, dims);
	for (unsigned int i = 0; i < request->nr_keys && tally->rows->len; i++)
		if (mt_table__column_is_empty(table, i))
			mt_report__note(report, "No sample has a %s.",
					mt_dims[request->keys[i]].name);
	return 0;
}

const struct mt_view mt_view_by = { .name = "by", .needs = needs, .build = build };
