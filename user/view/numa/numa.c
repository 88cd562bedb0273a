// SPDX-License-Identifier: GPL-2.0
/* numa: which node's CPUs use which node's memory. */
#include <math.h>
#include "profile/region.h"
#include "view/measures.h"
#include "view/numa/numa.h"
#include "view/summary.h"

#define TOP_MAPPINGS 10
#define MOST_ADVICE  3
/* Advice takes this share of an owner's traffic, and this many samples of it. */
#define WORTH_ADVICE	   0.2
#define SAMPLES_FOR_ADVICE 20

#define OF_TRAFFIC (MT_DIM(NODE) | MT_DIM(MEMORY_NODE) | MT_DIM(OP) | MT_DIM(LEVEL))
#define OF_CPUSET  (MT_DIM(CPUSET_CPUS) | MT_DIM(CPUSET_MEMS))
#define OF_MAPPING \
	(MT_DIM(OWNER) | MT_DIM(PID) | MT_DIM(COMM) | MT_DIM(MAPPING) | MT_DIM(MAPPING_START))

static const struct mt_tally_spec specs[NR_TALLIES] = {
	[MATRIX] = { .name = "numa",
		     .dims = MT_DIMS_CGROUP | OF_CPUSET | OF_TRAFFIC,
		     .kept = OF_TRAFFIC,
		     .max_rows = 40000 },
	[MAPPINGS] = { .name = "numa-mappings",
		       .dims = OF_MAPPING | OF_TRAFFIC,
		       .kept = MT_DIM(OWNER) | OF_TRAFFIC,
		       .max_rows = 20000 },
};

static const char *const distance_names[NR_DISTANCES] = { "local", "remote", "tier" };

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_array_append_vals(wanted->tallies, specs, NR_TALLIES);
}

/* The label that all the rows have, if they agree. */
static const char *agreed(const GPtrArray *rows, enum mt_dim dim)
{
	mt_for_each(struct mt_row, row, rows)
		if (mt_row__number(row, dim) != mt_row__number(rows->pdata[0], dim))
			return NULL;
	return rows->len ? mt_row__text(rows->pdata[0], dim) : NULL;
}

static void add_distance_columns(const struct numa *numa, struct mt_table *table)
{
	struct traffic all = mt_numa__add_up(numa, numa->traffic->rows);

	mt_table__column(table, "local_share", "local", MT_TYPE_SHARE);
	mt_table__column(table, "remote_share", "remote", MT_TYPE_SHARE);
	mt_table__column(table, "tier_share", all.events[TIER] ? "tiers" : NULL, MT_TYPE_SHARE);
	mt_table__column(table, "unknown_share", all.events[UNPLACED] ? "not known" : NULL,
			 MT_TYPE_SHARE);
	mt_table__column(table, "samples", "samples", MT_TYPE_COUNT);
}

static void add_distances(struct mt_table *table, const struct traffic *traffic)
{
	for (int distance = 0; distance < NR_DISTANCES; distance++)
		mt_table__real(table, traffic->placed || distance == UNPLACED ?
					      mt_share(traffic->events[distance], traffic->all) :
					      NAN);
	mt_table__number(table, traffic->samples);
}

static void add_owner(const struct numa *numa, struct mt_table *table, const char *name,
		      const GPtrArray *rows)
{
	struct traffic traffic = mt_numa__add_up(numa, rows);

	mt_table__text(table, name);
	mt_table__text(table, agreed(rows, MT_DIM_CPUSET_CPUS));
	mt_table__text(table, agreed(rows, MT_DIM_CPUSET_MEMS));
	add_distances(table, &traffic);
	if (numa->nr_columns && numa->request->for_people)
		mt_numa__matrix(numa, mt_table__details(table), rows);
	else
		mt_table__unknown(table);
}

