/* SPDX-License-Identifier: GPL-2.0 */
/* Which function's writes make which function wait, over all contended lines. */
#ifndef MT_LINE_PAIRS_H
#define MT_LINE_PAIRS_H

#include "view/lines/contention.h"

/* Adds the table "pairs". @top is 0 for all. */
void mt_contention__add_pairs(const struct mt_contention *contention, struct mt_report *report,
			      unsigned int top);

#endif
