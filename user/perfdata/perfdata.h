/* SPDX-License-Identifier: GPL-2.0 */
/* Replays a recording by perf through the accounting of live samples. */
#ifndef MT_PERFDATA_H
#define MT_PERFDATA_H

#include "base/input.h"
#include "gather/gather.h"

/* The samples to count. A member that is NULL allows all. */
struct mt_selection {
	const GArray *pids, *cpus;	       /* __u32 */
	const GPtrArray *cgroups, *containers; /* paths and names, of which one must match */
};

bool mt_perfdata__has_magic(const char magic[8]);

/* A recording that is cut off or damaged after its header gives a partial profile. */
int mt_perfdata__read(struct mt_input *input, const struct mt_needs *needs,
		      const struct mt_selection *selection, struct mt_profile **profile);

#endif
