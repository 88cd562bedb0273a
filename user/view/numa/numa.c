// SPDX-License-Identifier: GPL-2.0
/* numa: which node's CPUs use which node's memory. */
#include <math.h>
#include "profile/region.h"
#include "view/causes/causes.h"
#include "view/numa/numa.h"
#include "view/summary.h"

#define TOP_MAPPINGS 10

static const char *const distance_names[MT_NR_DISTANCES] = { "local", "remote", "tier" };

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_array_append_vals(wanted->tallies, mt_numa_tallies, G_N_ELEMENTS(mt_numa_tallies));
	mt_causes__needs(&mt_view_numa, request, wanted);
}

/* The label that all the rows have, if they agree. */
static const char *agreed(const GPtrArray *rows, enum mt_dim dim)
{
	return mt_rows__agree(rows, dim) ? mt_rows__text(rows, dim) : NULL;
}

static void put_distances(const struct mt_numa *numa, struct mt_table *table, const GPtrArray *rows,
			  const struct mt_traffic *all)
{
	struct mt_traffic own = mt_numa__add_up(numa, rows);
	double whole = own.placed ? own.all : 0;

	mt_put_share(table, "local_share", "local", mt_share(own.events[MT_LOCAL], whole));
	mt_put_share(table, "remote_share", "remote", mt_share(own.events[MT_REMOTE], whole));
	mt_put_share(table, "tier_share", all->events[MT_TIER] ? "tiers" : NULL,
		     mt_share(own.events[MT_TIER], whole));
	mt_put_share(table, "unknown_share", all->events[MT_UNPLACED] ? "not known" : NULL,
		     mt_share(own.events[MT_UNPLACED], own.all));
	mt_put_count(table, "samples", "samples", own.samples);
}

static void add_owners(const struct mt_numa *numa, const struct mt_request *request)
{
	struct mt_table *table = mt_report__table(
		numa->report, "containers",
		mt_report__printf(numa->report, "%s by NUMA node: shares of %s",
				  mt_summary__owners(numa->report->profile), numa->subject));
	g_autoptr(MtRanking) owners =
		mt_numa__rank(numa, numa->traffic, MT_DIM(OWNER), request->top);
	struct mt_traffic all = mt_numa__add_up(numa, numa->traffic);

	mt_for_each_group(owner, owners, table) {
		mt_put_owner(table, mt_row__text(owner.key, MT_DIM_OWNER));
		mt_put_text(table, "cpuset_cpus", "cpuset.cpus",
			    agreed(owner.rows, MT_DIM_CPUSET_CPUS));
		mt_put_text(table, "cpuset_mems", "cpuset.mems",
			    agreed(owner.rows, MT_DIM_CPUSET_MEMS));
		put_distances(numa, table, owner.rows, &all);
		if (numa->nr_columns && request->for_people)
			mt_numa__matrix(numa, mt_put_table(table, NULL, ""), owner.rows);
	}
}

static const char *name_mapping(struct mt_report *report, const struct mt_row *row)
{
	const char *name = mt_region__short_name(mt_row__text(row, MT_DIM_MAPPING));
	union mt_label start = mt_row__label(row, MT_DIM_MAPPING_START);

	return name && mt_label__known(start) ?
		       mt_report__printf(report, "%s %#llx", name, start.number) :
		       name;
}

static void add_mappings(const struct mt_numa *numa, const struct mt_tally *tally, unsigned int top)
{
	g_autoptr(GPtrArray) traffic = mt_rows__where(tally->rows, mt_numa__is_traffic, numa);
	g_autoptr(MtRanking) mappings = mt_numa__rank(numa, traffic, MT_DIMS_NUMA_MAPPING, 0);
	struct mt_table *table = mt_report__table(
		numa->report, "mappings", "Mappings with the most traffic that is not local");
	struct mt_traffic all = mt_numa__add_up(numa, traffic);

	mt_for_each_group(mapping, mappings, NULL) {
		struct mt_traffic own = mt_numa__add_up(numa, mapping.rows);
		double far = own.events[MT_REMOTE] + own.events[MT_TIER];

		if (!far || (top && mapping.place > top))
			break;
		mt_table__add_row(table);
		mt_put_owner(table, mt_row__text(mapping.key, MT_DIM_OWNER));
		mt_put_label(table, "pid", mapping.key, MT_DIM_PID);
		mt_put_label(table,
			     mt_profile__has(numa->report->profile, MT_HAS_CGROUP) ? "command" :
										     NULL,
			     mapping.key, MT_DIM_COMM);
		mt_put_text(table, "region", NULL, mt_row__text(mapping.key, MT_DIM_MAPPING));
		if (mt_row__number(mapping.key, MT_DIM_MAPPING_START) == MT_OTHER)
			mt_put_text_as(table, "start", NULL, MT_TYPE_ADDRESS, "(other)");
		else
			mt_put_address(table, "start", NULL,
				       mt_row__number(mapping.key, MT_DIM_MAPPING_START));
		mt_put_text(table, NULL, "mapping", name_mapping(numa->report, mapping.key));
		mt_put_share(table, "share", "of all such",
			     mt_share(far, all.events[MT_REMOTE] + all.events[MT_TIER]));
		put_distances(numa, table, mapping.rows, &all);
	}
}

