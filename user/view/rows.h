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
/* Orders @rows by one label, and otherwise leaves their order. */
void mt_rows__sort_by(GPtrArray *rows, enum mt_dim dim);

#endif
