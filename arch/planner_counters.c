// SPDX-License-Identifier: GPL-2.0
/* The steps of planning that all tables of counters share. */
#include <string.h>
#include "arch/vendor.h"

struct mt_planned_event mt_planner__counter(struct mt_planner *planner,
					    const struct mt_counter *counter, enum mt_op op)
{
	struct mt_planned_event event =
		mt_planner__event(planner, counter->name, op, MT_COUNTER_HZ);

	event.meaning.level = counter->level;
	/* Tallies tell events apart by name. */
	if (planner->is_one_core_type)
		g_snprintf(event.meaning.name, sizeof(event.meaning.name), "%s/%s",
			   planner->pmu.name, counter->name);
	return event;
}

bool mt_planner__can_count(struct mt_planner *planner, enum mt_op op)
{
	unsigned int loads_and_stores = 1U << MT_OP_LOAD | 1U << MT_OP_STORE;

	if (mt_planner__wants(planner, op))
		return true;
	if (op == MT_OP_UNKNOWN && (planner->request.ops & loads_and_stores) == loads_and_stores)
		return true;
	mt_planner__problem(planner, "the cache events of %s count %s; leave out -t",
			    planner->pmu.name,
			    op == MT_OP_LOAD ? "only loads" : "loads and stores together");
	return false;
}

/* The names of the groups in @mask, or NULL. */
static char *names_of(const struct mt_plan *plan, __u64 mask)
{
	GString *names = g_string_new(NULL);

	for (unsigned int i = 0; i < MIN(plan->groups->len, 64); i++)
		if (mask >> i & 1)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       mt_plan__group(plan, i)->events[0].meaning.name);
	return g_string_free(names, !names->len);
}

static void remove_dead(struct mt_planner *planner)
{
	const struct mt_plan_request *request = &planner->request;
	struct mt_plan *plan = planner->plan;
	g_autofree char *refused = names_of(plan, request->refused_groups);
	g_autofree char *silent = names_of(plan, request->silent_groups);

	if (refused)
		mt_planner__problem(planner, "the kernel cannot count %s here", refused);
	if (silent)
		mt_planner__problem(planner, "%s opened but never fired on a busy CPU", silent);
	for (unsigned int i = MIN(plan->groups->len, 64); i--;)
		if ((request->refused_groups | request->silent_groups) >> i & 1)
			g_array_remove_index(plan->groups, i);
}

static __u32 levels_counted_by(const struct mt_plan *plan, const char *pmu)
{
	__u32 counted = 0;

	for (unsigned int i = 0; i < plan->groups->len; i++)
		if (strcmp(mt_plan__group(plan, i)->pmu, pmu) == 0)
			counted |= MT_LEVEL_BIT(mt_plan__group(plan, i)->events[0].meaning.level);
	return counted;
}

static void remove_too_few(struct mt_plan *plan)
{
	for (unsigned int i = plan->groups->len; i--;)
		if (!mt_counters__suffice(levels_counted_by(plan, mt_plan__group(plan, i)->pmu)))
			g_array_remove_index(plan->groups, i);
}

void mt_planner__prune_counters(struct mt_planner *planner)
{
	struct mt_plan *plan = planner->plan;

	/* The request's masks are about the plan as it is without them. */
	remove_too_few(plan);
	if (!plan->groups->len)
		return;
	remove_dead(planner);
	remove_too_few(plan);
	if (!plan->groups->len)
		mt_planner__problem(
			planner, "%s",
			mt_machine__is_guest(planner->machine) ?
				"have the hypervisor pass on cache events, or use --source timer" :
				"end any program that holds the PMU, or use --source timer");
	mt_planner__note(planner,
			 "Levels are estimates from differences between cache counters, which "
			 "prefetches and write-backs distort.");
}
