// SPDX-License-Identifier: GPL-2.0
/* The matrix of CPU node by memory node. */
#include <math.h>
#include <stdlib.h>
#include "view/numa/numa.h"

static int by_number(const void *a, const void *b)
{
	return (*(const __u64 *)a > *(const __u64 *)b) - (*(const __u64 *)a < *(const __u64 *)b);
}

static void add_column(struct mt_numa *numa, __u64 node)
{
	for (unsigned int i = 0; i < numa->nr_columns; i++)
		if (numa->columns[i] == node)
			return;
	if (numa->nr_columns < MT_MATRIX_COLUMNS && node < MT_OTHER)
		numa->columns[numa->nr_columns++] = node;
}

void mt_numa__choose_columns(struct mt_numa *numa)
{
	g_autoptr(MtTally) used = mt_rows__group(numa->traffic, MT_DIM(MEMORY_NODE));
	g_autoptr(GList) all = g_hash_table_get_keys(numa->nodes);

	mt_tally__sort(used, NULL, NULL);
	mt_for_each_row(row, used)
		add_column(numa, mt_row__number(row, MT_DIM_MEMORY_NODE));
	if (numa->nr_columns && g_hash_table_size(numa->nodes) <= MT_MATRIX_COLUMNS)
		for (GList *node = all; node; node = node->next)
			add_column(numa, GPOINTER_TO_SIZE(node->data));
	qsort(numa->columns, numa->nr_columns, sizeof(*numa->columns), by_number);
}

/* As in "node 1", or for one without CPUs "CXL 2" or "tier 2". */
static const char *name_node(const struct mt_numa *numa, __u64 node)
{
	const char *kind = mt_numa__is_tier(numa, node) ? "tier" : "node";

	mt_for_each(struct mt_row, row, numa->traffic) {
		__u64 level = mt_row__number(row, MT_DIM_LEVEL);

		if (mt_row__number(row, MT_DIM_MEMORY_NODE) == node &&
		    mt_numa__is_tier(numa, node) && level >= MT_LEVEL_PMEM &&
		    level <= MT_LEVEL_REMOTE_CXL)
			kind = level < MT_LEVEL_CXL ? "PMEM" : "CXL";
	}
	return mt_report__printf(numa->report, "%s %llu", kind, node);
}

void mt_numa__matrix(const struct mt_numa *numa, struct mt_table *table, const GPtrArray *rows)
{
	g_autoptr(MtRanking) cpus = mt_numa__rank(numa, rows, MT_DIM(NODE), 0);
	const char *headings[MT_MATRIX_COLUMNS + 2];
	double all = mt_rows__sum(rows).events;

	for (unsigned int i = 0; i < numa->nr_columns; i++)
		headings[i] = name_node(numa, numa->columns[i]);
	headings[numa->nr_columns] = "other nodes";
	headings[numa->nr_columns + 1] = "not known";
	mt_rows__sort_by(cpus->groups->rows, MT_DIM_NODE);
	mt_for_each_group(cpu, cpus, table) {
		__u64 node = mt_row__number(cpu.key, MT_DIM_NODE);
		double events[MT_MATRIX_COLUMNS + 2] = {};

		mt_for_each(struct mt_row, row, cpu.rows) {
			__u64 memory = mt_row__number(row, MT_DIM_MEMORY_NODE);
			unsigned int column = 0;

			while (column < numa->nr_columns && numa->columns[column] != memory)
				column++;
			events[column + (memory >= MT_OTHER)] += row->cell.events;
		}
		mt_put_text(table, NULL, "CPUs \\ memory",
			    node < MT_OTHER ? mt_report__printf(numa->report, "node %llu", node) :
					      "not known");
		for (unsigned int i = 0; i < numa->nr_columns + 2; i++)
			mt_put_real_as(
				table, NULL, headings[i], MT_TYPE_SHADE,
				i < numa->nr_columns || events[i] ? mt_share(events[i], all) : NAN);
	}
}
