/* SPDX-License-Identifier: GPL-2.0 */
/* The state of top, and what keys and new periods do to it. */
#ifndef MT_TOP_H
#define MT_TOP_H

#include "top/page.h"

struct mt_top {
	GPtrArray *periods, *held; /* profiles; the second are those that came during a pause */
	struct mt_trail trail;
	struct mt_top_page *page; /* NULL until a period has this depth */

	GArray *order;	       /* unsigned int: the table's rows that pass the filter, sorted */
	unsigned int selected; /* an index into order */
	unsigned int first_shown, rows_shown; /* the screen sets these */
	unsigned int sort_column;
	bool reversed;
	GString *filter;

	long travel; /* the steps through a history that keys have asked for */
	bool typing, paused, helping, done;
};

struct mt_top *mt_top__new(void);
void mt_top__free(struct mt_top *top);

/* Takes @period. */
void mt_top__add(struct mt_top *top, struct mt_profile *period);
/* Takes @periods in place of all that it has. */
void mt_top__show(struct mt_top *top, GPtrArray *periods);
/* @key is a character, or with @is_special one of ncurses' KEY_*. */
void mt_top__press(struct mt_top *top, unsigned int key, bool is_special);

#endif
