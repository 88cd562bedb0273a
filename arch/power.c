// SPDX-License-Identifier: GPL-2.0
/* IBM POWER's marked events. Their codes hold the sampling mode, and precise_ip means nothing. */
#include <string.h>
#include "arch/vendor.h"

/* No other core PMU has event codes this wide. */
static bool claims(const struct mt_pmu *pmu)
{
	return strcmp(pmu->name, "cpu") == 0 && (mt_pmu__term_width(pmu, "event") > 32 ||
						 mt_machine__family(pmu->machine) == MT_CPU_POWER);
}

static void add_event(struct mt_planner *planner, const char *name, const char *terms)
{
	struct mt_planned_event event =
		mt_planner__event(planner, name, MT_OP_UNKNOWN, MT_PRECISE_HZ);

	if (!mt_planner__encode(planner, &event, terms))
		return;
	if (mt_planner__is_event(planner, &event, "mem-loads"))
		event.meaning.op = MT_OP_LOAD;
	else if (mt_planner__is_event(planner, &event, "mem-stores"))
		event.meaning.op = MT_OP_STORE;
	event.meaning.traits = MT_TRAIT_MARKED_ONLY;
	mt_planner__add(planner, &event, 1);
}

static void add_listed(struct mt_planner *planner, const char *name, enum mt_op op)
{
	if (!mt_planner__wants(planner, op))
		return;
	if (mt_pmu__has(&planner->pmu, "events", name))
		add_event(planner, name, name);
	else
		mt_planner__problem(planner, "cpu has no %s event", mt_op_names[op]);
}

static void plan(struct mt_planner *planner)
{
	const struct mt_pmu *pmu = &planner->pmu;

	/* The driver drops samples whose instruction type is not known. */
	planner->plan->drops_samples = true;
	if (planner->custom) {
		add_event(planner, planner->custom->name, planner->custom->terms);
	} else if (mt_pmu__has(pmu, "events", "mem-loads") ||
		   mt_pmu__has(pmu, "events", "mem-stores")) {
		/* A core has one sampling mode at a time, so these take turns. */
		add_listed(planner, "mem-loads", MT_OP_LOAD);
		add_listed(planner, "mem-stores", MT_OP_STORE);
	} else if (mt_pmu__has(pmu, "events", "mem_access")) {
		/* POWER8 has one event for both. */
		add_event(planner, "mem_access", "mem_access");
	}
}

static const char *explain_absence(const struct mt_machine *machine)
{
	return "the kernel lists no memory events, as when it is too old for this POWER CPU and "
	       "uses the generic PMU; boot a newer kernel, in the CPU's native mode";
}

const struct mt_vendor mt_power_marked_events = {
	.method = MT_METHOD_PRECISE,
	.source = MT_SOURCE_POWER,
	.pmus = { "cpu" },
	.claims = claims,
	.plan = plan,
	.family = MT_CPU_POWER,
	.explain_absence = explain_absence,
};
