/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the numa view: what its files share. */
#ifndef MT_NUMA_H
#define MT_NUMA_H

#include "view/rows.h"
#include "view/view.h"

#define MATRIX_COLUMNS 8

enum {
	MATRIX,
	MAPPINGS,
	NR_TALLIES
};

enum distance {
	LOCAL,
	REMOTE,
	TIER,
	UNPLACED,
	NR_DISTANCES
};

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

/* Groups of rows, those with the most traffic that is not local first. */
struct groups {
	const struct numa *numa;
	struct mt_tally *tally;
	GHashTable *members;
};

/* NULL if that is not known. */
const char *mt_numa__cpus_of(const struct numa *numa, __u64 node);
bool mt_numa__is_tier(const struct numa *numa, __u64 node);
enum distance mt_numa__distance(const struct numa *numa, const struct mt_row *row);
/* Where some samples tell their level, one that does not is most likely a cache hit. */
bool mt_numa__tells_levels(const struct numa *numa);
struct mt_tally *mt_numa__select_traffic(const struct numa *numa, int which);
struct traffic mt_numa__add_up(const struct numa *numa, const GPtrArray *rows);
const GPtrArray *mt_numa_groups__members(const struct groups *groups, const struct mt_row *group);
double mt_numa_groups__far_events(const struct mt_row *group, const void *context);
struct groups mt_numa__group(const struct numa *numa, const GPtrArray *rows, __u64 dims);
void mt_numa_groups__clear(struct groups *groups);
/* The rows of the groups from @first on. */
GPtrArray *mt_numa_groups__rows_from(const struct groups *groups, unsigned int first);
/* The busiest nodes, and the idle ones too if they fit; none if no sample tells its node. */
void mt_numa__choose_columns(struct numa *numa);
void mt_numa__matrix(const struct numa *numa, struct mt_table *table, const GPtrArray *rows);

typedef struct groups Groups;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Groups, mt_numa_groups__clear)

#endif
