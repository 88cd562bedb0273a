/* SPDX-License-Identifier: GPL-2.0 */
/* Grouping some of the rows of a tally. */
#ifndef MT_ROWS_H
#define MT_ROWS_H

#include "profile/tally.h"

/* As mt_tally__group() and mt_tally__members(). */
struct mt_tally *mt_rows__group(const GPtrArray *rows, __u64 dims);
GHashTable *mt_rows__members(const GPtrArray *rows, const struct mt_tally *groups);
/* Of the labels that are known, the one with the most samples. The rows lend it. */
union mt_label mt_rows__commonest(const GPtrArray *rows, enum mt_dim dim);
/* The same as text, or NULL. */
const char *mt_rows__text(const GPtrArray *rows, enum mt_dim dim);
/* Whether all have the same label. */
bool mt_rows__agree(const GPtrArray *rows, enum mt_dim dim);
/* Only samples and events. */
struct mt_cell mt_rows__sum(const GPtrArray *rows);
/* New arrays of some of the rows. */
GPtrArray *mt_rows__where(const GPtrArray *rows,
			  bool (*wanted)(const struct mt_row *, const void *), const void *context);
GPtrArray *mt_rows__with(const GPtrArray *rows, enum mt_dim dim, __u64 label);
/* Orders @rows by one label, and otherwise leaves their order. */
void mt_rows__sort_by(GPtrArray *rows, enum mt_dim dim);

static inline bool mt_row__agrees(const struct mt_row *one, const struct mt_row *other, __u64 dims)
{
	mt_for_each_dim(dim, dims)
		if (mt_row__number(one, dim) != mt_row__number(other, dim))
			return false;
	return true;
}

#endif
