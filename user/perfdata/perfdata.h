/* SPDX-License-Identifier: GPL-2.0 */
/* Replays a recording by perf through the accounting of live samples. */
#ifndef MT_PERFDATA_H
#define MT_PERFDATA_H

#include "base/input.h"
#include "gather/gather.h"

bool mt_perfdata__has_magic(const char magic[8]);

/* A recording that is cut off or damaged after its header gives a partial profile. */
int mt_perfdata__read(struct mt_input *input, const struct mt_needs *needs,
		      struct mt_profile **profile);

#endif
