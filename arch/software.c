// SPDX-License-Identifier: GPL-2.0
/* The kernel's own events, which need no PMU. */
#include "arch/vendor.h"

#define NS_PER_S	 1000000000ULL
#define TIMER_DEFAULT_HZ 350
/* The kernel stretches shorter periods to this, yet reports the period that was asked for. */
#define TIMER_MIN_PERIOD_NS 10000

static void add_event(struct mt_planner *planner, const char *name, __u64 config)
{
	struct mt_planned_event event = mt_planner__event(planner, name, MT_OP_UNKNOWN, 0);

	event.attr.type = PERF_TYPE_SOFTWARE;
	event.attr.config = config;
	event.perf_name = g_strconcat(name, "/", NULL);
	mt_planner__add(planner, &event, 1);
}

static void plan_timer(struct mt_planner *planner)
{
	struct mt_plan_request *request = &planner->request;

	if (!request->period)
		request->period = NS_PER_S / (request->freq ?: TIMER_DEFAULT_HZ);
	if (request->period < TIMER_MIN_PERIOD_NS)
		mt_planner__reject(planner,
				   "the timer cannot tick every %llu ns; give -c at least %d "
				   "(nanoseconds), or -F at most %llu",
				   request->period, TIMER_MIN_PERIOD_NS,
				   NS_PER_S / TIMER_MIN_PERIOD_NS);
	else
		add_event(planner, "cpu-clock", PERF_COUNT_SW_CPU_CLOCK);
}

static void plan_faults(struct mt_planner *planner)
{
	struct mt_plan_request *request = &planner->request;

	if (request->ops) {
		mt_planner__reject(planner, "-t cannot go with --source faults: a page fault does "
					    "not say whether it was a load or a store");
		return;
	}
	if (!request->period && !request->freq)
		request->period = 1;
	add_event(planner, "minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN);
	add_event(planner, "major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

const struct mt_vendor mt_software_timer = { MT_METHOD_TIMER, MT_SOURCE_TIMER, .plan = plan_timer };
const struct mt_vendor mt_software_faults = { MT_METHOD_FAULTS, MT_SOURCE_FAULTS,
					      .plan = plan_faults };
