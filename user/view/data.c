// SPDX-License-Identifier: GPL-2.0
/* data: the mappings, variables and fields that accesses go to. */
#include <math.h>
#include <string.h>
#include "base/error.h"
#include "profile/region.h"
#include "view/measures.h"
#include "view/view.h"

#define MAX_ROWS	  20000
#define FIELDS_A_VARIABLE 6
/* Above this share of TLB misses, huge pages are worth a try. */
#define MANY_TLB_MISSES	   0.1
#define SAMPLES_FOR_ADVICE 100

#define BY_PROGRAM (MT_DIM(OWNER) | MT_DIM(PROGRAM))
#define BY_REGION  (BY_PROGRAM | MT_DIM(REGION) | MT_DIM(REGION_KIND) | MT_DIM(INFERRED_REGION))
#define BY_TYPE	   (BY_PROGRAM | MT_DIM(VAR) | MT_DIM(TYPE))
#define BY_FIELD   (BY_REGION | MT_DIM(VAR) | MT_DIM(TYPE) | MT_DIM(FIELD))

struct data {
	struct mt_report *report;
	const struct mt_request *request;
	const struct mt_tally *all;
	struct mt_tally *accesses; /* without the samples that are at no access */
	struct mt_tally *named;	   /* of those, the ones with a variable or a type */
	struct mt_breakdown whole;
	enum mt_op lead_op;
	bool has_owners, has_programs; /* more than one */
};

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	struct mt_tally_spec spec = {
		.name = "data",
		.dims = BY_FIELD | MT_DIM(PAGE_SIZE) | (MT_DIMS_ACCESS & ~MT_DIM(LOCK)),
		.kept = BY_REGION | MT_DIM(VAR) | MT_DIM(PAGE_SIZE) | MT_DIMS_ACCESS,
		.max_rows = MAX_ROWS,
	};

	g_array_append_val(wanted->tallies, spec);
}

static enum mt_source source_of(const struct data *data)
{
	return data->report->profile->source;
}

/* The timer's loads and stores are both time. Other sources sample each op in its own way. */
static double weight(const struct data *data, const struct mt_breakdown *breakdown)
{
	if (source_of(data) == MT_SOURCE_TIMER)
		return breakdown->ops[MT_OP_LOAD].events + breakdown->ops[MT_OP_STORE].events;
	return breakdown->ops[data->lead_op].events;
}

static double share_of(const struct data *data, const GPtrArray *rows)
{
	struct mt_breakdown breakdown;

	mt_breakdown__of(&breakdown, rows);
	return mt_share(weight(data, &breakdown), weight(data, &data->whole));
}

static const char *subject(const struct data *data)
{
	return source_of(data) == MT_SOURCE_TIMER ?
		       "the time at loads and stores" :
		       mt_measures__subject(data->report, data->lead_op);
}

/* The size of the pages behind most of the rows' events, and the share that it has. */
static __u64 usual_page_size(const GPtrArray *rows, double *share)
{
	double events[65] = {}, all = 0;
	unsigned int most = 0;

	mt_for_each(struct mt_row, row, rows) {
		union mt_label size = mt_row__label(row, MT_DIM_PAGE_SIZE);

		if (mt_label__known(size) && size.number) {
			events[g_bit_storage(size.number) - 1] += row->cell.events;
			all += row->cell.events;
		}
	}
	for (unsigned int shift = 1; shift < 64; shift++)
		most = events[shift] > events[most] ? shift : most;
	*share = mt_share(events[most], all);
	return all ? 1ULL << most : MT_UNKNOWN;
}

