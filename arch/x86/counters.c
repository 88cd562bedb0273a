// SPDX-License-Identifier: GPL-2.0
/* The kernel's generic cache events, for x86 guests that get counters but neither PEBS nor IBS. */
#include <string.h>
#include "arch/vendor.h"

#define READS(cache, result)                                              \
	(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | \
	 PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct mt_counter counters[] = {
	{ MT_COUNTS_ALL, "L1-dcache-loads", READS(L1D, ACCESS) },
	{ MT_LEVEL_L1_MISS, "L1-dcache-load-misses", READS(L1D, MISS) },
	{ MT_LEVEL_L2_MISS, "LLC-loads", READS(LL, ACCESS) },
	{ MT_LEVEL_L3_MISS, "LLC-load-misses", READS(LL, MISS) },
	{ 0 },
};

static bool claims(const struct mt_pmu *pmu)
{
	return (strcmp(pmu->name, "cpu") == 0 || g_str_has_prefix(pmu->name, "cpu_")) &&
	       mt_pmu__has(pmu, "format", "umask");
}

static void add_counter(struct mt_planner *planner, const struct mt_counter *counter)
{
	struct mt_planned_event event = mt_planner__counter(planner, counter, MT_OP_LOAD);
	struct perf_event_attr *attr = &event.attr;

	if (!mt_planner__encode(planner, &event, ""))
		return;
	attr->config = counter->code;
	g_free(event.perf_name);
	if (strcmp(planner->pmu.name, "cpu") == 0) {
		event.perf_name = g_strconcat(counter->name, "/", NULL);
	} else {
		attr->config |= (__u64)attr->type << PERF_PMU_TYPE_SHIFT;
		event.perf_name = g_strconcat(planner->pmu.name, "/", counter->name, NULL);
	}
	attr->type = PERF_TYPE_HW_CACHE;
	mt_planner__exclude_guests(planner, &event);
	mt_planner__add(planner, &event, 1);
}

static void plan(struct mt_planner *planner)
{
	/* AMD counts its L3 outside the cores, where no task can be told. */
	bool has_l3_events = mt_machine__family(planner->machine) != MT_CPU_AMD;

	if (!mt_planner__can_count(planner, MT_OP_LOAD))
		return;
	for (const struct mt_counter *counter = counters; counter->name; counter++)
		if (has_l3_events || (counter->code & 0xff) != PERF_COUNT_HW_CACHE_LL)
			add_counter(planner, counter);
}

const struct mt_vendor mt_x86_counters = {
	.method = MT_METHOD_COUNTERS,
	.source = MT_SOURCE_COUNTERS,
	.pmus = { "cpu", "cpu_*" },
	.claims = claims,
	.plan = plan,
};
