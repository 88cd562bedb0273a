/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the cache lines that cores fight over. */
#ifndef MT_CONTENTION_H
#define MT_CONTENTION_H

#include "view/lines/verdict.h"
#include "view/rank.h"

/* What watches need to suspect a line. */
#define MT_LEAST_FINDS	    3
#define MT_LEAST_LINE_SHARE 0.01

enum {
	MT_LINE_TOTALS,
	MT_LINE_EVIDENCE, /* apart from the details, so that it stays exact when those are folded */
	MT_LINE_DETAILS,
	MT_NR_LINE_TALLIES
};

extern const struct mt_tally_spec mt_line_tallies[MT_NR_LINE_TALLIES];

struct mt_line {
	const struct mt_row *found; /* with its id, and the sums of its evidence */
	const GPtrArray *evidence;  /* rows by evidence, owner and address */
	const GPtrArray *rows;	    /* of its details; each has a byte within the line */
	unsigned int size;
	bool tells_hitms, proves_write;
	enum mt_evidence kind;
	__u64 counts[MT_NR_EVIDENCES];
	double cost, share;
	struct mt_verdict verdict;
};

/* Its evidence as reports name it, which is a HITM whether or not that proves a write. */
__u64 mt_row__evidence(const struct mt_row *row);
/* Whether a watch saw one of those bytes change. */
bool mt_line__changed(const struct mt_line *line, unsigned int start, unsigned int end);

struct mt_contention {
	GPtrArray *lines; /* struct mt_line, worst first */
	unsigned int size, hidden;
	bool by_watches, sees_stores, tells_hitms;
	__u64 addressed, passed_over; /* samples */
	__u64 counts[MT_NR_EVIDENCES];
	double evidence_events;
	struct mt_tally *process_times, *evidence, *details;
	struct mt_ranking *evidence_of, *details_of;
};

/* @contention is all zeros. @size is 0 for the size of line that was gathered. */
int mt_contention__find(struct mt_contention *contention, const struct mt_profile *profile,
			const struct mt_tally **tallies, unsigned int size);
void mt_contention__clear(struct mt_contention *contention);

typedef struct mt_contention MtContention;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MtContention, mt_contention__clear)

#endif
