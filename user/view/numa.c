// SPDX-License-Identifier: GPL-2.0
/* numa: which node's CPUs use which node's memory. */
#include <math.h>
#include "profile/region.h"
#include "view/measures.h"
#include "view/rows.h"
#include "view/summary.h"

#define MATRIX_COLUMNS 8
#define TOP_MAPPINGS   10
#define MOST_ADVICE    3
/* Advice takes this share of an owner's traffic, and this many samples of it. */
#define WORTH_ADVICE	   0.2
#define SAMPLES_FOR_ADVICE 20

#define OF_TRAFFIC (MT_DIM(NODE) | MT_DIM(MEMORY_NODE) | MT_DIM(OP) | MT_DIM(LEVEL))
#define OF_CPUSET  (MT_DIM(CPUSET_CPUS) | MT_DIM(CPUSET_MEMS))
#define OF_MAPPING \
	(MT_DIM(OWNER) | MT_DIM(PID) | MT_DIM(COMM) | MT_DIM(MAPPING) | MT_DIM(MAPPING_START))

enum {
	MATRIX,
	MAPPINGS,
	NR_TALLIES
};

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

enum distance {
	LOCAL,
	REMOTE,
	TIER,
	UNPLACED,
	NR_DISTANCES
};

static const char *const distance_names[NR_DISTANCES] = { "local", "remote", "tier" };

/* What some rows add up to. */
struct traffic {
	double events[NR_DISTANCES], placed, all;
	__u64 samples;
};

struct numa {
	struct mt_report *report;
	const struct mt_request *request;
	const struct mt_tally *gathered[NR_TALLIES];
	GHashTable *nodes; /* from a node's number to its facts */
	enum mt_op lead_op;
	const char *subject;
	struct mt_tally *traffic; /* of the matrix's rows, those that may have reached memory */
	__u64 columns[MATRIX_COLUMNS];
	unsigned int nr_columns;
};

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_array_append_vals(wanted->tallies, specs, NR_TALLIES);
}

/* NULL if that is not known. */
static const char *cpus_of(const struct numa *numa, __u64 node)
{
	return json_string_value(
		json_object_get(g_hash_table_lookup(numa->nodes, GSIZE_TO_POINTER(node)), "cpus"));
}

static bool is_tier(const struct numa *numa, __u64 node)
{
	return !g_strcmp0(cpus_of(numa, node), "");
}

static enum distance distance_of(const struct numa *numa, const struct mt_row *row)
{
	union mt_label cpu = mt_row__label(row, MT_DIM_NODE);
	union mt_label memory = mt_row__label(row, MT_DIM_MEMORY_NODE);

	if (is_tier(numa, memory.number))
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

/* Where some samples tell their level, one that does not is most likely a cache hit. */
static bool tells_levels(const struct numa *numa)
{
	mt_for_each_row(row, numa->gathered[MATRIX])
		if (mt_row__number(row, MT_DIM_OP) == numa->lead_op &&
		    mt_row__number(row, MT_DIM_LEVEL) < MT_LEVEL_UNKNOWN)
			return true;
	return false;
}

static struct mt_tally *select_traffic(const struct numa *numa, int which)
{
	struct mt_tally *traffic =
		mt_tally__new(&(struct mt_tally_spec){ .dims = specs[which].dims });
	bool has_levels = tells_levels(numa);
	union mt_label labels[MT_NR_DIMS];

	mt_for_each_row(row, numa->gathered[which]) {
		mt_row__labels(row, labels);
		if (is_traffic(numa, row) &&
		    !(has_levels && labels[MT_DIM_LEVEL].number == MT_LEVEL_UNKNOWN))
			mt_cell__add(mt_tally__cell(traffic, labels), &row->cell);
	}
	return traffic;
}

static struct traffic add_up(const struct numa *numa, const GPtrArray *rows)
{
	struct traffic traffic = {};

	mt_for_each(struct mt_row, row, rows) {
		enum distance distance = distance_of(numa, row);

		traffic.events[distance] += row->cell.events;
		traffic.placed += distance == UNPLACED ? 0 : row->cell.events;
		traffic.all += row->cell.events;
		traffic.samples += row->cell.samples;
	}
	return traffic;
}

/* Groups of rows, those with the most traffic that is not local first. */
struct groups {
	const struct numa *numa;
	struct mt_tally *tally;
	GHashTable *members;
};

static const GPtrArray *members_of(const struct groups *groups, const struct mt_row *group)
{
	return g_hash_table_lookup(groups->members, group);
}

static double far_events(const struct mt_row *group, const void *context)
{
	const struct groups *groups = context;
	struct traffic traffic = add_up(groups->numa, members_of(groups, group));

	return traffic.events[REMOTE] + traffic.events[TIER];
}

static struct groups group(const struct numa *numa, const GPtrArray *rows, __u64 dims)
{
	struct groups groups = { numa, mt_rows__group(rows, dims) };

