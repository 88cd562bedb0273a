/* SPDX-License-Identifier: GPL-2.0 */
/* The runs of both sides of a diff, reduced to what is compared. */
#ifndef MT_DIFF_RUNS_H
#define MT_DIFF_RUNS_H

#include "view/diff/change.h"
#include "view/view.h"

enum mt_scope {
	MT_SCOPE_ALL,
	MT_SCOPE_CONTAINER,
	MT_SCOPE_FUNCTION,
	MT_NR_SCOPES
};

/* The measures before these are the shares of the levels, as enum mt_level. */
enum mt_measure {
	/* These grow with the work, and are for each of mt_runs__per(). */
	MT_MEASURE_TIME = MT_LEVEL_NONE,
	MT_MEASURE_WAIT, /* CPU time at waits for memory, and at the kernel's work on memory */
	MT_MEASURE_WAIT_CYCLES,
	MT_MEASURE_TRAFFIC,
	MT_MEASURE_FAULTS,

	MT_MEASURE_LATENCY, /* in cycles */
	MT_MEASURE_LATENCY_NS,
	MT_MEASURE_WORKING_SET,
	MT_MEASURE_RATE,   /* page faults a second */
	MT_MEASURE_MEMORY, /* the timer's share of time at memory accesses */
	MT_MEASURE_SHARE,  /* of a function in the containers that run it */
	MT_MEASURE_CAUSE,  /* its cost_share; see causes.h */
	MT_NR_MEASURES
};

static inline bool mt_measure__is_level(enum mt_measure measure)
{
	return measure < MT_MEASURE_TIME;
}

static inline bool mt_measure__is_share(enum mt_measure measure)
{
	return mt_measure__is_level(measure) || measure >= MT_MEASURE_MEMORY;
}

static inline bool mt_measure__is_cost(enum mt_measure measure)
{
	return measure >= MT_MEASURE_TIME && measure <= MT_MEASURE_FAULTS;
}

enum mt_per {
	MT_PER_SECOND,
	MT_PER_RUN,
	MT_PER_OPERATION,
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
	__u64 operations[MT_NR_SIDES]; /* of a run; 0 if they were not given */
	bool are_commands;	       /* each of which ran to its end */
	const struct mt_request *request;
};

void mt_runs__needs(const struct mt_request *request, struct mt_needs *needs);

struct mt_runs *mt_runs__new(const struct mt_request *request);
void mt_runs__free(struct mt_runs *runs);

typedef struct mt_runs MtRuns;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtRuns, mt_runs__free)

/* Refuses a run that is too thin or too lossy, or that does not compare with the first. */
int mt_runs__add(struct mt_runs *runs, enum mt_side side, const char *name,
		 const struct mt_profile *profile);

enum mt_per mt_runs__per(const struct mt_runs *runs);
/* Whether the source and the samples can tell. */
bool mt_runs__measure(const struct mt_runs *runs, enum mt_scope scope, enum mt_measure measure);
/* For a level that no run has: the greatest share of a run that may be from it, unreported. */
double mt_runs__hidden_share(const struct mt_runs *runs, enum mt_level level);
/* From the runs that have a value. @name is "" for MT_SCOPE_ALL. */
void mt_runs__read(const struct mt_runs *runs, enum mt_scope scope, const char *name,
		   enum mt_measure measure, struct mt_readings *readings);
/* What lies behind the share of @level in all: the cycles waited there, or else its accesses. */
void mt_runs__read_level(const struct mt_runs *runs, enum mt_level level,
			 struct mt_readings *readings, double *old_whole);

#endif
