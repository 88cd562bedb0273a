// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "view/rank.h"

bool mt_breakdown__is_undecoded(const struct mt_breakdown *breakdown)
{
	const struct mt_op_sums *none = &breakdown->ops[MT_OP_NONE];

	for (enum mt_op op = 0; op < MT_OP_NONE; op++)
		if (breakdown->ops[op].samples)
			return false;
	return none->events && none->level_events[MT_LEVEL_UNKNOWN] == none->events;
}

double mt_share(double part, double whole)
{
	return whole > 0 ? part / whole : NAN;
}

static void add_row(struct mt_breakdown *breakdown, const struct mt_row *row)
{
	__u64 op = mt_row__number(row, MT_DIM_OP), level = mt_row__number(row, MT_DIM_LEVEL);
	__u64 snoop = mt_row__number(row, MT_DIM_SNOOP), tlb = mt_row__number(row, MT_DIM_TLB);
	struct mt_op_sums *sums = &breakdown->ops[op < MT_NR_OPS ? op : MT_OP_UNKNOWN];
	const struct mt_cell *cell = &row->cell;

	if (level >= MT_NR_LEVELS)
		level = MT_LEVEL_UNKNOWN;
	sums->samples += cell->samples;
	sums->events += cell->events;
	sums->latency_samples += cell->latency_samples;
	sums->wait += fmax(mt_cell__wait(cell), 0);
	sums->level_events[level] += cell->events;
	sums->level_waits[level] += fmax(mt_cell__wait(cell), 0);
	if (snoop < MT_SNOOP_UNKNOWN)
		sums->snoop_samples += cell->samples;
	if (snoop == MT_SNOOP_HITM) {
		sums->hitm_samples += cell->samples;
		sums->hitm_events += cell->events;
	}
	if (tlb < MT_TLB_UNKNOWN)
		sums->tlb_events += cell->events;
	if (tlb == MT_TLB_MISS) {
		sums->tlb_miss_samples += cell->samples;
		sums->tlb_miss_events += cell->events;
	}
}

void mt_breakdown__of(struct mt_breakdown *breakdown, const GPtrArray *rows)
{
	*breakdown = (struct mt_breakdown){};
	mt_for_each(struct mt_row, row, rows)
		add_row(breakdown, row);
}

enum mt_op mt_breakdown__lead_op(const struct mt_breakdown *breakdown)
{
	enum mt_op lead = MT_OP_LOAD;

	if (breakdown->ops[MT_OP_LOAD].samples)
		return lead;
	for (enum mt_op op = MT_OP_STORE; op < MT_OP_NONE; op++)
		if (breakdown->ops[op].samples > breakdown->ops[lead].samples)
			lead = op;
	return lead;
}

bool mt_ranking__counts(const struct mt_ranking *ranking, const struct mt_row *row)
{
	return ranking->by_time ? mt_row__is_access(row) :
				  mt_row__number(row, MT_DIM_OP) == ranking->lead_op;
}

double mt_ranking__row_cost(const struct mt_ranking *ranking, const struct mt_row *row)
{
	if (!mt_ranking__counts(ranking, row))
		return 0;
	return ranking->by_wait ? fmax(mt_cell__wait(&row->cell), 0) : (double)row->cell.events;
}

double mt_ranking__cost(const struct mt_ranking *ranking, const GPtrArray *rows)
{
	double cost = 0;

	mt_for_each(struct mt_row, row, rows)
		cost += mt_ranking__row_cost(ranking, row);
	return cost;
}

double mt_ranking__events(const struct mt_ranking *ranking, const GPtrArray *rows)
{
	double events = 0;

	mt_for_each(struct mt_row, row, rows)
		events += mt_ranking__counts(ranking, row) ? row->cell.events : 0;
	return events;
}

const GPtrArray *mt_ranking__members(const struct mt_ranking *ranking, const struct mt_row *like)
{
	static const GPtrArray none;

	return g_hash_table_lookup(ranking->members, like) ?:
		       g_hash_table_lookup(ranking->members, mt_tally__find(ranking->groups, like)) ?:
		       &none;
}

static bool is_all_other(const struct mt_row *group)
{
	mt_for_each_dim(dim, group->dims)
		if (mt_row__number(group, dim) != MT_OTHER)
			return false;
	return group->dims;
}