	groups.members = mt_rows__members(rows, groups.tally);
	mt_tally__sort(groups.tally, far_events, &groups);
	return groups;
}

static void clear_groups(struct groups *groups)
{
	mt_tally__free(groups->tally);
	g_hash_table_unref(groups->members);
}

typedef struct groups Groups;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Groups, clear_groups)

/* The rows of the groups from @first on. */
static GPtrArray *rows_from(const struct groups *groups, unsigned int first)
{
	GPtrArray *rows = g_ptr_array_new();

	for (unsigned int i = first; i < groups->tally->rows->len; i++)
		g_ptr_array_extend(rows,
				   (GPtrArray *)members_of(groups, groups->tally->rows->pdata[i]),
				   NULL, NULL);
	return rows;
}

static int by_number(const void *a, const void *b)
{
	return (*(const __u64 *)a > *(const __u64 *)b) - (*(const __u64 *)a < *(const __u64 *)b);
}

static void add_column(struct numa *numa, __u64 node)
{
	for (unsigned int i = 0; i < numa->nr_columns; i++)
		if (numa->columns[i] == node)
			return;
	if (numa->nr_columns < MATRIX_COLUMNS && node < MT_OTHER)
		numa->columns[numa->nr_columns++] = node;
}

/* The busiest nodes, and the idle ones too if they fit; none if no sample tells its node. */
static void choose_columns(struct numa *numa)
{
	g_autoptr(MtTally) used = mt_tally__group(numa->traffic, MT_DIM(MEMORY_NODE));
	g_autoptr(GList) all = g_hash_table_get_keys(numa->nodes);

	mt_tally__sort(used, NULL, NULL);
	mt_for_each_row(row, used)
		add_column(numa, mt_row__number(row, MT_DIM_MEMORY_NODE));
	if (numa->nr_columns && g_hash_table_size(numa->nodes) <= MATRIX_COLUMNS)
		for (GList *node = all; node; node = node->next)
			add_column(numa, GPOINTER_TO_SIZE(node->data));
	qsort(numa->columns, numa->nr_columns, sizeof(*numa->columns), by_number);
}

/* As in "node 1", or for one without CPUs "CXL 2" or "tier 2". */
static const char *name_node(const struct numa *numa, __u64 node)
{
	const char *kind = is_tier(numa, node) ? "tier" : "node";

	mt_for_each_row(row, numa->traffic) {
		__u64 level = mt_row__number(row, MT_DIM_LEVEL);

		if (mt_row__number(row, MT_DIM_MEMORY_NODE) == node && is_tier(numa, node) &&
		    level >= MT_LEVEL_PMEM && level <= MT_LEVEL_REMOTE_CXL)
			kind = level < MT_LEVEL_CXL ? "PMEM" : "CXL";
	}
	return mt_report__printf(numa->report, "%s %llu", kind, node);
}

