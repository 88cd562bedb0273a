// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>
#include "profile/source.h"

#define ANY	(MT_HAS_CGROUP | MT_HAS_CALLERS)
#define PRECISE (MT_HAS_ADDRESS | MT_HAS_LEVEL | MT_HAS_LATENCY | MT_HAS_SNOOP | MT_HAS_TLB)

const char *const mt_unit_names[MT_NR_UNITS + 1] = { "events", "accesses", "ns", "faults" };

const char *const mt_ability_names[] = {
	"cgroup",   "address", "callers",	   "level", "latency", "snoop", "tlb",
	"activity", "all-ops", "estimated-levels", "clock", NULL,
};

static const struct {
	enum mt_unit unit;
	unsigned int has;
} sources[MT_NR_SOURCES] = {
	[MT_SOURCE_UNKNOWN] = { MT_UNIT_EVENTS, ANY | PRECISE },
	[MT_SOURCE_PEBS] = { MT_UNIT_ACCESSES, ANY | PRECISE },
	[MT_SOURCE_IBS] = { MT_UNIT_ACCESSES, ANY | PRECISE | MT_HAS_ALL_OPS },
	[MT_SOURCE_SPE] = { MT_UNIT_ACCESSES, MT_HAS_CGROUP | PRECISE | MT_HAS_ALL_OPS },
	[MT_SOURCE_POWER] = { MT_UNIT_ACCESSES, ANY | PRECISE },
	[MT_SOURCE_COUNTERS] = { MT_UNIT_ACCESSES, ANY | MT_HAS_LEVEL | MT_HAS_ESTIMATED_LEVELS },
	[MT_SOURCE_TIMER] = { MT_UNIT_NS, ANY | MT_HAS_ADDRESS | MT_HAS_ACTIVITY | MT_HAS_ALL_OPS },
	[MT_SOURCE_FAULTS] = { MT_UNIT_FAULTS, ANY | MT_HAS_ADDRESS | MT_HAS_ALL_OPS },
};

struct mt_source_info mt_source__info(enum mt_source id)
{
	return (struct mt_source_info){ id, sources[id].unit, sources[id].has };
}