struct scoring {
	const struct mt_ranking *ranking;
	double (*score)(const GPtrArray *rows, const void *context);
	const void *context;
};

static double score_group(const struct mt_row *group, const void *context)
{
	const struct scoring *scoring = context;
	const GPtrArray *rows = mt_ranking__members(scoring->ranking, group);

	if (is_all_other(group))
		return -INFINITY;
	return scoring->score ? scoring->score(rows, scoring->context) :
				mt_ranking__cost(scoring->ranking, rows);
}

/* Rebuilds the groups in their order, with all from @top on as one. */
static void keep_top(struct mt_ranking *ranking, unsigned int top)
{
	struct mt_tally *kept = mt_tally__new(&ranking->groups->spec);
	GHashTable *members =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	union mt_label labels[MT_NR_DIMS];

	mt_for_each_row(group, ranking->groups) {
		struct mt_row *last;

		mt_row__labels(group, labels);
		if (kept->rows->len >= top)
			mt_for_each_dim(dim, group->dims)
				labels[dim].number = MT_OTHER;
		mt_cell__add(mt_tally__cell(kept, labels), &group->cell);
		last = kept->rows->pdata[kept->rows->len - 1];
		if (!g_hash_table_contains(members, last))
			g_hash_table_insert(members, last, g_ptr_array_new());
		g_ptr_array_extend(g_hash_table_lookup(members, last),
				   (GPtrArray *)mt_ranking__members(ranking, group), NULL, NULL);
	}
	mt_tally__free(ranking->groups);
	g_hash_table_unref(ranking->members);
	ranking->groups = kept;
	ranking->members = members;
}

struct mt_ranking *mt_ranking__new_by(const struct mt_profile *profile, const GPtrArray *rows,
				      __u64 dims, unsigned int top,
				      double (*score)(const GPtrArray *rows, const void *context),
				      const void *context)
{
	struct mt_ranking *ranking = g_new0(struct mt_ranking, 1);

	mt_breakdown__of(&ranking->whole, rows);
	ranking->lead_op = mt_breakdown__lead_op(&ranking->whole);
	ranking->by_time = profile->info.unit == MT_UNIT_NS;
	ranking->by_wait = !ranking->by_time && ranking->whole.ops[ranking->lead_op].wait > 0;
	ranking->cost = mt_ranking__cost(ranking, rows);
	ranking->groups = mt_rows__group(rows, dims);
	ranking->members = mt_rows__members(rows, ranking->groups);
	mt_tally__sort(ranking->groups, score_group, &(struct scoring){ ranking, score, context });
	if (top && ranking->groups->rows->len > top)
		keep_top(ranking, top);
	return ranking;
}

struct mt_ranking *mt_ranking__new(const struct mt_profile *profile, const GPtrArray *rows,
				   __u64 dims, unsigned int top)
{
	return mt_ranking__new_by(profile, rows, dims, top, NULL, NULL);
}

void mt_ranking__free(struct mt_ranking *ranking)
{
	if (!ranking)
		return;
	g_hash_table_unref(ranking->members);
	mt_tally__free(ranking->groups);
	g_free(ranking);
}

void mt_group__clear(struct mt_group *group)
{
	mt_cell__clear(&group->lead);
}

bool mt_ranking__next(const struct mt_ranking *ranking, struct mt_group *group,
		      struct mt_table *table)
{
	static const struct mt_row blank;
	const GPtrArray *keys = ranking->groups->rows;

	mt_group__clear(group);
	if (group->place > keys->len)
		mt_table__drop_rows(table);
	if (group->place >= keys->len && (group->place || !table || mt_table__rows(table)))
		return false;
	if (table)
		mt_table__add_row(table);
	group->key = group->place++ < keys->len ? keys->pdata[group->place - 1] : &blank;
	group->rows = mt_ranking__members(ranking, group->key);
	group->share = mt_share(mt_ranking__cost(ranking, group->rows), ranking->cost);
	mt_breakdown__of(&group->sums, group->rows);
	mt_for_each(struct mt_row, row, group->rows)
		if (mt_row__number(row, MT_DIM_OP) == ranking->lead_op)
			mt_cell__add(&group->lead, &row->cell);
	return true;
}
