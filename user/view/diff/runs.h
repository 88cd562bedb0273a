/* SPDX-License-Identifier: GPL-2.0 */
/* The runs of both sides of a diff, reduced to what is compared. */
#ifndef MT_DIFF_RUNS_H
#define MT_DIFF_RUNS_H

#include "gather/gather.h"
#include "view/diff/change.h"

enum mt_scope {
	MT_SCOPE_ALL,
	MT_SCOPE_CONTAINER,
	MT_SCOPE_FUNCTION,
	MT_NR_SCOPES
};

/* The measures before these are the shares of the levels, as enum mt_level. */
enum mt_measure {
	MT_MEASURE_LATENCY = MT_LEVEL_NONE,
	MT_MEASURE_MEMORY, /* the timer's share of time at memory accesses */
	MT_MEASURE_SHARE,  /* of a container or function in the whole run */
	MT_MEASURE_RATE,   /* page faults a second */
	MT_NR_MEASURES
};

struct mt_runs {
	struct mt_profile *first; /* without tallies; every other run compares with it */
	char *first_name;
	enum mt_op op; /* what the shares are of; the timer's are of all samples */
	GPtrArray *sides[MT_NR_SIDES];
	GPtrArray *notes;
	/* Every name that any run has, as keys; their values are the greatest share of a run. */
	GHashTable *names[MT_NR_SCOPES];
	__u32 levels; /* those that any run has, as a mask */
	__u64 samples[MT_NR_SIDES];
};

void mt_runs__needs(struct mt_needs *needs);

struct mt_runs *mt_runs__new(void);
void mt_runs__free(struct mt_runs *runs);

typedef struct mt_runs MtRuns;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtRuns, mt_runs__free)

/* Refuses a run that is too thin or too lossy, or that does not compare with the first. */
int mt_runs__add(struct mt_runs *runs, enum mt_side side, const char *name,
		 const struct mt_profile *profile);

/* Whether the source and the samples can tell. */
bool mt_runs__measure(const struct mt_runs *runs, enum mt_scope scope, enum mt_measure measure);
/* For a level that no run has: the greatest share of a run that may be from it, unreported. */
double mt_runs__hidden_share(const struct mt_runs *runs, enum mt_level level);
/* From the runs that have a value. @name is "" for MT_SCOPE_ALL. */
void mt_runs__read(const struct mt_runs *runs, enum mt_scope scope, const char *name,
		   enum mt_measure measure, struct mt_readings *readings);

#endif
