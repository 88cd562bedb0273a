// SPDX-License-Identifier: GPL-2.0
/* data: the mappings, variables and fields that accesses go to. */
#include <math.h>
#include <string.h>
#include "profile/region.h"
#include "view/causes/causes.h"
#include "view/structs.h"
#include "view/wait_columns.h"

#define MAX_ROWS	  20000
#define FIELDS_A_VARIABLE 6

#define BY_PROGRAM (MT_DIM(OWNER) | MT_DIM(PROGRAM))
#define BY_REGION  (BY_PROGRAM | MT_DIM(REGION) | MT_DIM(REGION_KIND) | MT_DIM(INFERRED_REGION))
#define BY_TYPE	   (BY_PROGRAM | MT_DIM(VAR) | MT_DIM(TYPE))
#define BY_FIELD   (BY_REGION | MT_DIM(VAR) | MT_DIM(TYPE) | MT_DIM(FIELD))

static const struct mt_tally_spec data_tally = {
	.name = "data",
	.dims = BY_FIELD | MT_DIM(PAGE_SIZE) | (MT_DIMS_ACCESS & ~MT_DIM(LOCK)),
	.kept = BY_REGION | MT_DIM(VAR) | MT_DIM(PAGE_SIZE) | MT_DIMS_ACCESS,
	.max_rows = MAX_ROWS,
};

struct data {
	struct mt_report *report;
	unsigned int top;
	const GPtrArray *accesses; /* without the samples that are at no access */
	struct mt_ranking *regions;
	GHashTable *waits; /* by the dims of their groups, made when first asked for */
	double events;
	bool has_owners, has_programs; /* more than one */
};

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_array_append_val(wanted->tallies, data_tally);
	g_array_append_val(wanted->tallies, mt_struct_tally);
	mt_causes__needs(&mt_view_data, request, wanted);
	mt_wait_tallies__need(&mt_data_waits, wanted->tallies);
}