static void add_measure_columns(const struct data *data, struct mt_table *table)
{
	bool two_ops = source_of(data) != MT_SOURCE_TIMER && data->lead_op == MT_OP_LOAD &&
		       data->whole.ops[MT_OP_STORE].samples;
	bool has_levels = data->whole.ops[data->lead_op].level_events[MT_LEVEL_UNKNOWN] !=
			  data->whole.ops[data->lead_op].events;

	mt_table__column(table, "share", two_ops ? "loads" : "share", MT_TYPE_SHARE);
	mt_table__column(table, NULL, has_levels ? NULL : "", MT_TYPE_BAR);
	mt_table__column(table, "store_share", two_ops ? "stores" : NULL, MT_TYPE_SHARE);
	mt_measures__count_columns(table);
	mt_table__column(table, "levels", "levels", MT_TYPE_MIX);
	mt_table__column(table, "latency_mean", "cycles", MT_TYPE_REAL);
	mt_table__column(table, "latency_p99", NULL, MT_TYPE_REAL);
	mt_table__column(table, "tlb_misses", NULL, MT_TYPE_COUNT);
	mt_table__column(table, "tlb_miss_share", "TLB miss", MT_TYPE_SHARE);
	mt_table__column(table, "page_size_bytes", NULL, MT_TYPE_BYTES);
	mt_table__column(table, "page_size_share", NULL, MT_TYPE_SHARE);
	mt_table__column(table, NULL, "pages", MT_TYPE_TEXT);
}

static void add_page_size(const struct data *data, struct mt_table *table, const GPtrArray *rows)
{
	double share;
	__u64 size = usual_page_size(rows, &share);

	mt_table__number(table, size);
	mt_table__real(table, share);
	mt_table__text(table, size == MT_UNKNOWN ? NULL :
			      share < 0.9	 ? "mixed" :
						   mt_report__bytes(data->report, size));
}

static void add_measures(const struct data *data, struct mt_table *table,
			 const struct mt_row *group, const GPtrArray *rows)
{
	const struct mt_op_sums *lead;
	struct mt_breakdown breakdown;
	struct mt_cell latencies = mt_cell__of_op(rows, data->lead_op);
	__u64 tlb_misses = 0;
	bool tells_tlb = false;

	mt_breakdown__of(&breakdown, rows);
	lead = &breakdown.ops[data->lead_op];
	for (enum mt_op op = 0; op < MT_NR_OPS; op++) {
		tells_tlb |= breakdown.ops[op].tlb_events > 0;
		tlb_misses += breakdown.ops[op].tlb_miss_samples;
	}

	mt_table__real(table, share_of(data, rows));
	mt_table__real(table, share_of(data, rows));
	mt_table__real(table, mt_share(breakdown.ops[MT_OP_STORE].events,
				       data->whole.ops[MT_OP_STORE].events));
	mt_measures__counts(table, &group->cell);
	mt_op_sums__mix(lead, table);
	mt_table__real(table, mt_cell__mean_latency(&latencies));
	mt_table__real(table, mt_cell__latency_quantile(&latencies, 0.99));
	mt_table__number(table, tells_tlb ? tlb_misses : MT_UNKNOWN);
	mt_table__real(table, mt_share(lead->tlb_miss_events, lead->tlb_events));
	add_page_size(data, table, rows);
	mt_cell__clear(&latencies);
}

/* People see the owner and the program only where those tell rows apart. */
static void add_who_columns(const struct data *data, struct mt_table *table)
{
	mt_table__dim_column(table, MT_DIM_OWNER, data->has_owners ? "owner" : NULL);
	mt_table__dim_column(table, MT_DIM_PROGRAM, data->has_programs ? "program" : NULL);
}

static struct mt_ranking *rank(const struct data *data, const struct mt_tally *tally, __u64 dims)
{
	return mt_ranking__new(tally, dims, source_of(data), data->request->top);
}

/* For programs: every sample, by the labels in @dims. */
static void add_flat_table(const struct data *data, const char *name, const struct mt_tally *tally,
			   __u64 dims)
{
	struct mt_table *table = mt_report__table(data->report, name, NULL);
	g_autoptr(MtRanking) ranking = rank(data, tally, dims);

	mt_for_each_dim(dim, dims)
		mt_table__dim_column(table, dim, NULL);
	add_measure_columns(data, table);
	mt_for_each_row(group, ranking->groups) {
		mt_for_each_dim(dim, dims)
			mt_table__label(table, group, dim);
		add_measures(data, table, group, mt_ranking__members(ranking, group));
	}
}

