// SPDX-License-Identifier: GPL-2.0
#include "view/rows.h"

struct mt_tally *mt_rows__group(const GPtrArray *rows, __u64 dims)
{
	return mt_tally__group(&(struct mt_tally){ .rows = (GPtrArray *)rows }, dims);
}

GHashTable *mt_rows__members(const GPtrArray *rows, const struct mt_tally *groups)
{
	return mt_tally__members(&(struct mt_tally){ .rows = (GPtrArray *)rows }, groups);
}

union mt_label mt_rows__commonest(const GPtrArray *rows, enum mt_dim dim)
{
	g_autoptr(MtTally) labels = mt_rows__group(rows, MT_DIM_BIT(dim));

	mt_tally__sort(labels, NULL, NULL);
	mt_for_each_row(row, labels)
		if (mt_label__known(mt_row__label(row, dim)))
			return mt_row__label(row, dim);
	return MT_LABEL(MT_UNKNOWN);
}

const char *mt_rows__text(const GPtrArray *rows, enum mt_dim dim)
{
	return mt_label__text(dim, mt_rows__commonest(rows, dim));
}

bool mt_rows__agree(const GPtrArray *rows, enum mt_dim dim)
{
	mt_for_each(struct mt_row, row, rows)
		if (mt_row__number(row, dim) != mt_row__number(rows->pdata[0], dim))
			return false;
	return true;
}

struct mt_cell mt_rows__sum(const GPtrArray *rows)
{
	struct mt_cell sum = {};

	mt_for_each(struct mt_row, row, rows) {
		sum.samples += row->cell.samples;
		sum.events += row->cell.events;
	}
	return sum;
}

GPtrArray *mt_rows__where(const GPtrArray *rows,
			  bool (*wanted)(const struct mt_row *, const void *), const void *context)
{
	GPtrArray *chosen = g_ptr_array_new();

	mt_for_each(struct mt_row, row, rows)
		if (wanted(row, context))
			g_ptr_array_add(chosen, row);
	return chosen;
}

GPtrArray *mt_rows__with(const GPtrArray *rows, enum mt_dim dim, __u64 label)
{
	GPtrArray *chosen = g_ptr_array_new();

	mt_for_each(struct mt_row, row, rows)
		if (mt_row__number(row, dim) == label)
			g_ptr_array_add(chosen, row);
	return chosen;
}

static int by_label(const void *a, const void *b, void *context)
{
	enum mt_dim dim = *(enum mt_dim *)context;

	return mt_label__compare(dim, mt_row__label(*(struct mt_row **)a, dim),
				 mt_row__label(*(struct mt_row **)b, dim));
}

void mt_rows__sort_by(GPtrArray *rows, enum mt_dim dim)
{
	g_ptr_array_sort_with_data(rows, by_label, &dim);
}
