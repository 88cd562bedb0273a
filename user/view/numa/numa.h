/* SPDX-License-Identifier: GPL-2.0 */
/* Which samples may have reached memory, and how far they went. */
#ifndef MT_NUMA_H
#define MT_NUMA_H

#include "profile/host.h"
#include "view/measures.h"

#define MT_MATRIX_COLUMNS 8
#define MT_DIMS_NUMA_MAPPING \
	(MT_DIM(OWNER) | MT_DIM(PID) | MT_DIM(COMM) | MT_DIM(MAPPING) | MT_DIM(MAPPING_START))

/* By owner, and by mapping. */
extern const struct mt_tally_spec mt_numa_tallies[2];

enum mt_distance {
	MT_LOCAL,
	MT_REMOTE,
	MT_TIER,
	MT_UNPLACED,
	MT_NR_DISTANCES
};

/* What some rows add up to. */
struct mt_traffic {
	double events[MT_NR_DISTANCES], placed, all;
	__u64 samples;
};

struct mt_numa {
	struct mt_report *report;
	GHashTable *nodes; /* from a node's number to its index, plus 1 */
	struct mt_ranking *all;
	bool tells_levels; /* then a sample that tells none is most likely a cache hit */
	const char *subject;
	GPtrArray *traffic; /* the rows that may have reached memory */
	__u64 columns[MT_MATRIX_COLUMNS];
	unsigned int nr_columns;
};

struct mt_numa mt_numa__of(struct mt_report *report, const struct mt_tally *by_owner);
void mt_numa__clear(struct mt_numa *numa);

typedef struct mt_numa MtNuma;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MtNuma, mt_numa__clear)

/* NULL if that is not known. */
const char *mt_numa__cpus_of(const struct mt_numa *numa, __u64 node);
bool mt_numa__is_tier(const struct mt_numa *numa, __u64 node);
enum mt_distance mt_numa__distance(const struct mt_numa *numa, const struct mt_row *row);
bool mt_numa__is_traffic(const struct mt_row *row, const void *numa);
struct mt_traffic mt_numa__add_up(const struct mt_numa *numa, const GPtrArray *rows);
/* Those with the most traffic that is not local come first. */
struct mt_ranking *mt_numa__rank(const struct mt_numa *numa, const GPtrArray *rows, __u64 dims,
				 unsigned int top);
/* The busiest nodes, and the idle ones too if they fit; none if no sample tells its node. */
void mt_numa__choose_columns(struct mt_numa *numa);
void mt_numa__matrix(const struct mt_numa *numa, struct mt_table *table, const GPtrArray *rows);

#endif
