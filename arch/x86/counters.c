// SPDX-License-Identifier: GPL-2.0
/* Cache events, for x86 guests that get counters but neither PEBS nor IBS. */
#include <string.h>
#include "arch/vendor.h"
#include "arch/x86/models.h"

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

/* The generic events of the last level need a register that many hypervisors hide. These do not. */
static const struct mt_counter retired_misses[] = {
	{ MT_LEVEL_L2_MISS, "mem_load_retired.l2_miss", 0x10d1 },
	{ MT_LEVEL_L3_MISS, "mem_load_retired.l3_miss", 0x20d1 },
	{ 0 },
};

static bool claims(const struct mt_pmu *pmu)
{
	return (strcmp(pmu->name, "cpu") == 0 || g_str_has_prefix(pmu->name, "cpu_")) &&
	       mt_pmu__has(pmu, "format", "umask");
}

static void add_generic(struct mt_planner *planner, const struct mt_counter *counter)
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

static void add_raw(struct mt_planner *planner, const struct mt_counter *counter)
{
	struct mt_planned_event event = mt_planner__counter(planner, counter, MT_OP_LOAD);
	g_autofree char *terms = g_strdup_printf("event=%#llx,umask=%#llx", counter->code & 0xff,
						 counter->code >> 8);

	mt_planner__exclude_guests(planner, &event);
	if (mt_planner__encode(planner, &event, terms))
		mt_planner__add(planner, &event, 1);
}

static void plan(struct mt_planner *planner)
{
	bool has_raw = mt_x86_model__counts_retired_misses(mt_x86_model__of_pmu(&planner->pmu));
	/* AMD counts its L3 outside the cores, where no task can be told. */
	bool skips_last_level = has_raw || mt_machine__family(planner->machine) == MT_CPU_AMD;

	if (!mt_planner__can_count(planner, MT_OP_LOAD))
		return;
	for (const struct mt_counter *counter = counters; counter->name; counter++)
		if (!skips_last_level || (counter->code & 0xff) != PERF_COUNT_HW_CACHE_LL)
			add_generic(planner, counter);
	for (const struct mt_counter *counter = retired_misses; has_raw && counter->name; counter++)
		add_raw(planner, counter);
}

const struct mt_vendor mt_x86_counters = {
	.method = MT_METHOD_COUNTERS,
	.source = MT_SOURCE_COUNTERS,
	.pmus = { "cpu", "cpu_*" },
	.claims = claims,
	.plan = plan,
};
