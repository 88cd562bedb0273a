/* SPDX-License-Identifier: GPL-2.0 */
/* Cache events that only count. A level's share is worked out from their differences. */
#ifndef MT_COUNTERS_H
#define MT_COUNTERS_H

#include <stdbool.h>
#include <linux/types.h>
#include "terms.h"

/*
 * A counter's level says what it counts:
 *  - MT_COUNTS_ALL: every access;
 *  - L1-miss, L2-miss, L3-miss: the accesses that went past that cache;
 *  - L1, L2, L3: those that it served, which then need no subtraction;
 *  - any other: the L3 misses that this level served. Only their proportions are used.
 */
#define MT_COUNTS_ALL MT_LEVEL_UNKNOWN

/* A list of these ends with a NULL name. */
struct mt_counter {
	enum mt_level level;
	const char *name;
	__u64 code; /* 0 for an event that sysfs must list under that name */
};

struct mt_counter_table {
	enum mt_op op; /* MT_OP_UNKNOWN for loads and stores together */
	const struct mt_counter *counters;
};

/* A number of accesses, from samples. */
struct mt_estimate {
	double events;
	double variance;
};

/* Sets of levels are masks. */
#define MT_LEVEL_BIT(level) (1U << (level))

/* Whether counters of these levels are enough for a mix. */
bool mt_counters__suffice(__u32 counted);
/* From what the counters of the levels in @counted saw, to what each level served. */
void mt_counters__mix(__u32 counted, const struct mt_estimate seen[MT_NR_LEVELS],
		      struct mt_estimate served[MT_NR_LEVELS]);

#endif
