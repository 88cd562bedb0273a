// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "view/rank.h"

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
	double wait = cell->latency ? mt_cell__wait(cell) : 0;

	if (level >= MT_NR_LEVELS)
		level = MT_LEVEL_UNKNOWN;
	sums->samples += cell->samples;
	sums->events += cell->events;
	sums->latency_samples += cell->latency_samples;
	sums->wait += wait;
	sums->level_events[level] += cell->events;
	sums->level_wait[level] += wait;
	if (snoop < MT_SNOOP_UNKNOWN)
		sums->snoop_samples += cell->samples;
	if (snoop == MT_SNOOP_HITM) {
		sums->hitm_samples += cell->samples;
		sums->hitm_events += cell->events;
		sums->hitm_wait += wait;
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

struct mt_cell mt_cell__of_op(const GPtrArray *rows, enum mt_op op)
{
	struct mt_cell cell = {};

	mt_for_each(struct mt_row, row, rows)
		if (mt_row__number(row, MT_DIM_OP) == op)
			mt_cell__add(&cell, &row->cell);
	return cell;
}

void mt_op_sums__mix(const struct mt_op_sums *sums, struct mt_table *table)
{
	struct mt_segment parts[MT_NR_LEVELS];
	unsigned int count = 0;

	for (int level = 0; level < MT_LEVEL_NONE; level++)
		if (sums->level_events[level])
			parts[count++] = (struct mt_segment){ mt_level_names[level],
							      mt_share(sums->level_events[level],
								       sums->events) };
	mt_table__parts(table, parts,
			sums->level_events[MT_LEVEL_UNKNOWN] == sums->events ? 0 : count);
}

double mt_ranking__cost(const struct mt_ranking *ranking, const struct mt_breakdown *breakdown)
{
	const struct mt_op_sums *lead = &breakdown->ops[ranking->lead_op];

	if (ranking->source == MT_SOURCE_TIMER)
		return breakdown->ops[MT_OP_LOAD].events + breakdown->ops[MT_OP_STORE].events;
	return ranking->whole.ops[ranking->lead_op].wait > 0 ? lead->wait : (double)lead->events;
}

const GPtrArray *mt_ranking__members(const struct mt_ranking *ranking, const struct mt_row *group)
{
	return g_hash_table_lookup(ranking->members, group);
}

static bool is_all_other(const struct mt_row *group)
{
	mt_for_each_dim(dim, group->dims)
		if (mt_row__number(group, dim) != MT_OTHER)
			return false;
	return group->dims;
}

static double score(const struct mt_row *group, const void *context)
{
	struct mt_breakdown breakdown;

	if (is_all_other(group))
		return -INFINITY;
	mt_breakdown__of(&breakdown, mt_ranking__members(context, group));
	return mt_ranking__cost(context, &breakdown);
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

struct mt_ranking *mt_ranking__new(const struct mt_tally *tally, __u64 dims, enum mt_source source,
				   unsigned int top)
{
	struct mt_ranking *ranking = g_new0(struct mt_ranking, 1);

	ranking->source = source;
	mt_breakdown__of(&ranking->whole, tally->rows);
	ranking->lead_op = mt_breakdown__lead_op(&ranking->whole);
	ranking->groups = mt_tally__group(tally, dims);
	ranking->members = mt_tally__members(tally, ranking->groups);
	mt_tally__sort(ranking->groups, score, ranking);
	if (top && ranking->groups->rows->len > top)
		keep_top(ranking, top);
	return ranking;
}

void mt_ranking__free(struct mt_ranking *ranking)
{
	if (!ranking)
		return;
	g_hash_table_unref(ranking->members);
	mt_tally__free(ranking->groups);
	g_free(ranking);
}

void mt_put_levels(struct mt_table *table, const char *heading, const struct mt_op_sums *sums)
{
	struct mt_segment levels[MT_NR_LEVELS];
	unsigned int count = 0;

	for (int level = 0; level < MT_LEVEL_NONE; level++)
		if (sums->level_events[level])
			levels[count++] = (struct mt_segment){ mt_level_names[level],
							       mt_share(sums->level_events[level],
									sums->events) };
	mt_put_segments(table, "levels", heading, MT_TYPE_MIX, levels,
			sums->level_events[MT_LEVEL_UNKNOWN] == sums->events ? 0 : count);
}
