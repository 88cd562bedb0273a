/* SPDX-License-Identifier: GPL-2.0 */
/* What the exporter remembers: totals that only grow, for a bounded number of cgroups. */
#ifndef MT_TOTALS_H
#define MT_TOTALS_H

#include "gather/gather.h"

enum mt_fault_kind {
	MT_FAULT_MINOR,
	MT_FAULT_MAJOR,
	MT_NR_FAULT_KINDS
};

/* One cgroup, or all the others. Each source fills only what it measures. */
struct mt_cgroup_totals {
	char *labels; /* as they stand between a series' braces */
	char *path;
	bool shown; /* it has series; an idle one may have given up its place */
	__u64 sampled_ns, checked_ns;

	__u64 accesses[MT_OP_NONE][MT_LEVEL_NONE];
	struct mt_cell latency[MT_OP_NONE];
	__u64 cpu_ns, undecoded_ns, memory_ns[MT_OP_STORE + 1];
	__u64 faults[MT_NR_FAULT_KINDS];
};

struct mt_totals {
	unsigned int max_shown;
	__u64 expiry_ns;
	GHashTable *accounts; /* by their labels */
	GPtrArray *shown;     /* the first is "other", which does not count against max_shown */

	struct mt_cell levels[MT_OP_NONE][MT_LEVEL_NONE]; /* of the whole machine */
	__u64 counts[MT_NR_COUNTS];			  /* or MT_UNKNOWN */
	double overhead_s;				  /* of CPU time, or NAN */
	struct mt_profile *latest;			  /* without its tallies */
};

void mt_totals__needs(struct mt_needs *needs);

struct mt_totals *mt_totals__new(unsigned int max_shown, __u64 expiry_ns);
void mt_totals__free(struct mt_totals *totals);

/* Takes @profile. The heaviest of its new cgroups get the places that are free. */
void mt_totals__add(struct mt_totals *totals, struct mt_profile *profile, __u64 now_ns);
/* Forgets the cgroups that have been idle for the expiry time, and no longer exist. */
void mt_totals__expire(struct mt_totals *totals, __u64 now_ns,
		       bool (*exists)(void *context, const char *path), void *context);

#endif
