// SPDX-License-Identifier: GPL-2.0
/* Which samples may have reached memory, and how far they went. */
#include "view/numa/numa.h"

const char *mt_numa__cpus_of(const struct numa *numa, __u64 node)
{
	return json_string_value(
		json_object_get(g_hash_table_lookup(numa->nodes, GSIZE_TO_POINTER(node)), "cpus"));
}

bool mt_numa__is_tier(const struct numa *numa, __u64 node)
{
	return !g_strcmp0(mt_numa__cpus_of(numa, node), "");
}

enum distance mt_numa__distance(const struct numa *numa, const struct mt_row *row)
{
	union mt_label cpu = mt_row__label(row, MT_DIM_NODE);
	union mt_label memory = mt_row__label(row, MT_DIM_MEMORY_NODE);

	if (mt_numa__is_tier(numa, memory.number))
		return TIER;
	if (mt_label__known(cpu) && mt_label__known(memory))
		return cpu.number == memory.number ? LOCAL : REMOTE;
	switch (mt_row__number(row, MT_DIM_LEVEL)) {
	case MT_LEVEL_DRAM:
		return LOCAL;
	case MT_LEVEL_REMOTE_CACHE:
	case MT_LEVEL_REMOTE_DRAM:
		return REMOTE;
	case MT_LEVEL_PMEM ... MT_LEVEL_REMOTE_CXL:
		return TIER;
	default:
		return UNPLACED;
	}
}

/* A hit in a cache of the CPU's own node costs the same wherever the memory is. */
static bool is_traffic(const struct numa *numa, const struct mt_row *row)
{
	__u64 level = mt_row__number(row, MT_DIM_LEVEL), op = mt_row__number(row, MT_DIM_OP);

	if (op == MT_OP_NONE ||
	    (op != numa->lead_op && numa->report->profile->source != MT_SOURCE_TIMER))
		return false;
	return level == MT_LEVEL_MSC ||
	       (level >= MT_LEVEL_REMOTE_CACHE && level <= MT_LEVEL_REMOTE_CXL) ||
	       (level >= MT_LEVEL_L1_MISS && level <= MT_LEVEL_UNKNOWN);
}

bool mt_numa__tells_levels(const struct numa *numa)
{
	mt_for_each_row(row, numa->gathered[MATRIX])
		if (mt_row__number(row, MT_DIM_OP) == numa->lead_op &&
		    mt_row__number(row, MT_DIM_LEVEL) < MT_LEVEL_UNKNOWN)
			return true;
	return false;
}

struct mt_tally *mt_numa__select_traffic(const struct numa *numa, int which)
{
	struct mt_tally *traffic =
		mt_tally__new(&(struct mt_tally_spec){ .dims = numa->gathered[which]->spec.dims });
	bool has_levels = mt_numa__tells_levels(numa);
	union mt_label labels[MT_NR_DIMS];

	mt_for_each_row(row, numa->gathered[which]) {
		mt_row__labels(row, labels);
		if (is_traffic(numa, row) &&
		    !(has_levels && labels[MT_DIM_LEVEL].number == MT_LEVEL_UNKNOWN))
			mt_cell__add(mt_tally__cell(traffic, labels), &row->cell);
	}
	return traffic;
}

struct traffic mt_numa__add_up(const struct numa *numa, const GPtrArray *rows)
{
	struct traffic traffic = {};

	mt_for_each(struct mt_row, row, rows) {
		enum distance distance = mt_numa__distance(numa, row);

		traffic.events[distance] += row->cell.events;
		traffic.placed += distance == UNPLACED ? 0 : row->cell.events;
		traffic.all += row->cell.events;
		traffic.samples += row->cell.samples;
	}
	return traffic;
}

const GPtrArray *mt_numa_groups__members(const struct groups *groups, const struct mt_row *group)
{
	return g_hash_table_lookup(groups->members, group);
}

double mt_numa_groups__far_events(const struct mt_row *group, const void *context)
{
	const struct groups *groups = context;
	struct traffic traffic =
		mt_numa__add_up(groups->numa, mt_numa_groups__members(groups, group));

	return traffic.events[REMOTE] + traffic.events[TIER];
}

struct groups mt_numa__group(const struct numa *numa, const GPtrArray *rows, __u64 dims)
{
	struct groups groups = { numa, mt_rows__group(rows, dims) };

	groups.members = mt_rows__members(rows, groups.tally);
	mt_tally__sort(groups.tally, mt_numa_groups__far_events, &groups);
	return groups;
}

void mt_numa_groups__clear(struct groups *groups)
{
	mt_tally__free(groups->tally);
	g_hash_table_unref(groups->members);
}

GPtrArray *mt_numa_groups__rows_from(const struct groups *groups, unsigned int first)
{
	GPtrArray *rows = g_ptr_array_new();

	for (unsigned int i = first; i < groups->tally->rows->len; i++)
		g_ptr_array_extend(
			rows,
			(GPtrArray *)mt_numa_groups__members(groups, groups->tally->rows->pdata[i]),
			NULL, NULL);
	return rows;
}
