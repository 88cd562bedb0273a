// SPDX-License-Identifier: GPL-2.0
/* The matrix of CPU node by memory node. */
#include <math.h>
#include <stdlib.h>
#include "view/numa/numa.h"
#include "view/rank.h"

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

void mt_numa__choose_columns(struct numa *numa)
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
	const char *kind = mt_numa__is_tier(numa, node) ? "tier" : "node";

	mt_for_each_row(row, numa->traffic) {
		__u64 level = mt_row__number(row, MT_DIM_LEVEL);

		if (mt_row__number(row, MT_DIM_MEMORY_NODE) == node &&
		    mt_numa__is_tier(numa, node) && level >= MT_LEVEL_PMEM &&
		    level <= MT_LEVEL_REMOTE_CXL)
			kind = level < MT_LEVEL_CXL ? "PMEM" : "CXL";
	}
	return mt_report__printf(numa->report, "%s %llu", kind, node);
}

void mt_numa__matrix(const struct numa *numa, struct mt_table *table, const GPtrArray *rows)
{
	g_auto(Groups) cpus = mt_numa__group(numa, rows, MT_DIM(NODE));
	double all = mt_numa__add_up(numa, rows).all;

	mt_table__column(table, NULL, "CPUs \\ memory", MT_TYPE_TEXT);
	for (unsigned int i = 0; i < numa->nr_columns; i++)
		mt_table__column(table, NULL, name_node(numa, numa->columns[i]), MT_TYPE_SHADE);
	mt_table__column(table, NULL, "other nodes", MT_TYPE_SHADE);
	mt_table__column(table, NULL, "not known", MT_TYPE_SHADE);
	mt_rows__sort_by(cpus.tally->rows, MT_DIM_NODE);
	mt_for_each_row(cpu, cpus.tally) {
		__u64 node = mt_row__number(cpu, MT_DIM_NODE);
		double events[MATRIX_COLUMNS + 2] = {};

		mt_for_each(struct mt_row, row, mt_numa_groups__members(&cpus, cpu)) {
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
