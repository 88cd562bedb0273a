/* SPDX-License-Identifier: GPL-2.0 */
/* Whether padding would help a contended line. */
#ifndef MT_VERDICT_H
#define MT_VERDICT_H

#include "profile/tally.h"
#include "watch.h"

enum mt_sharing {
	MT_SHARING_UNKNOWN, /* fewer than two threads were sampled */
	MT_SHARING_FALSE,
	MT_SHARING_TRUE,
	MT_SHARING_READ,
};

struct mt_verdict {
	enum mt_sharing sharing;
	unsigned int written; /* false sharing: writes to this offset disturb... */
	unsigned int victim;  /* ...the users of this one */
	int shared;	      /* an offset that is truly shared, or -1 */
	double false_share;   /* of the evidence: at bytes that are not truly shared */
	unsigned char
		unit[MT_MAX_LINE_SIZE]; /* for each byte: where its lock begins, else itself */
	unsigned int threads;
	bool saw_writes; /* else the verdict rests on loads alone */
};

/* @rows are those of one line, with byte, tid, op, lock, dso and sym. */
struct mt_verdict mt_verdict__of_snoops(const GPtrArray *rows, bool proves_write, bool sees_stores);
/* The same from the timer's watches, for rows that also have changed. */
struct mt_verdict mt_verdict__of_watches(const GPtrArray *rows, unsigned int line_size);

/* A locked load is half of an atomic update. */
bool mt_row__writes(const struct mt_row *row);
/* No source tells an access's size, so it is taken to be as long as it can be, up to 8 bytes. */
unsigned int mt_access_end(const bool *sampled, unsigned int offset);

#endif