static void add_owners(const struct numa *numa, const struct groups *owners)
{
	const char *title =
		mt_report__printf(numa->report, "%s by NUMA node: shares of %s",
				  mt_summary__owners(numa->report->profile), numa->subject);
	struct mt_table *table = mt_report__table(numa->report, "containers", title);
	unsigned int shown = MIN(numa->request->top ?: G_MAXUINT, owners->tally->rows->len);
	g_autoptr(GPtrArray) rest = mt_numa_groups__rows_from(owners, shown);

	mt_summary__owner_column(table);
	mt_table__column(table, "cpuset_cpus", "cpuset.cpus", MT_TYPE_TEXT);
	mt_table__column(table, "cpuset_mems", "cpuset.mems", MT_TYPE_TEXT);
	add_distance_columns(numa, table);
	mt_table__column(table, NULL, "", MT_TYPE_TABLE);
	for (unsigned int i = 0; i < shown; i++) {
		const struct mt_row *owner = owners->tally->rows->pdata[i];

		add_owner(numa, table, mt_row__text(owner, MT_DIM_OWNER),
			  mt_numa_groups__members(owners, owner));
	}
	if (rest->len)
		add_owner(numa, table, "(other)", rest);
}

static const char *name_mapping(struct mt_report *report, const struct mt_row *row)
{
	const char *name = mt_region__short_name(mt_row__text(row, MT_DIM_MAPPING));
	union mt_label start = mt_row__label(row, MT_DIM_MAPPING_START);

	return name && mt_label__known(start) ?
		       mt_report__printf(report, "%s %#llx", name, start.number) :
		       name;
}

static void add_mappings(const struct numa *numa)
{
	static const enum mt_dim keys[] = { MT_DIM_OWNER, MT_DIM_PID, MT_DIM_COMM, MT_DIM_MAPPING,
					    MT_DIM_MAPPING_START };
	g_autoptr(MtTally) traffic = mt_numa__select_traffic(numa, MAPPINGS);
	g_auto(Groups) mappings = mt_numa__group(numa, traffic->rows, OF_MAPPING);
	struct mt_table *table = mt_report__table(
		numa->report, "mappings", "Mappings with the most traffic that is not local");
	unsigned int top = numa->request->for_people ? MIN(numa->request->top, TOP_MAPPINGS) :
						       numa->request->top;
	struct traffic all = mt_numa__add_up(numa, traffic->rows);

	mt_summary__owner_column(table);
	mt_table__dim_column(table, MT_DIM_PID, "pid");
	mt_table__dim_column(table, MT_DIM_COMM,
			     mt_profile__has_cgroups(numa->report->profile) ? "command" : NULL);
	mt_table__column(table, "region", NULL, MT_TYPE_TEXT);
	mt_table__column(table, "start", NULL, MT_TYPE_ADDRESS);
	mt_table__column(table, NULL, "mapping", MT_TYPE_TEXT);
	mt_table__column(table, "share", "of all such", MT_TYPE_SHARE);
	add_distance_columns(numa, table);
	mt_for_each_row(mapping, mappings.tally) {
		struct traffic own =
			mt_numa__add_up(numa, mt_numa_groups__members(&mappings, mapping));
		double far = mt_numa_groups__far_events(mapping, &mappings);

		if (!far || (top && mt_table__rows(table) == top))
			break;
		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
			mt_table__label(table, mapping, keys[i]);
		mt_table__text(table, name_mapping(numa->report, mapping));
		mt_table__real(table, mt_share(far, all.events[REMOTE] + all.events[TIER]));
		add_distances(table, &own);
	}
}

