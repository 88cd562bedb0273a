/* SPDX-License-Identifier: GPL-2.0 */
/* What stands under a contended line: a map of its bytes, and its offsets. */
#ifndef MT_LINE_DETAILS_H
#define MT_LINE_DETAILS_H

#include "view/lines/contention.h"

/* These two fill an empty table. @limit is 0 for all offsets. */
void mt_line__byte_map(const struct mt_line *line, struct mt_table *table);
void mt_line__offsets(const struct mt_line *line, struct mt_table *table, unsigned int limit);

#endif
