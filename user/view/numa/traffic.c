// SPDX-License-Identifier: GPL-2.0
#include "view/numa/numa.h"

#define OF_TRAFFIC (MT_DIM(NODE) | MT_DIM(MEMORY_NODE) | MT_DIM(OP) | MT_DIM(LEVEL))
#define OF_CPUSET  (MT_DIM(CPUSET_CPUS) | MT_DIM(CPUSET_MEMS))

const struct mt_tally_spec mt_numa_tallies[] = {
	{ .name = "numa",
	  .dims = MT_DIMS_CGROUP | OF_CPUSET | OF_TRAFFIC,
	  .kept = OF_TRAFFIC,
	  .max_rows = 40000 },
	{ .name = "numa-mappings",
	  .dims = MT_DIMS_NUMA_MAPPING | OF_TRAFFIC,
	  .kept = MT_DIM(OWNER) | OF_TRAFFIC,
	  .max_rows = 20000 },
};

const char *mt_numa__cpus_of(const struct mt_numa *numa, __u64 node)
{
	size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(numa->nodes, GSIZE_TO_POINTER(node)));

	return place ? mt_host__node(numa->report->profile, place - 1).cpus : NULL;
}

bool mt_numa__is_tier(const struct mt_numa *numa, __u64 node)
{
	return !g_strcmp0(mt_numa__cpus_of(numa, node), "");
}

enum mt_distance mt_numa__distance(const struct mt_numa *numa, const struct mt_row *row)
{
	union mt_label cpu = mt_row__label(row, MT_DIM_NODE);
	union mt_label memory = mt_row__label(row, MT_DIM_MEMORY_NODE);

	if (mt_numa__is_tier(numa, memory.number))
		return MT_TIER;
	if (mt_label__known(cpu) && mt_label__known(memory))
		return cpu.number == memory.number ? MT_LOCAL : MT_REMOTE;
	switch (mt_row__number(row, MT_DIM_LEVEL)) {
	case MT_LEVEL_DRAM:
		return MT_LOCAL;
	case MT_LEVEL_REMOTE_CACHE:
	case MT_LEVEL_REMOTE_DRAM:
	case MT_LEVEL_REMOTE:
		return MT_REMOTE;
	case MT_LEVEL_PMEM ... MT_LEVEL_REMOTE_CXL:
		return MT_TIER;
	default:
		return MT_UNPLACED;
	}
}

/* A hit in a cache of the CPU's own node costs the same wherever the memory is. */
bool mt_numa__is_traffic(const struct mt_row *row, const void *context)
{
	const struct mt_numa *numa = context;
	__u64 level = mt_row__number(row, MT_DIM_LEVEL);

	if (!mt_ranking__counts(numa->all, row))
		return false;
	return level == MT_LEVEL_UNKNOWN ?
		       !numa->tells_levels :
		       level == MT_LEVEL_MSC ||
			       (level >= MT_LEVEL_REMOTE_CACHE && level <= MT_LEVEL_REMOTE_CXL) ||
			       (level >= MT_LEVEL_L1_MISS && level <= MT_LEVEL_L3_MISS);
}

struct mt_numa mt_numa__of(struct mt_report *report, const struct mt_tally *by_owner)
{
	struct mt_numa numa = { report, g_hash_table_new(NULL, NULL),
				mt_ranking__new(report->profile, by_owner->rows, 0, 0) };

	for (size_t i = 0; i < mt_host__nr_nodes(report->profile); i++)
		g_hash_table_insert(numa.nodes,
				    GUINT_TO_POINTER(mt_host__node(report->profile, i).number),
				    GSIZE_TO_POINTER(i + 1));
	mt_for_each_row(row, by_owner)
		numa.tells_levels |= mt_ranking__counts(numa.all, row) &&
				     mt_row__number(row, MT_DIM_LEVEL) < MT_LEVEL_UNKNOWN;
	numa.subject = !numa.tells_levels	       ? mt_measures__counted(report, numa.all) :
		       numa.all->lead_op == MT_OP_LOAD ? "loads past the node's caches" :
							 "accesses past the node's caches";
	numa.traffic = mt_rows__where(by_owner->rows, mt_numa__is_traffic, &numa);
	return numa;
}

void mt_numa__clear(struct mt_numa *numa)
{
	g_hash_table_unref(numa->nodes);
	mt_ranking__free(numa->all);
	g_ptr_array_unref(numa->traffic);
}

struct mt_traffic mt_numa__add_up(const struct mt_numa *numa, const GPtrArray *rows)
{
	struct mt_traffic traffic = {};

	mt_for_each(struct mt_row, row, rows) {
		enum mt_distance distance = mt_numa__distance(numa, row);

		traffic.events[distance] += row->cell.events;
		traffic.placed += distance == MT_UNPLACED ? 0 : row->cell.events;
		traffic.all += row->cell.events;
		traffic.samples += row->cell.samples;
	}
	return traffic;
}

static double far_events(const GPtrArray *rows, const void *numa)
{
	struct mt_traffic traffic = mt_numa__add_up(numa, rows);

	return traffic.events[MT_REMOTE] + traffic.events[MT_TIER];
}

struct mt_ranking *mt_numa__rank(const struct mt_numa *numa, const GPtrArray *rows, __u64 dims,
				 unsigned int top)
{
	return mt_ranking__new_by(numa->report->profile, rows, dims, top, far_events, numa);
}