static const char *short_region(const struct mt_row *group)
{
	const char *region =
		mt_row__text(group, MT_DIM_REGION) ?: mt_row__text(group, MT_DIM_INFERRED_REGION);
	const char *slash = region ? strrchr(region, '/') : NULL;

	return slash && slash[1] ? slash + 1 : region;
}

static const char *region_title(const struct data *data, const struct mt_row *group)
{
	const char *name = short_region(group);

	if (!name)
		return "(unknown)";
	if (mt_label__known(mt_row__label(group, MT_DIM_INFERRED_REGION)))
		return mt_report__printf(data->report, "%s (inferred)", name);
	if (mt_row__number(group, MT_DIM_REGION_KIND) == MT_REGION_SHARED && *name != '[')
		return mt_report__printf(data->report, "%s (shared)", name);
	return name;
}

static void add_regions(const struct data *data, const struct mt_ranking *regions)
{
	struct mt_table *table = mt_report__table(
		data->report, NULL,
		mt_report__printf(data->report, "Mappings, with their shares of %s",
				  subject(data)));

	add_who_columns(data, table);
	mt_table__column(table, NULL, "mapping", MT_TYPE_TEXT);
	add_measure_columns(data, table);
	mt_for_each_row(group, regions->groups) {
		mt_table__label(table, group, MT_DIM_OWNER);
		mt_table__label(table, group, MT_DIM_PROGRAM);
		mt_table__text(table, region_title(data, group));
		add_measures(data, table, group, mt_ranking__members(regions, group));
	}
}

static const char *variable_title(const struct data *data, const struct mt_row *group)
{
	const char *var = mt_row__text(group, MT_DIM_VAR), *type = mt_row__text(group, MT_DIM_TYPE);

	return var ?: mt_report__printf(data->report, "(%s)", type);
}

static struct mt_tally *tally_of(const struct mt_tally *like, const GPtrArray *rows,
				 bool (*wanted)(const struct mt_row *))
{
	struct mt_tally *tally = mt_tally__new(&(struct mt_tally_spec){ .dims = like->spec.dims });
	union mt_label labels[MT_NR_DIMS];

	mt_for_each(struct mt_row, row, rows) {
		mt_row__labels(row, labels);
		if (wanted(row))
			mt_cell__add(mt_tally__cell(tally, labels), &row->cell);
	}
	return tally;
}

static bool is_access(const struct mt_row *row)
{
	return mt_row__number(row, MT_DIM_OP) != MT_OP_NONE;
}

static bool is_named(const struct mt_row *row)
{
	return mt_label__known(mt_row__label(row, MT_DIM_VAR)) ||
	       mt_label__known(mt_row__label(row, MT_DIM_TYPE));
}

static bool has_field(const struct mt_row *row)
{
	return mt_row__number(row, MT_DIM_FIELD) != MT_UNKNOWN &&
	       g_strcmp0(mt_row__text(row, MT_DIM_FIELD), mt_row__text(row, MT_DIM_VAR)) != 0;
}

/* Under its variable or type, a field need not repeat that name. */
static const char *field_title(const struct data *data, const struct mt_row *parent,
			       const char *field)
{
	const char *root = mt_row__text(parent, MT_DIM_VAR);
	const char *type = mt_row__text(parent, MT_DIM_TYPE);

	if (!root && type)
		root = g_str_has_prefix(type, "struct ") ? type + strlen("struct ") : type;
	if (root && g_str_has_prefix(field, root) && field[strlen(root)] &&
	    strchr(".[", field[strlen(root)]))
		field += strlen(root);
	return mt_report__printf(data->report, "  %s", field);
}