static const char *remedy(const struct numa *numa, const GPtrArray *rows)
{
	g_auto(Groups) cells = mt_numa__group(numa, rows, MT_DIM(NODE) | MT_DIM(MEMORY_NODE));
	g_autoptr(MtTally) cpus = mt_tally__group(cells.tally, MT_DIM(NODE));
	const struct mt_row *worst = cells.tally->rows->pdata[0];
	__u64 cpu = mt_row__number(worst, MT_DIM_NODE);
	__u64 memory = mt_row__number(worst, MT_DIM_MEMORY_NODE);

	if (cpu >= MT_OTHER || memory >= MT_OTHER)
		return "Keep its CPUs and its memory on one node.";
	if (mt_numa__is_tier(numa, memory))
		return mt_report__printf(
			numa->report,
			"Most of that is on node %llu, which has no CPUs; memtrace "
			"heat tells how much faster memory its hot set would need.",
			memory);
	if (mt_tally__find(cpus, worst)->cell.events <
	    (1 - WORTH_ADVICE) * mt_numa__add_up(numa, rows).all)
		return "It runs on several nodes: confine it to one, or let each thread first "
		       "touch "
		       "the memory that it uses.";
	return mt_report__printf(
		numa->report,
		"It runs on node %llu with memory on node %llu: set its cpuset.mems to "
		"%llu, or its cpuset.cpus to %s.",
		cpu, memory, cpu, mt_numa__cpus_of(numa, memory) ?: "that node's");
}

static void advise(const struct numa *numa, const struct groups *owners)
{
	struct traffic all = mt_numa__add_up(numa, numa->traffic->rows);
	struct mt_report *report = numa->report;

	mt_for_each_row(owner, owners->tally) {
		double share =
			mt_share(mt_numa_groups__far_events(owner, owners), owner->cell.events);

		if (share >= WORTH_ADVICE && owner->cell.samples >= SAMPLES_FOR_ADVICE &&
		    report->findings->len < MOST_ADVICE &&
		    mt_label__known(mt_row__label(owner, MT_DIM_OWNER)))
			mt_report__finding(
				report, "%s: the memory is not local for %.0f%% of its %s. %s",
				mt_row__text(owner, MT_DIM_OWNER), 100 * share, numa->subject,
				remedy(numa, mt_numa_groups__members(owners, owner)));
	}
	if (!all.samples)
		mt_report__finding(
			report, "%s",
			mt_numa__tells_levels(numa) ?
				"No sampled access went past the caches of its own node." :
				"No sample was at a memory access.");
	else if (!all.placed)
		mt_report__finding(report, "No sample tells which node's memory it used.");
	else if (!report->findings->len)
		mt_report__finding(
			report,
			"Where its node is known, the memory is local for %.0f%% of the %s.",
			floor(100 * all.events[LOCAL] / all.placed), numa->subject);
}

static void explain_gaps(const struct numa *numa)
{
	struct mt_report *report = numa->report;
	__u64 nodeless = 0;

	mt_for_each_row(row, numa->traffic)
		if (!mt_label__known(mt_row__label(row, MT_DIM_MEMORY_NODE)))
			nodeless += row->cell.samples;
	if (nodeless)
		mt_report__note(
			report,
			"The memory's node is not known for %s samples%s. It takes a physical "
			"address (perf mem record --phys-data), or a process that is still there.",
			mt_report__count(report, nodeless),
			mt_numa__tells_levels(numa) ? ", so their level tells local from remote" :
						      "");
	if (numa->traffic->rows->len &&
	    mt_table__column_is_empty(mt_report__find(report, "containers"), 1))
		mt_report__note(report, "Cpusets are left out: they are read while sampling, from "
					"the cpuset controller.");
	if (numa->traffic->rows->len && report->profile->source == MT_SOURCE_TIMER)
		mt_report__note(report,
				"The timer cannot tell cache hits apart, so this shows where "
				"the data lives, not how much of it crossed a link.");
}

static void report_nodes(struct numa *numa)
{
	g_autoptr(MtTally) traffic = numa->traffic = mt_numa__select_traffic(numa, MATRIX);
	g_auto(Groups) owners = mt_numa__group(numa, traffic->rows, MT_DIM(OWNER));

	mt_numa__choose_columns(numa);
	add_owners(numa, &owners);
	add_mappings(numa);
	advise(numa, &owners);
	explain_gaps(numa);
}

