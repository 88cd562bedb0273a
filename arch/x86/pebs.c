// SPDX-License-Identifier: GPL-2.0
/* Intel PEBS. No list of models decides what is opened: each PMU's files say what it can do. */
#include <string.h>
#include "arch/vendor.h"
#include "arch/x86/models.h"
#include "sample.h"

#define DEFAULT_LDLAT 30
#define MIN_LDLAT     3
/* From Golden Cove on, caps/max_precise says 3, but mem-loads accepts at most 2. */
#define USUAL_PRECISE_IP 2

static bool claims(const struct mt_pmu *pmu)
{
	if (strcmp(pmu->name, "cpu") != 0)
		return g_str_has_prefix(pmu->name, "cpu_");
	if (mt_pmu__term_width(pmu, "event") > 32)
		return false;
	return mt_pmu__has(pmu, "events", "mem-loads") ||
	       mt_pmu__has(pmu, "events", "mem-stores") ||
	       mt_machine__family(pmu->machine) == MT_CPU_INTEL;
}

static struct mt_planned_event precise_event(struct mt_planner *planner, const char *name,
					     enum mt_op op, unsigned int precise_ip)
{
	struct mt_planned_event event = mt_planner__event(planner, name, op, MT_PRECISE_HZ);

	event.attr.precise_ip = precise_ip;
	event.meaning.traits = mt_x86_model__pebs_traits(mt_x86_model__of_pmu(&planner->pmu));
	mt_planner__exclude_guests(planner, &event);
	/* Without it, the kernel refuses a program that takes stacks on a precise event. */
	if (planner->request.fields & MT_FIELD_STACK)
		event.attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	return event;
}

/* Where a PMU lists mem-loads-aux, loads get their data source only while it is scheduled too. */
static void add_loads(struct mt_planner *planner, struct mt_planned_event *loads)
{
	struct mt_planned_event group[2];

	loads->meaning.op = MT_OP_LOAD;
	loads->meaning.ldlat = mt_pmu__term(&planner->pmu, "ldlat", &loads->attr);
	if (!mt_pmu__has(&planner->pmu, "events", "mem-loads-aux")) {
		mt_planner__add(planner, loads, 1);
		return;
	}
	group[0] = (struct mt_planned_event){
		.meaning = loads->meaning,
		.attr = { .size = sizeof(loads->attr),
			  .exclude_user = loads->attr.exclude_user,
			  .exclude_kernel = loads->attr.exclude_kernel },
	};
	mt_planner__exclude_guests(planner, &group[0]);
	group[1] = *loads;
	if (!mt_planner__encode(planner, &group[0], "mem-loads-aux")) {
		g_free(loads->perf_name);
		return;
	}
	g_strlcpy(group[0].meaning.name, "mem-loads-aux", sizeof(group[0].meaning.name));
	mt_planner__add(planner, group, 2);
}

static char *with_threshold(struct mt_planner *planner, const char *terms, int ldlat)
{
	unsigned int width = mt_pmu__term_width(&planner->pmu, "ldlat");

	if (planner->request.ldlat >= 0 && width && width < 32 && (unsigned int)ldlat >> width)
		mt_planner__reject(planner, "--ldlat %d is too high: %s takes at most %u cycles",
				   ldlat, planner->pmu.name, (1U << width) - 1);
	if (!mt_pmu__has(&planner->pmu, "format", "ldlat"))
		return g_strdup(terms);
	return g_strdup_printf("%s,ldlat=%d", terms, MAX(ldlat, MIN_LDLAT));
}

static void plan_loads(struct mt_planner *planner, unsigned int precise_ip)
{
	struct mt_planned_event event = precise_event(planner, "mem-loads", MT_OP_LOAD, precise_ip);
	int ldlat = planner->request.ldlat < 0 ? DEFAULT_LDLAT : planner->request.ldlat;
	g_autofree char *terms = with_threshold(planner, "mem-loads", ldlat);

	if (mt_planner__encode(planner, &event, terms))
		add_loads(planner, &event);
}

