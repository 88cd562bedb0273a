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
