/* SPDX-License-Identifier: GPL-2.0 */
/* What a source measures. Views go by this, and never by the source's name. */
#ifndef MT_SOURCE_H
#define MT_SOURCE_H

#include <stdbool.h>
#include "terms.h"

/* What the events of a cell, the sum of its periods, count. */
enum mt_unit {
	MT_UNIT_EVENTS, /* of a kind that memtrace does not know */
	MT_UNIT_ACCESSES,
	MT_UNIT_NS, /* of CPU time, at an access or not */
	MT_UNIT_FAULTS,
	MT_NR_UNITS
};

/* Saved profiles refer to these by name. A single sample may still lack what its source has. */
enum mt_ability {
	MT_HAS_CGROUP = 1 << 0, /* without it, the owner of a sample is its command */
	MT_HAS_ADDRESS = 1 << 1,
	MT_HAS_CALLERS = 1 << 2,
	MT_HAS_LEVEL = 1 << 3,
	MT_HAS_LATENCY = 1 << 4,
	MT_HAS_SNOOP = 1 << 5,
	MT_HAS_TLB = 1 << 6,
	MT_HAS_ACTIVITY = 1 << 7, /* see enum mt_activity */
	MT_HAS_ALL_OPS = 1 << 8,  /* one event samples every op, so the ops' periods add up */
	/* Levels are differences between counters, whose samples are not at an access. */
	MT_HAS_ESTIMATED_LEVELS = 1 << 9,
	MT_HAS_CLOCK = 1 << 10, /* samples have the time of day, as in a live run; see step.h */
};

/* Both end with NULL. An ability's name has the index of its bit. */
extern const char *const mt_unit_names[], *const mt_ability_names[];

struct mt_source_info {
	enum mt_source id; /* only for its name */
	enum mt_unit unit;
	unsigned int has; /* enum mt_ability */
	unsigned int ops; /* a mask of 1 << MT_OP_*, as --type chose; 0 for all */
};

/* What that source usually measures. A run changes its own copy. */
struct mt_source_info mt_source__info(enum mt_source id);

static inline bool mt_source__has(const struct mt_source_info *source, unsigned int abilities)
{
	return (source->has & abilities) == abilities;
}

#endif