static void add_rows(const struct numa *numa)
{
	static const enum mt_dim keys[] = { MT_DIM_CGROUP, MT_DIM_CONTAINER,   MT_DIM_OWNER,
					    MT_DIM_NODE,   MT_DIM_MEMORY_NODE, MT_DIM_OP,
					    MT_DIM_LEVEL };
	struct mt_table *table = mt_report__table(numa->report, "rows", NULL);
	g_autoptr(MtRanking) ranking = NULL;
	__u64 dims = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		dims |= MT_DIM_BIT(keys[i]);
		mt_table__dim_column(table, keys[i], NULL);
	}
	mt_table__column(table, "distance", NULL, MT_TYPE_TEXT);
	mt_measures__count_columns(table);
	mt_measures__latency_columns(table);
	ranking = mt_ranking__new(numa->gathered[MATRIX], dims, numa->report->profile->source,
				  numa->request->top);
	mt_for_each_row(row, ranking->groups) {
		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
			mt_table__label(table, row, keys[i]);
		mt_table__text(table, distance_names[mt_numa__distance(numa, row)]);
		mt_measures__counts(table, &row->cell);
		mt_measures__latency(table, &row->cell);
	}
}

static void add_nodes(struct numa *numa)
{
	struct mt_table *table = mt_report__table(numa->report, "nodes", NULL);
	json_t *node;
	size_t i;

	mt_table__column(table, "node", NULL, MT_TYPE_ID);
	mt_table__column(table, "cpus", NULL, MT_TYPE_TEXT);
	mt_table__column(table, "bytes", NULL, MT_TYPE_BYTES);
	mt_table__column(table, "is_tier", NULL, MT_TYPE_FLAG);
	json_array_foreach(json_object_get(numa->report->profile->facts, "nodes"), i, node) {
		__u32 number = json_integer_value(json_object_get(node, "node"));
		const json_t *bytes = json_object_get(node, "bytes");

		g_hash_table_insert(numa->nodes, GSIZE_TO_POINTER(number), node);
		mt_table__number(table, number);
		mt_table__text(table, mt_numa__cpus_of(numa, number));
		mt_table__number(table, bytes ? (__u64)json_integer_value(bytes) : MT_UNKNOWN);
		mt_table__number(table, mt_numa__is_tier(numa, number));
	}
}

static void choose_subject(struct numa *numa)
{
	struct mt_breakdown whole;

	mt_breakdown__of(&whole, numa->gathered[MATRIX]->rows);
	numa->lead_op = mt_breakdown__lead_op(&whole);
	if (numa->report->profile->source == MT_SOURCE_TIMER)
		numa->subject = "time at loads and stores";
	else if (mt_numa__tells_levels(numa))
		numa->subject =
			mt_report__printf(numa->report, "%s past the node's caches",
					  numa->lead_op == MT_OP_LOAD ? "loads" : "accesses");
	else
		numa->subject = mt_measures__subject(numa->report, numa->lead_op);
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
	struct numa numa = { report, request, .nodes = nodes };
	int err = mt_view__find_tallies(report, specs, NR_TALLIES, numa.gathered);

	if (err)
		return err;
	add_nodes(&numa);
	choose_subject(&numa);
	if (g_hash_table_size(nodes) == 1)
		mt_report__finding(report,
				   "This machine has one NUMA node, so no memory is remote.");
	else
		report_nodes(&numa);
	add_rows(&numa);
	mt_measures__note_folding(report, numa.gathered[MATRIX], MT_DIM(OWNER));
	return 0;
}

const struct mt_view mt_view_numa = {
	.name = "numa",
	.question = "Which node's CPUs use which node's memory?",
	.needs_addresses = true,
	.needs = needs,
	.build = build,
};
