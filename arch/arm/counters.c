// SPDX-License-Identifier: GPL-2.0
/* Arm's PMUv3 cache events: the common ones, under the table of the core in cores.c. */
#include "arch/arm/cores.h"
#include "arch/vendor.h"

static const struct mt_counter common[] = {
	{ MT_COUNTS_ALL, "l1d_cache" },
	{ MT_LEVEL_L1_MISS, "l1d_cache_refill" },
	{ MT_LEVEL_L2_MISS, "l2d_cache_refill" },
	{ MT_LEVEL_L3_MISS, "l3d_cache_refill" },
	{ 0 },
};

static bool claims(const struct mt_pmu *pmu)
{
	return g_str_has_prefix(pmu->name, "armv8") || g_str_has_prefix(pmu->name, "armv9");
}

static bool has_level(const struct mt_counter *counters, enum mt_level level)
{
	for (; counters && counters->name; counters++)
		if (counters->level == level)
			return true;
	return false;
}

static void add_counter(struct mt_planner *planner, const struct mt_counter *counter, enum mt_op op)
{
	struct mt_planned_event event = mt_planner__counter(planner, counter, op);
	g_autofree char *terms = g_strdup_printf("event=%#llx", counter->code);

	/* Any code opens, whether or not the core implements it. */
	if (!counter->code && !mt_pmu__has(&planner->pmu, "events", counter->name))
		mt_planner__problem(planner, "%s does not count %s", planner->pmu.name,
				    counter->name);
	else if (mt_planner__encode(planner, &event, counter->code ? terms : counter->name))
		mt_planner__add(planner, &event, 1);
}

static void plan(struct mt_planner *planner)
{
	const struct mt_pmu *pmu = &planner->pmu;
	const struct mt_counter_table *table = mt_arm_core__find(mt_pmu__midr(pmu))->counters;
	const struct mt_counter *own = table ? table->counters : NULL;
	enum mt_op op = table ? table->op : MT_OP_UNKNOWN;

	if (!mt_planner__can_count(planner, op))
		return;
	if (!own && !mt_pmu__has(pmu, "events", common[0].name)) {
		mt_planner__problem(planner, "%s lists no cache events%s", pmu->name,
				    mt_machine__is_guest(pmu->machine) ? ": " MT_GUEST_ADVICE : "");
		return;
	}
	for (const struct mt_counter *counter = common; counter->name; counter++)
		if (!has_level(own, counter->level))
			add_counter(planner, counter, op);
	for (; own && own->name; own++)
		add_counter(planner, own, op);
}

const struct mt_vendor mt_arm_counters = {
	.method = MT_METHOD_COUNTERS,
	.source = MT_SOURCE_COUNTERS,
	.pmus = { "armv[89]*" },
	.claims = claims,
	.plan = plan,
};