static double share_of(const struct data *data, const GPtrArray *rows)
{
	return mt_share(mt_ranking__events(data->regions, rows), data->events);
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

/* A field is grouped within its variable, so its own labels do not tell it from another's. */
static const struct mt_wait *wait_of(const struct data *data, const struct mt_group *group)
{
	bool is_field = group->key->dims == MT_DIM(FIELD) &&
			mt_label__known(mt_row__label(group->key, MT_DIM_FIELD));
	void *dims = GSIZE_TO_POINTER(group->key->dims | (is_field ? BY_TYPE : 0));

	if (!g_hash_table_contains(data->waits, dims))
		g_hash_table_insert(data->waits, dims,
				    mt_waits__new(data->report->profile, &mt_data_waits,
						  GPOINTER_TO_SIZE(dims)));
	return mt_waits__find(g_hash_table_lookup(data->waits, dims),
			      is_field ? group->rows->pdata[0] : group->key);
}

static void put_measures(const struct data *data, struct mt_table *table,
			 const struct mt_group *group)
{
	const struct mt_ranking *all = data->regions;
	const struct mt_op_sums *lead = &group->sums.ops[all->lead_op], *whole = all->whole.ops;
	bool two_ops = !all->by_time && all->lead_op == MT_OP_LOAD && whole[MT_OP_STORE].samples;
	bool has_levels =
		whole[all->lead_op].level_events[MT_LEVEL_UNKNOWN] != whole[all->lead_op].events;
	double page_share;
	__u64 page_size = usual_page_size(group->rows, &page_share);

	mt_put_share(table, "share", two_ops ? "loads" : "share", share_of(data, group->rows));
	mt_put_bar(table, has_levels ? NAN : share_of(data, group->rows));
	mt_put_share(table, "store_share", two_ops ? "stores" : NULL,
		     mt_share(group->sums.ops[MT_OP_STORE].events, whole[MT_OP_STORE].events));
	mt_put_counts(table, &group->key->cell, true);
	mt_put_wait(table, true, wait_of(data, group));
	mt_put_levels(table, true, all, lead);
	mt_put_real(table, "latency_mean", "cycles", mt_cell__mean_latency(&group->lead));
	mt_put_real(table, "latency_p99", NULL, mt_cell__latency_quantile(&group->lead, 0.99));
	mt_put_count(table, "tlb_misses", NULL, mt_measures__tlb_misses(&group->sums));
	mt_put_share(table, "tlb_miss_share", "TLB miss",
		     mt_share(lead->tlb_miss_events, lead->tlb_events));
	mt_put_bytes(table, "page_size_bytes", NULL, page_size);
	mt_put_share(table, "page_size_share", NULL, page_share);
	mt_put_text(table, NULL, "pages",
		    page_size == MT_UNKNOWN ? NULL :
		    page_share < 0.9	    ? "mixed" :
					      mt_report__bytes(data->report, page_size));
}

/* People see the owner and the program only where those tell rows apart, and not with a field. */
static void put_named(const struct data *data, struct mt_table *table, const struct mt_group *group,
		      const char *heading, const char *name)
{
	bool is_field = !(group->key->dims & BY_PROGRAM);

	mt_put_text(table, NULL, data->has_owners ? "owner" : NULL,
		    is_field ? "" : mt_row__text(group->key, MT_DIM_OWNER));
	mt_put_text(table, NULL, data->has_programs ? "program" : NULL,
		    is_field ? "" : mt_row__text(group->key, MT_DIM_PROGRAM));
	mt_put_text(table, NULL, heading, name);
	put_measures(data, table, group);
}

static struct mt_ranking *rank(const struct data *data, const GPtrArray *rows, __u64 dims,
			       unsigned int top)
{
	struct mt_ranking *ranking = mt_ranking__new(data->report->profile, rows, dims, top);

	ranking->lead_op = data->regions->lead_op;
	return ranking;
}

/* For programs: every sample, by the labels in @dims. */
static void add_flat_table(const struct data *data, const char *name, const GPtrArray *rows,
			   __u64 dims)
{
	struct mt_table *table = mt_report__table(data->report, name, NULL);
	g_autoptr(MtRanking) ranking = rank(data, rows, dims, data->top);

	mt_for_each_group(group, ranking, table) {
		mt_for_each_dim(dim, dims)
			mt_put_label(table, NULL, group.key, dim);
		put_measures(data, table, &group);
	}
}

static const char *region_title(const struct data *data, const struct mt_row *group)
{
	const char *name = mt_region__short_name(
		mt_row__text(group, MT_DIM_REGION) ?: mt_row__text(group, MT_DIM_INFERRED_REGION));

	if (!name)
		return "(unknown)";
	if (mt_label__known(mt_row__label(group, MT_DIM_INFERRED_REGION)))
		return mt_report__printf(data->report, "%s (inferred)", name);
	if (mt_row__number(group, MT_DIM_REGION_KIND) == MT_REGION_SHARED && *name != '[')
		return mt_report__printf(data->report, "%s (shared)", name);
	return name;
}

static void add_regions(const struct data *data)
{
	struct mt_table *table = mt_report__table(
		data->report, NULL,
		mt_report__printf(data->report, "Mappings, with their shares of %s",
				  mt_measures__counted(data->report, data->regions)));

	mt_for_each_group(region, data->regions, table)
		put_named(data, table, &region, "mapping", region_title(data, region.key));
}

static bool is_access(const struct mt_row *row, const void *unused)
{
	return mt_row__is_access(row);
}

static bool is_named(const struct mt_row *row, const void *unused)
{
	return mt_label__known(mt_row__label(row, MT_DIM_VAR)) ||
	       mt_label__known(mt_row__label(row, MT_DIM_TYPE));
}

static bool has_field(const struct mt_row *row, const void *unused)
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

static void add_variables(const struct data *data, const GPtrArray *named)
{
	struct mt_table *table =
		mt_report__table(data->report, NULL,
				 "Global variables and (types of other data), with their fields");
	g_autoptr(MtRanking) variables = rank(data, named, BY_TYPE, data->top);

	mt_for_each_group(variable, variables, table) {
		g_autoptr(GPtrArray) rows = mt_rows__where(variable.rows, has_field, NULL);
		g_autoptr(MtRanking) fields = rank(data, rows, MT_DIM(FIELD), FIELDS_A_VARIABLE);

		put_named(data, table, &variable, "data",
			  mt_row__text(variable.key, MT_DIM_VAR) ?:
				  mt_report__printf(data->report, "(%s)",
						    mt_row__text(variable.key, MT_DIM_TYPE) ?: ""));
		if (is_named(variable.key, NULL))
			mt_for_each_group(field, fields, table)
				put_named(data, table, &field, "data",
					  field_title(data, variable.key,
						      mt_row__text(field.key, MT_DIM_FIELD)));
	}
}

static double share_without(const struct data *data, enum mt_dim dim, enum mt_dim nor)
{
	g_autoptr(GPtrArray) some = mt_rows__with(data->accesses, dim, MT_UNKNOWN);
	g_autoptr(GPtrArray) rows = mt_rows__with(some, nor, MT_UNKNOWN);

	return share_of(data, rows);
}

static void note_gaps(const struct data *data)
{
	const struct mt_op_sums *lead = &data->regions->whole.ops[data->regions->lead_op];
	double no_region = share_without(data, MT_DIM_REGION, MT_DIM_INFERRED_REGION);
	double no_type = share_without(data, MT_DIM_TYPE, MT_DIM_FIELD), page_share;
	const struct mt_tally *probes =
		mt_profile__get(data->report->profile, &mt_data_waits.probes);
	bool has_probes = probes && probes->rows->len;
	const char *missing[5] = {}, **next = missing;
	g_autofree char *list = NULL;

	if (lead->level_events[MT_LEVEL_UNKNOWN] == lead->events && !has_probes)
		*next++ = "levels";
	if (!lead->wait && !has_probes)
		*next++ = "latency";
	if (!lead->tlb_events)
		*next++ = "TLB misses";
	if (usual_page_size(data->accesses, &page_share) == MT_UNKNOWN)
		*next++ = "page size";
	list = g_strjoinv(", ", (char **)missing);
	if (*list)
		mt_report__note(data->report, "Left out, because these samples do not tell: %s.",
				list);
	if (share_without(data, MT_DIM_INFERRED_REGION, MT_DIM_INFERRED_REGION) < 0.995)
		mt_report__note(data->report,
				"An inferred mapping is a likely one, such as that of the pointer "
				"that a load fetched while it overwrote its own address.");
	if (no_region >= 0.005)
		mt_report__note(data->report,
				"The mapping is unknown for %.0f%%: the sample had no sure "
				"address, as in the kernel, "
				"or no mapping is known there%s.",
				100 * no_region,
				!mt_profile__has(data->report->profile, MT_HAS_LEVEL) ?
					"" :
					" (perf records those of data only with -d)");
	if (no_type >= 0.005)
		mt_report__note(
			data->report,
			"The type is unknown for %.0f%%. In compiled code it takes debug "
			"information (-g, or a debug package) that describes the pointer; in Java, "
			"JavaScript and Python, an access to an object.",
			100 * no_type);
}

static bool has_several(const GPtrArray *rows, enum mt_dim dim)
{
	g_autoptr(MtTally) groups = mt_rows__group(rows, MT_DIM_BIT(dim));
	unsigned int known = 0;

	mt_for_each_row(group, groups)
		known += mt_label__known(mt_row__label(group, dim));
	return known > 1;
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	struct data data = { report, request->top };
	g_autoptr(GPtrArray) accesses = NULL, named = NULL;
	g_autoptr(MtRanking) regions = NULL;
	g_autoptr(GHashTable) waits =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)mt_waits__free);
	const struct mt_tally *all;
	int err = mt_view__find_tallies(report, &data_tally, 1, &all);

	if (err)
		return err;
	data.waits = waits;
	data.accesses = accesses = mt_rows__where(all->rows, is_access, NULL);
	named = mt_rows__where(accesses, is_named, NULL);
	data.regions = regions = mt_ranking__new(report->profile, accesses, BY_REGION, data.top);
	data.events = mt_ranking__events(regions, accesses);
	data.has_programs = has_several(accesses, MT_DIM_PROGRAM);
	data.has_owners = mt_profile__has(report->profile, MT_HAS_CGROUP) &&
			  has_several(accesses, MT_DIM_OWNER);

	add_flat_table(&data, "rows", all->rows, BY_FIELD);
	add_flat_table(&data, "regions", accesses, BY_REGION);
	add_flat_table(&data, "variables", named, BY_TYPE);
	if (request->for_people) {
		add_regions(&data);
		add_variables(&data, named);
	}
	mt_report__add_structs(report, request, regions, mt_ranking__cost(regions, accesses));
	if (!data.events) {
		mt_report__finding(report, "No sample was at a memory access.");
		return 0;
	}
	note_gaps(&data);
	mt_measures__note_folding(report, all, BY_FIELD);
	return 0;
}

const struct mt_view mt_view_data = {
	.name = "data",
	.question = "Which mappings, variables and struct fields do accesses wait for?",
	.needs_addresses = true,
	.has_all_causes = true,
	.needs = needs,
	.build = build,
};
