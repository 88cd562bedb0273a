/* SPDX-License-Identifier: GPL-2.0 */
/* From a description of a machine to the groups of perf events to open. No system calls. */
#ifndef MT_PLAN_H
#define MT_PLAN_H

#include <stdbool.h>
#include <glib.h>
#include <linux/perf_event.h>
#include "terms.h"

#define MT_MAX_GROUP_EVENTS 4

struct mt_machine;

/* What --source can ask for; auto tries the first three in this order. */
enum mt_method {
	MT_METHOD_PRECISE,
	MT_METHOD_COUNTERS,
	MT_METHOD_TIMER,
	MT_METHOD_FAULTS,
	MT_METHOD_AUTO,
};

extern const char *const mt_method_names[];

struct mt_plan_request {
	__u64 period, freq;  /* at most one is set; with neither, the source's default */
	int ldlat;	     /* -1 for the source's default */
	unsigned int ops;    /* a mask of 1 << MT_OP_*; 0 for all that the source has */
	unsigned int mode;   /* MT_TRAIT_USER_ONLY, MT_TRAIT_KERNEL_ONLY, or 0 for both */
	const char *event;   /* -e PMU/TERMS/, or NULL */
	unsigned int fields; /* enum mt_field: decides attr.sample_type */
	/* Masks of the groups of a counters plan that did not open, or never fired: left out. */
	__u64 refused_groups, silent_groups;
};

struct mt_planned_event {
	struct mt_event meaning;
	struct perf_event_attr attr; /* complete, but for disabled, read_format and the clock */
	bool sampling;		     /* false for a leader that only has to be scheduled */
	char *perf_name; /* as perf's -e starts it, such as cpu/mem-loads or cpu-clock/ */
};

struct mt_planned_group {
	char *pmu;
	char *cpus; /* a CPU list, or NULL for every CPU */
	unsigned int nr_events;
	struct mt_planned_event events[MT_MAX_GROUP_EVENTS]; /* the leader is first */
};

struct mt_plan {
	enum mt_source source;
	GArray *groups;	    /* struct mt_planned_group; empty if the method is not available */
	char *refusal;	    /* then: the cause and the next step, in one line */
	bool wrong_usage;   /* the refusal is the request's fault, not the machine's */
	bool drops_samples; /* by design: the events count samples that BPF never gets */
	GPtrArray *notes;   /* what a reader of the report must know, such as an event left out */
};

/* Shell patterns, without repeats, for the PMUs that a plan may use. The caller unrefs the array.
 */
GPtrArray *mt_plan__pmu_patterns(void);

/* Never NULL. @method is not MT_METHOD_AUTO. */
struct mt_plan *mt_plan__new(const struct mt_machine *machine, enum mt_method method,
			     const struct mt_plan_request *request);
struct mt_plan *mt_plan__copy(const struct mt_plan *plan);
void mt_plan__free(struct mt_plan *plan);

typedef struct mt_plan MtPlan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtPlan, mt_plan__free)

/* The whole event in perf's syntax, with its present rate. The caller frees it. */
char *mt_planned_event__perf_string(const struct mt_planned_event *event);

static inline struct mt_planned_group *mt_plan__group(const struct mt_plan *plan, unsigned int i)
{
	return &g_array_index(plan->groups, struct mt_planned_group, i);
}

#endif