static void add_verdict(const struct mt_numa *numa)
{
	struct mt_traffic all = mt_numa__add_up(numa, numa->traffic);
	struct mt_report *report = numa->report;

	if (!all.samples)
		mt_report__finding(
			report, "%s",
			numa->tells_levels ?
				"No sampled access went past the caches of its own node." :
				"No sample was at a memory access.");
	else if (!all.placed)
		mt_report__finding(report, "No sample tells which node's memory it used.");
	else if (!report->causes->len)
		mt_report__finding(
			report,
			"Where its node is known, the memory is local for %.0f%% of the %s.",
			floor(100 * all.events[MT_LOCAL] / all.placed), numa->subject);
}

static void explain_gaps(const struct mt_numa *numa)
{
	struct mt_report *report = numa->report;
	__u64 nodeless = 0;

	mt_for_each(struct mt_row, row, numa->traffic)
		if (!mt_label__known(mt_row__label(row, MT_DIM_MEMORY_NODE)))
			nodeless += row->cell.samples;
	if (nodeless)
		mt_report__note(
			report,
			"The memory's node is not known for %s samples%s. It takes a physical "
			"address (perf mem record --phys-data), or a process that is still there.",
			mt_report__count(report, nodeless),
			numa->tells_levels ? ", so their level tells local from remote" : "");
	if (numa->traffic->len &&
	    mt_table__column_is_empty(mt_report__find(report, "containers"), 1))
		mt_report__note(report, "Cpusets are left out: they are read while sampling, from "
					"the cpuset controller.");
	if (numa->traffic->len && numa->all->by_time)
		mt_report__note(report,
				"The timer cannot tell cache hits apart, so this shows where "
				"the data lives, not how much of it crossed a link.");
}

static void add_rows(const struct mt_numa *numa, const struct mt_tally *tally, unsigned int top)
{
	static const enum mt_dim keys[] = { MT_DIM_CGROUP, MT_DIM_CONTAINER,   MT_DIM_OWNER,
					    MT_DIM_NODE,   MT_DIM_MEMORY_NODE, MT_DIM_OP,
					    MT_DIM_LEVEL };
	struct mt_table *table = mt_report__table(numa->report, "rows", NULL);
	g_autoptr(MtRanking) ranking = NULL;
	__u64 dims = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		dims |= MT_DIM_BIT(keys[i]);
	ranking = mt_ranking__new(numa->report->profile, tally->rows, dims, top);
	mt_for_each_group(group, ranking, table) {
		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
			mt_put_label(table, NULL, group.key, keys[i]);
		mt_put_text(table, "distance", NULL,
			    distance_names[mt_numa__distance(numa, group.key)]);
		mt_put_counts(table, &group.key->cell, true);
		mt_put_latency(table, &group.key->cell);
	}
}

static void add_nodes(const struct mt_numa *numa)
{
	struct mt_table *table = mt_report__table(numa->report, "nodes", NULL);

	for (unsigned int i = 0; i < mt_host__nr_nodes(numa->report->profile); i++) {
		struct mt_node node = mt_host__node(numa->report->profile, i);

		mt_table__add_row(table);
		mt_put_id(table, "node", NULL, node.number);
		mt_put_text(table, "cpus", NULL, node.cpus);
		mt_put_bytes(table, "bytes", NULL, node.bytes);
		mt_put_flag(table, "is_tier", NULL, mt_numa__is_tier(numa, node.number));
	}
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	const struct mt_tally *tallies[G_N_ELEMENTS(mt_numa_tallies)];
	int err = mt_view__find_tallies(report, mt_numa_tallies, G_N_ELEMENTS(tallies), tallies);
	struct mt_numa numa;

	if (err)
		return err;
	numa = mt_numa__of(report, tallies[0]);
	add_nodes(&numa);
	if (g_hash_table_size(numa.nodes) == 1) {
		mt_report__finding(report,
				   "This machine has one NUMA node, so no memory is remote.");
	} else {
		mt_numa__choose_columns(&numa);
		add_owners(&numa, request);
		add_mappings(&numa, tallies[1],
			     request->for_people ? MIN(request->top, TOP_MAPPINGS) : request->top);
		add_verdict(&numa);
		explain_gaps(&numa);
	}
	add_rows(&numa, tallies[0], request->top);
	mt_measures__note_folding(report, tallies[0], MT_DIM(OWNER));
	mt_numa__clear(&numa);
	return 0;
}

const struct mt_view mt_view_numa = {
	.name = "numa",
	.question = "Which node's CPUs use which node's memory?",
	.needs_addresses = true,
	.needs = needs,
	.build = build,
};
