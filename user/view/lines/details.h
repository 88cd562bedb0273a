/* SPDX-License-Identifier: GPL-2.0 */
/* What stands under a contended line: the advice, a map of its bytes, and its offsets. */
#ifndef MT_LINE_DETAILS_H
#define MT_LINE_DETAILS_H

#include "view/lines/verdict.h"
#include "view/report.h"
#include "view/rows.h"

struct mt_line {
	const struct mt_row *found; /* with its spot, and the sums of its evidence */
	GPtrArray *evidence;	    /* rows by evidence, owner and address */
	GPtrArray *rows;	    /* of its details; each has a byte within the line */
	unsigned int size;
	enum mt_evidence kind;
	__u64 counts[MT_NR_EVIDENCES];
	double cost, share;
	struct mt_verdict verdict;
};

const char *mt_line__advice(const struct mt_line *line, struct mt_report *report);
/* These two fill an empty table. @limit is 0 for all offsets. */
void mt_line__byte_map(const struct mt_line *line, struct mt_table *table);
void mt_line__offsets(const struct mt_line *line, struct mt_table *table, unsigned int limit);

#endif