static void add_fields(const struct data *data, struct mt_table *table, const struct mt_row *parent,
		       const GPtrArray *rows)
{
	g_autoptr(MtTally) with_field = tally_of(data->all, rows, has_field);
	g_autoptr(MtRanking) fields =
		mt_ranking__new(with_field, MT_DIM(FIELD), source_of(data), FIELDS_A_VARIABLE);

	mt_for_each_row(group, fields->groups) {
		mt_table__text(table, "");
		mt_table__text(table, "");
		mt_table__text(table, field_title(data, parent, mt_row__text(group, MT_DIM_FIELD)));
		add_measures(data, table, group, mt_ranking__members(fields, group));
	}
}

static void add_variables(const struct data *data)
{
	struct mt_table *table =
		mt_report__table(data->report, NULL,
				 "Global variables and (types of other data), with their fields");
	g_autoptr(MtRanking) variables = rank(data, data->named, BY_TYPE);

	add_who_columns(data, table);
	mt_table__column(table, NULL, "data", MT_TYPE_TEXT);
	add_measure_columns(data, table);
	mt_for_each_row(group, variables->groups) {
		const GPtrArray *rows = mt_ranking__members(variables, group);

		mt_table__label(table, group, MT_DIM_OWNER);
		mt_table__label(table, group, MT_DIM_PROGRAM);
		mt_table__text(table, variable_title(data, group));
		add_measures(data, table, group, rows);
		if (is_named(group))
			add_fields(data, table, group, rows);
	}
}

static const char *whose(const struct data *data, const struct mt_row *group)
{
	const char *program = mt_row__text(group, MT_DIM_PROGRAM);

	return program && g_strcmp0(program, short_region(group)) != 0 ?
		       mt_report__printf(data->report, " of %s", program) :
		       "";
}

static void tell_of_region(const struct data *data, const struct mt_ranking *regions)
{
	mt_for_each_row(group, regions->groups) {
		const GPtrArray *rows = mt_ranking__members(regions, group);
		const struct mt_op_sums *lead;
		struct mt_breakdown breakdown;
		double misses, page_share;
		__u64 page_size = usual_page_size(rows, &page_share);

		if (!short_region(group) || mt_row__number(group, MT_DIM_REGION) == MT_OTHER)
			continue;
		mt_breakdown__of(&breakdown, rows);
		lead = &breakdown.ops[data->lead_op];
		misses = mt_share(lead->tlb_miss_events, lead->tlb_events);
		mt_report__finding(data->report,
				   "The costliest %smapping is %s%s, with %.0f%% of %s.",
				   group == regions->groups->rows->pdata[0] ? "" : "known ",
				   region_title(data, group), whose(data, group),
				   100 * share_of(data, rows), subject(data));
		if (misses >= MANY_TLB_MISSES && lead->samples >= SAMPLES_FOR_ADVICE &&
		    page_size <= 64 << 10)
			mt_report__finding(data->report,
					   "%.0f%% of those miss the TLB, in pages of %s: try huge "
					   "pages there.",
					   100 * misses, mt_report__bytes(data->report, page_size));
		return;
	}
}

static void tell_of_field(const struct data *data)
{
	g_autoptr(MtRanking) fields =
		mt_ranking__new(data->named, BY_TYPE | MT_DIM(FIELD), source_of(data), 0);
	const struct mt_row *top =
		fields->groups->rows->len ? fields->groups->rows->pdata[0] : NULL;
	double share = top ? share_of(data, mt_ranking__members(fields, top)) : 0;

	/* A bare type, such as char, names nothing that could be changed. */
	if (share >= 0.01 && (mt_row__text(top, MT_DIM_FIELD) || mt_row__text(top, MT_DIM_VAR)))
		mt_report__finding(data->report,
				   "The costliest data with a name is %s%s, with %.0f%%.",
				   mt_row__text(top, MT_DIM_FIELD) ?: mt_row__text(top, MT_DIM_VAR),
				   whose(data, top), 100 * share);
}

static double share_without(const struct data *data, enum mt_dim dim, enum mt_dim nor)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	mt_for_each_row(row, data->accesses)
		if (mt_row__number(row, dim) == MT_UNKNOWN &&
		    mt_row__number(row, nor) == MT_UNKNOWN)
			g_ptr_array_add(rows, row);
	return share_of(data, rows);
}