static void plan_stores(struct mt_planner *planner, unsigned int precise_ip)
{
	struct mt_planned_event event =
		precise_event(planner, "mem-stores", MT_OP_STORE, precise_ip);

	if (mt_planner__encode(planner, &event, "mem-stores"))
		mt_planner__add(planner, &event, 1);
}

static void plan_custom(struct mt_planner *planner, unsigned int precise_ip)
{
	const struct mt_event_spec *custom = planner->custom;
	struct mt_planned_event event = precise_event(planner, custom->name, MT_OP_UNKNOWN,
						      custom->precise_ip ?: precise_ip);
	g_autofree char *terms = NULL;

	if (!mt_planner__encode(planner, &event, custom->terms))
		return;
	if (!event.attr.config)
		mt_planner__reject(planner, "-e %s names no event; add one, such as %s/mem-loads/",
				   planner->request.event, custom->pmu);
	if (!mt_planner__is_event(planner, &event, "mem-loads")) {
		if (mt_planner__is_event(planner, &event, "mem-stores"))
			event.meaning.op = MT_OP_STORE;
		mt_planner__add(planner, &event, 1);
		return;
	}
	if (planner->request.ldlat >= 0) {
		terms = with_threshold(planner, custom->terms, planner->request.ldlat);
		g_clear_pointer(&event.perf_name, g_free);
		if (!mt_planner__encode(planner, &event, terms))
			return;
	}
	add_loads(planner, &event);
}

static void plan_listed_events(struct mt_planner *planner, unsigned int precise_ip)
{
	const struct mt_pmu *pmu = &planner->pmu;
	bool has_loads = mt_pmu__has(pmu, "events", "mem-loads");
	bool has_stores = mt_pmu__has(pmu, "events", "mem-stores");

	if (!has_loads && !has_stores) {
		if (planner->is_one_core_type)
			mt_planner__problem(planner, "%s (CPUs %s) lists no memory events",
					    pmu->name, planner->cpus ?: "unknown");
		return;
	}
	if (mt_planner__wants(planner, MT_OP_LOAD)) {
		if (has_loads)
			plan_loads(planner, precise_ip);
		else
			mt_planner__problem(planner, "%s has no load event, only one for stores",
					    pmu->name);
	}
	if (mt_planner__wants(planner, MT_OP_STORE)) {
		if (has_stores)
			plan_stores(planner, precise_ip);
		else
			mt_planner__problem(planner, "%s has no store event, only one for loads",
					    pmu->name);
	}
}

static void plan(struct mt_planner *planner)
{
	__u64 max_precise = USUAL_PRECISE_IP;
	g_autofree char *reason = mt_pmu__number(&planner->pmu, "caps/max_precise", &max_precise);

	if (reason)
		mt_planner__problem(planner, "%s", reason);
	else if (!max_precise)
		mt_planner__problem(planner, "%s has no PEBS (caps/max_precise is 0): %s",
				    planner->pmu.name,
				    mt_machine__is_guest(planner->machine) ?
					    MT_GUEST_ADVICE :
					    "a microcode update may turn it on; see dmesg");
	else if (planner->custom)
		plan_custom(planner, MIN(max_precise, USUAL_PRECISE_IP));
	else
		plan_listed_events(planner, MIN(max_precise, USUAL_PRECISE_IP));
}

static const char *explain_absence(const struct mt_machine *machine)
{
	if (mt_machine__is_guest(machine))
		return "Intel PEBS is missing: " MT_GUEST_ADVICE;
	return "the kernel lists no mem-loads event: the CPU has none (Atoms up to Tremont, Xeon "
	       "Phi), or the kernel is too old to know it; try a newer kernel, or -e with a "
	       "precise "
	       "event";
}

const struct mt_vendor mt_intel_pebs = {
	.method = MT_METHOD_PRECISE,
	.source = MT_SOURCE_PEBS,
	.pmus = { "cpu", "cpu_*" },
	.claims = claims,
	.plan = plan,
	.family = MT_CPU_INTEL,
	.explain_absence = explain_absence,
};
