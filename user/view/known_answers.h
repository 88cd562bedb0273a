/* SPDX-License-Identifier: GPL-2.0 */
/* What a source must say about workloads whose behaviour is known: doctor --verify. */
#ifndef MT_KNOWN_ANSWERS_H
#define MT_KNOWN_ANSWERS_H

#include "view/report.h"
#include "view/waits.h"

enum mt_known {
	MT_KNOWN_FITS_L1,
	MT_KNOWN_FITS_L2,
	MT_KNOWN_BEYOND_L3,
	MT_KNOWN_SHARED_LINE,
	MT_KNOWN_STREAM, /* only for the waits that the timer measures */
	MT_NR_KNOWN
};

extern const char *const mt_known_names[MT_NR_KNOWN];

struct mt_known_run {
	enum mt_known workload;
	__u64 start, size;	       /* of its memory */
	const struct mt_tally *tally;  /* of mt_known_answers_tally; NULL if it could not be run */
	const struct mt_wait *wait;    /* the timer's, if it can measure waits here */
	double ns_a_line, bytes_per_s; /* by the workload's own count, while the timer ran */
};

struct mt_known_answers {
	struct mt_table *table;
	struct mt_source_info source;
	unsigned int passed, failed;
	bool has_waits;
};

extern const struct mt_tally_spec mt_known_answers_tally;

void mt_known_answers__begin(struct mt_known_answers *answers, struct mt_report *report,
			     enum mt_source source);
void mt_known_answers__check(struct mt_known_answers *answers, const struct mt_known_run *run);
/* Gives the verdict in words, and returns whether the source passed. */
bool mt_known_answers__end(struct mt_known_answers *answers);

#endif