static void note_gaps(const struct data *data)
{
	const struct mt_op_sums *lead = &data->whole.ops[data->lead_op];
	double no_region = share_without(data, MT_DIM_REGION, MT_DIM_INFERRED_REGION);
	double no_type = share_without(data, MT_DIM_TYPE, MT_DIM_FIELD), page_share;
	const char *missing[5] = {}, **next = missing;
	g_autofree char *list = NULL;

	if (lead->level_events[MT_LEVEL_UNKNOWN] == lead->events)
		*next++ = "levels";
	if (!lead->wait)
		*next++ = "latency";
	if (!lead->tlb_events)
		*next++ = "TLB misses";
	if (usual_page_size(data->accesses->rows, &page_share) == MT_UNKNOWN)
		*next++ = "page size";
	list = g_strjoinv(", ", (char **)missing);
	if (*list)
		mt_report__note(data->report, "Left out, because these samples do not tell: %s.",
				list);
	if (share_without(data, MT_DIM_INFERRED_REGION, MT_DIM_INFERRED_REGION) < 0.995 &&
	    source_of(data) == MT_SOURCE_TIMER)
		mt_report__note(data->report,
				"An inferred mapping is a likely one, such as that of the pointer "
				"that a load fetched while it overwrote its own address.");
	if (no_region >= 0.005)
		mt_report__note(
			data->report,
			"The mapping is unknown for %.0f%%: the sample had no sure address, "
			"or no mapping is known there%s.",
			100 * no_region,
			source_of(data) == MT_SOURCE_TIMER || source_of(data) == MT_SOURCE_FAULTS ?
				"" :
				" (perf records those of data only with -d)");
	if (no_type >= 0.005)
		mt_report__note(
			data->report,
			"The type is unknown for %.0f%%. It takes debug information (-g, or "
			"a debug package) that describes the pointer.",
			100 * no_type);
}

static bool has_several(const struct mt_tally *tally, enum mt_dim dim)
{
	g_autoptr(MtTally) groups = mt_tally__group(tally, MT_DIM_BIT(dim));
	unsigned int known = 0;

	mt_for_each_row(group, groups)
		known += mt_label__known(mt_row__label(group, dim));
	return known > 1;
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	struct data data = { report, request, mt_profile__tally(report->profile, "data") };
	g_autoptr(MtTally) accesses = NULL, named = NULL;
	g_autoptr(MtRanking) regions = NULL;

	if (!data.all)
		return mt_fail(MT_EXIT_FAILURE,
			       "this profile holds no table for the data view; save it again");
	data.accesses = accesses = tally_of(data.all, data.all->rows, is_access);
	data.named = named = tally_of(data.all, accesses->rows, is_named);
	mt_breakdown__of(&data.whole, accesses->rows);
	data.lead_op = mt_breakdown__lead_op(&data.whole);
	data.has_programs = has_several(accesses, MT_DIM_PROGRAM);
	data.has_owners =
		mt_profile__has_cgroups(report->profile) && has_several(accesses, MT_DIM_OWNER);
	regions = rank(&data, accesses, BY_REGION);

	add_flat_table(&data, "rows", data.all, BY_FIELD);
	add_flat_table(&data, "regions", accesses, BY_REGION);
	add_flat_table(&data, "variables", named, BY_TYPE);
	if (request->for_people) {
		add_regions(&data, regions);
		add_variables(&data);
	}
	if (!weight(&data, &data.whole)) {
		mt_report__finding(report, "No sample was at a memory access.");
		return 0;
	}
	tell_of_region(&data, regions);
	tell_of_field(&data);
	note_gaps(&data);
	mt_measures__note_folding(report, data.all, BY_FIELD);
	return 0;
}

const struct mt_view mt_view_data = {
	.name = "data",
	.question = "Which mappings, variables and struct fields do accesses wait for?",
	.needs_addresses = true,
	.needs = needs,
	.build = build,
};
