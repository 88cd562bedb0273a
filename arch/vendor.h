/* SPDX-License-Identifier: GPL-2.0 */
/* What a vendor's file provides to the planner, and what it can use. */
#ifndef MT_VENDOR_H
#define MT_VENDOR_H

#include "arch/counters.h"
#include "arch/event_spec.h"
#include "arch/plan.h"
#include "arch/pmu.h"

struct mt_planner {
	const struct mt_machine *machine;
	struct mt_plan_request request;
	const struct mt_event_spec *custom; /* -e, or NULL */
	struct mt_plan *plan;
	struct mt_pmu pmu;     /* the one being planned */
	const char *cpus;      /* its CPUs, or NULL */
	bool is_one_core_type; /* other PMUs cover other CPUs */
	GPtrArray *problems;   /* why events were left out */
};

struct mt_vendor {
	enum mt_method method;
	enum mt_source source;
	const char *pmus[4]; /* shell patterns: only the PMUs that match one are read */
	/* Whether plan() is to be called for this PMU. Without it, plan() is called once. */
	bool (*claims)(const struct mt_pmu *pmu);
	void (*plan)(struct mt_planner *planner);
	/* Optional: why a machine of this family has no such PMU, and what to do. */
	enum mt_cpu_family family;
	const char *(*explain_absence)(const struct mt_machine *machine);
};

/* Of each event on each CPU. */
#define MT_PRECISE_HZ 1000
#define MT_COUNTER_HZ 250

#define MT_GUEST_ADVICE                                                                           \
	"this is a virtual machine, and its hypervisor does not pass that on; use the host or a " \
	"bare-metal instance"

bool mt_planner__wants(const struct mt_planner *planner, enum mt_op op);

/* A sampling event with the requested fields and rate; @freq is the source's default. */
struct mt_planned_event mt_planner__event(struct mt_planner *planner, const char *name,
					  enum mt_op op, __u64 freq);
struct mt_planned_event mt_planner__counter(struct mt_planner *planner,
					    const struct mt_counter *counter, enum mt_op op);
/* Whether counters of @op can answer the request. If not, it records why. */
bool mt_planner__can_count(struct mt_planner *planner, enum mt_op op);

/* Leaves out the counters that are dead, or too few for a level mix. */
void mt_planner__prune_counters(struct mt_planner *planner);

/* Gives the event its config words and perf_name. If that fails, records why and returns false. */
bool mt_planner__encode(struct mt_planner *planner, struct mt_planned_event *event,
			const char *terms);
/* Whether the event is the one that the PMU lists as @name, whatever its thresholds. */
bool mt_planner__is_event(const struct mt_planner *planner, const struct mt_planned_event *event,
			  const char *name);
/* For every event of an x86 core PMU: any other stops KVM from lending that PMU to a new guest. */
void mt_planner__exclude_guests(struct mt_planner *planner, struct mt_planned_event *event);
/* Adds a group on the current PMU. It takes each perf_name. */
void mt_planner__add(struct mt_planner *planner, const struct mt_planned_event *events,
		     unsigned int count);

void mt_planner__note(struct mt_planner *planner, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Says why something is left out: a note if anything remains, else the refusal. */
void mt_planner__problem(struct mt_planner *planner, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Refuses the whole request as wrong usage. */
void mt_planner__reject(struct mt_planner *planner, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
