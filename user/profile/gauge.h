/* SPDX-License-Identifier: GPL-2.0 */
/* A quantity that is read while sampling, such as a resident size, and not counted from samples. */
#ifndef MT_GAUGE_H
#define MT_GAUGE_H

#include "profile/tally.h"

/* What one figure for a stretch of time is. */
enum mt_gauge_kind {
	MT_GAUGE_PEAK,
	MT_GAUGE_MEAN, /* over time */
	MT_GAUGE_RISE, /* of a counter */
};

struct mt_gauge {
	/* Its spec points back here. It requires one dimension, whose labels each have a value. */
	struct mt_tally_spec spec;
	const char *unit, *help;
	enum mt_gauge_kind kind;
	__u64 interval_ns; /* it is read when a sample comes, but no more often than this */
	/* Optional. Whether a sample with these labels is a reason to read it. */
	bool (*is_due)(const union mt_label *labels);
	/* NAN if it cannot be read. @root is "" for this machine. @cgroup may be NULL. */
	double (*read)(const char *root, const char *cgroup, __u32 pid);
};

/* Those of containers, which the exporter reads: their specs have only a name. Ends with NULL. */
extern const struct mt_gauge *const mt_gauges[];
/* Those of a process that wait for its locks, and so are read by a helper. Ends with NULL. */
extern const struct mt_gauge *const mt_locking_gauges[];
extern const struct mt_gauge mt_gauge_resident, mt_gauge_faulted, mt_gauge_refaulted;

/* A task of the cgroup, by which to find its resctrl group; 0 where there are no groups. */
__u32 mt_gauge__resctrl_task(const char *root, const char *cgroup);

/* Of one row of its tally, or NAN. */
double mt_gauge__value(const struct mt_gauge *gauge, const struct mt_cell *cell);

#endif
