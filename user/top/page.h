/* SPDX-License-Identifier: GPL-2.0 */
/* What one screen of top says, worked out from the latest periods. It knows no terminal. */
#ifndef MT_TOP_PAGE_H
#define MT_TOP_PAGE_H

#include "gather/gather.h"
#include "view/rank.h"

/* The history shows so many periods. The figures are of the last few. */
#define MT_TOP_PERIODS 16
#define MT_TOP_RECENT  5

enum mt_depth {
	MT_DEPTH_CONTAINERS,
	MT_DEPTH_PROCESSES,
	MT_DEPTH_FUNCTIONS,
	MT_DEPTH_LINES,
	MT_NR_DEPTHS
};

/* The rows that were entered, and at the present depth the one that is selected. */
struct mt_trail {
	enum mt_depth depth;
	bool is_past; /* periods are of a history, and the figures those of the last alone */
	struct mt_tally *steps[MT_NR_DEPTHS]; /* each holds its one row, or is NULL */
};

struct mt_top_page {
	struct mt_profile *recent; /* the last few periods as one */
	struct mt_report *report;
	struct mt_table *table;	    /* its first column is the name, its second the share */
	struct mt_ranking *ranking; /* its groups are the table's rows */
};

/* Source lines are looked up only for the process that @trail has entered when a period ends. */
void mt_top_page__needs(struct mt_needs *needs, const struct mt_trail *trail);
/* The tally that a history keeps for top, which the others follow from. */
void mt_top_page__history_needs(struct mt_needs *needs);
/* For periods whose source lines are not those of the process that is being entered. */
void mt_top_page__drop_lines(GPtrArray *periods);

/* @periods holds profiles, the oldest first. NULL if none of them has that depth. */
struct mt_top_page *mt_top_page__new(const GPtrArray *periods, const struct mt_trail *trail);
void mt_top_page__free(struct mt_top_page *page);

/* Remembers @row, or with NULL nothing, as the selection. */
void mt_trail__select(struct mt_trail *trail, const struct mt_row *row);
bool mt_trail__is_selected(const struct mt_trail *trail, const struct mt_row *row);
/* As in "web > 812 nginx": printable text, which the caller frees. */
char *mt_trail__text(const struct mt_trail *trail);
void mt_trail__clear(struct mt_trail *trail);

#endif
