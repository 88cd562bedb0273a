// SPDX-License-Identifier: GPL-2.0
/* remote-node: memory is on another NUMA node, or in a slower tier. */
#include "view/causes/causes.h"
#include "view/numa/numa.h"

/* Any program has some traffic that is not local. */
#define LEAST_FAR_SHARE 0.2

static const char *fix_for(const struct mt_numa *numa, const GPtrArray *rows)
{
	g_autoptr(MtRanking) cells =
		mt_numa__rank(numa, rows, MT_DIM(NODE) | MT_DIM(MEMORY_NODE), 0);
	g_autoptr(MtTally) cpus = mt_tally__group(cells->groups, MT_DIM(NODE));
	const struct mt_row *worst = cells->groups->rows->pdata[0];
	__u64 cpu = mt_row__number(worst, MT_DIM_NODE),
	      memory = mt_row__number(worst, MT_DIM_MEMORY_NODE);

	if (cpu >= MT_OTHER || memory >= MT_OTHER)
		return "Keep its CPUs and its memory on one node.";
	if (mt_numa__is_tier(numa, memory))
		return mt_report__printf(numa->report,
					 "Move its hot data off node %llu, which has no CPUs; "
					 "The heat view tells how much faster memory that takes.",
					 memory);
	if (mt_tally__find(cpus, worst)->cell.events <
	    (1 - LEAST_FAR_SHARE) * mt_rows__sum(rows).events)
		return "It runs on several nodes: confine it to one, or let each thread first "
		       "touch the memory that it uses.";
	return mt_report__printf(numa->report,
				 "It runs on node %llu with memory on node %llu: set its "
				 "cpuset.mems to %llu, or its cpuset.cpus to %s.",
				 cpu, memory, cpu, mt_numa__cpus_of(numa, memory) ?: "that node's");
}

static bool is_far(const struct mt_row *row, const void *numa)
{
	return mt_numa__distance(numa, row) == MT_REMOTE || mt_numa__distance(numa, row) == MT_TIER;
}

static void check(struct mt_diagnosis *diagnosis, const struct mt_tally **tallies)
{
	g_auto(MtNuma) numa = mt_numa__of(diagnosis->report, tallies[0]);
	g_autoptr(MtRanking) owners = mt_numa__rank(&numa, numa.traffic, MT_DIM(OWNER), 0);

	mt_for_each_group(owner, owners, NULL) {
		g_autoptr(GPtrArray) far = mt_rows__where(owner.rows, is_far, &numa);
		double share = mt_share(mt_rows__sum(far).events, owner.key->cell.events);

		if (share >= LEAST_FAR_SHARE && g_hash_table_size(numa.nodes) != 1)
			mt_diagnosis__add(
				diagnosis,
				(struct mt_cause){
					.cause = "remote-node",
					.cost = mt_diagnosis__cost(diagnosis, far),
					.evidence = mt_report__printf(
						numa.report,
						"The memory is not local for %.0f%% of its %s.",
						100 * share, numa.subject),
					.fix = fix_for(&numa, owner.rows),
				},
				far);
	}
}

const struct mt_rule mt_rule_remote_node = { "numa", MT_TALLIES(&mt_numa_tallies[0]), check };