static void add_matrix(const struct numa *numa, struct mt_table *table, const GPtrArray *rows)
{
	g_auto(Groups) cpus = group(numa, rows, MT_DIM(NODE));
	double all = add_up(numa, rows).all;

	mt_table__column(table, NULL, "CPUs \\ memory", MT_TYPE_TEXT);
	for (unsigned int i = 0; i < numa->nr_columns; i++)
		mt_table__column(table, NULL, name_node(numa, numa->columns[i]), MT_TYPE_SHADE);
	mt_table__column(table, NULL, "other nodes", MT_TYPE_SHADE);
	mt_table__column(table, NULL, "not known", MT_TYPE_SHADE);
	mt_rows__sort_by(cpus.tally->rows, MT_DIM_NODE);
	mt_for_each_row(cpu, cpus.tally) {
		__u64 node = mt_row__number(cpu, MT_DIM_NODE);
		double events[MATRIX_COLUMNS + 2] = {};

		mt_for_each(struct mt_row, row, members_of(&cpus, cpu)) {
			__u64 memory = mt_row__number(row, MT_DIM_MEMORY_NODE);
			unsigned int column = 0;

			while (column < numa->nr_columns && numa->columns[column] != memory)
				column++;
			events[column + (memory >= MT_OTHER)] += row->cell.events;
		}
		mt_table__text(table, node < MT_OTHER ?
					      mt_report__printf(numa->report, "node %llu", node) :
					      "not known");
		for (unsigned int i = 0; i < numa->nr_columns + 2; i++)
			mt_table__real(table, i < numa->nr_columns || events[i] ?
						      mt_share(events[i], all) :
						      NAN);
	}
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
	struct traffic all = add_up(numa, numa->traffic->rows);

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
	struct traffic traffic = add_up(numa, rows);

	mt_table__text(table, name);
	mt_table__text(table, agreed(rows, MT_DIM_CPUSET_CPUS));
	mt_table__text(table, agreed(rows, MT_DIM_CPUSET_MEMS));
	add_distances(table, &traffic);
	if (numa->nr_columns && numa->request->for_people)
		add_matrix(numa, mt_table__details(table), rows);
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
	g_autoptr(GPtrArray) rest = rows_from(owners, shown);

	mt_summary__owner_column(table);
	mt_table__column(table, "cpuset_cpus", "cpuset.cpus", MT_TYPE_TEXT);
	mt_table__column(table, "cpuset_mems", "cpuset.mems", MT_TYPE_TEXT);
	add_distance_columns(numa, table);
	mt_table__column(table, NULL, "", MT_TYPE_TABLE);
	for (unsigned int i = 0; i < shown; i++) {
		const struct mt_row *owner = owners->tally->rows->pdata[i];

		add_owner(numa, table, mt_row__text(owner, MT_DIM_OWNER),
			  members_of(owners, owner));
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
	g_autoptr(MtTally) traffic = select_traffic(numa, MAPPINGS);
	g_auto(Groups) mappings = group(numa, traffic->rows, OF_MAPPING);
	struct mt_table *table = mt_report__table(
		numa->report, "mappings", "Mappings with the most traffic that is not local");
	unsigned int top = numa->request->for_people ? MIN(numa->request->top, TOP_MAPPINGS) :
						       numa->request->top;
	struct traffic all = add_up(numa, traffic->rows);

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
		struct traffic own = add_up(numa, members_of(&mappings, mapping));
		double far = far_events(mapping, &mappings);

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
	g_auto(Groups) cells = group(numa, rows, MT_DIM(NODE) | MT_DIM(MEMORY_NODE));
	g_autoptr(MtTally) cpus = mt_tally__group(cells.tally, MT_DIM(NODE));
	const struct mt_row *worst = cells.tally->rows->pdata[0];
	__u64 cpu = mt_row__number(worst, MT_DIM_NODE);
	__u64 memory = mt_row__number(worst, MT_DIM_MEMORY_NODE);

	if (cpu >= MT_OTHER || memory >= MT_OTHER)
		return "Keep its CPUs and its memory on one node.";
	if (is_tier(numa, memory))
		return mt_report__printf(
			numa->report,
			"Most of that is on node %llu, which has no CPUs; memtrace "
			"heat tells how much faster memory its hot set would need.",
			memory);
	if (mt_tally__find(cpus, worst)->cell.events < (1 - WORTH_ADVICE) * add_up(numa, rows).all)
		return "It runs on several nodes: confine it to one, or let each thread first "
		       "touch "
		       "the memory that it uses.";
	return mt_report__printf(
		numa->report,
		"It runs on node %llu with memory on node %llu: set its cpuset.mems to "
		"%llu, or its cpuset.cpus to %s.",
		cpu, memory, cpu, cpus_of(numa, memory) ?: "that node's");
}

static void advise(const struct numa *numa, const struct groups *owners)
{
	struct traffic all = add_up(numa, numa->traffic->rows);
	struct mt_report *report = numa->report;

	mt_for_each_row(owner, owners->tally) {
		double share = mt_share(far_events(owner, owners), owner->cell.events);

		if (share >= WORTH_ADVICE && owner->cell.samples >= SAMPLES_FOR_ADVICE &&
		    report->findings->len < MOST_ADVICE &&
		    mt_label__known(mt_row__label(owner, MT_DIM_OWNER)))
			mt_report__finding(report,
					   "%s: the memory is not local for %.0f%% of its %s. %s",
					   mt_row__text(owner, MT_DIM_OWNER), 100 * share,
					   numa->subject, remedy(numa, members_of(owners, owner)));
	}
	if (!all.samples)
		mt_report__finding(
			report, "%s",
			tells_levels(numa) ?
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
			tells_levels(numa) ? ", so their level tells local from remote" : "");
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
	g_autoptr(MtTally) traffic = numa->traffic = select_traffic(numa, MATRIX);
	g_auto(Groups) owners = group(numa, traffic->rows, MT_DIM(OWNER));

	choose_columns(numa);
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
		mt_table__text(table, distance_names[distance_of(numa, row)]);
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
		mt_table__text(table, cpus_of(numa, number));
		mt_table__number(table, bytes ? (__u64)json_integer_value(bytes) : MT_UNKNOWN);
		mt_table__number(table, is_tier(numa, number));
	}
}

static void choose_subject(struct numa *numa)
{
	struct mt_breakdown whole;

	mt_breakdown__of(&whole, numa->gathered[MATRIX]->rows);
	numa->lead_op = mt_breakdown__lead_op(&whole);
	if (numa->report->profile->source == MT_SOURCE_TIMER)
		numa->subject = "time at loads and stores";
	else if (tells_levels(numa))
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
