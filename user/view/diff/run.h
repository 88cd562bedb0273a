/* SPDX-License-Identifier: GPL-2.0 */
/* One run of a diff, reduced to what is compared. */
#ifndef MT_RUN_H
#define MT_RUN_H

#include "view/diff/runs.h"
#include "view/waits.h"

struct mt_weight {
	double events, squares;
};

/* One container or function in one run. */
struct mt_run_group {
	__u64 samples;
	struct mt_weight all, at_memory, levels[MT_NR_LEVELS];
	struct mt_weight whole; /* for a function: all of the containers that run it */
	struct mt_weight timed; /* the samples that have a latency */
	double cycles, cycles_squared, level_cycles[MT_NR_LEVELS];
	struct mt_wait wait; /* all zeros without one */
	double working_set;  /* 0 or NAN without one */
};

struct mt_run_cause {
	char *name, *owner, *place, *fix; /* the last two of the costliest of that name and owner */
	double share, share_of_all, samples;
};

struct mt_diff_run {
	GHashTable *groups[MT_NR_SCOPES]; /* by name; NULL if the profile lacks the table */
	double folded[MT_NR_SCOPES];	  /* the share that lost its name */
	double nameless[MT_NR_SCOPES];	  /* the share that never had one */
	/* Shares of the samples. Buffers lose those of busy moments; the kernel skips any alike. */
	double lost, skipped;
	double undecoded; /* the share of the timer's time */
	double duration_s, commands, command_cpu_s;
	bool has_waits;
	GPtrArray *causes; /* struct mt_run_cause; NULL if the profile cannot tell them */
};

/* The group of a name that no sample had is empty. */
const struct mt_run_group *mt_diff_run__group(const struct mt_diff_run *run, enum mt_scope scope,
					      const char *name);

#endif
