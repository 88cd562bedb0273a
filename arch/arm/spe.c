// SPDX-License-Identifier: GPL-2.0
/* Planning Arm SPE. It writes records to a buffer and never runs BPF; spe_decoder.c reads them. */
#include <string.h>
#include "arch/traits.h"
#include "arch/vendor.h"
#include "sample.h"

#define PERIOD_STEP    256
#define MAX_PERIOD     0xffffff00ULL
#define DEFAULT_PERIOD (256 * 1024)
/* SPE has no frequency mode. This many loads and stores a second make a rate a period. */
#define NOMINAL_ACCESSES_PER_S 1000000000ULL
/* Jitter keeps samples out of step with loops, but adds up to 255 ops to each period. */
#define MIN_JITTER_PERIOD (64 * 1024)

static bool claims(const struct mt_pmu *pmu)
{
	return g_str_has_prefix(pmu->name, "arm_spe");
}

/* The driver adjusts a period silently, and records do not carry it, so do the same here. */
static __u64 true_period(const struct mt_plan_request *request, __u64 min_interval)
{
	__u64 period = request->period	     ?:
			       request->freq ? NOMINAL_ACCESSES_PER_S / request->freq :
					       DEFAULT_PERIOD;

	return MAX(MIN(period, MAX_PERIOD) / PERIOD_STEP * PERIOD_STEP, min_interval);
}

static char *terms_for(struct mt_planner *planner, __u64 period)
{
	const struct mt_plan_request *request = &planner->request;
	GString *terms = g_string_new("ts_enable=1");

	if (request->fields & MT_FIELD_PHYS)
		g_string_append(terms, ",pa_enable=1");
	if (period >= MIN_JITTER_PERIOD && mt_pmu__has(&planner->pmu, "format", "jitter"))
		g_string_append(terms, ",jitter=1");
	if (mt_planner__wants(planner, MT_OP_LOAD))
		g_string_append(terms, ",load_filter=1");
	if (mt_planner__wants(planner, MT_OP_STORE))
		g_string_append(terms, ",store_filter=1");
	if (request->ldlat > 0)
		g_string_append_printf(terms, ",min_latency=%d", request->ldlat);
	if (planner->custom && *planner->custom->terms)
		g_string_append_printf(terms, ",%s", planner->custom->terms);
	return g_string_free(terms, FALSE);
}

static void state_limits(struct mt_planner *planner, const struct mt_planned_event *event)
{
	__u64 midr = mt_pmu__midr(&planner->pmu);
	g_autofree char *core = mt_arm_core__name(midr);

	if (mt_arm_core__find(midr)->spe_codes == MT_SPE_CODES_UNKNOWN)
		mt_planner__note(planner,
				 "The data source codes of this CPU (%s) are not known, so levels "
				 "come from SPE's coarser event bits.",
				 midr ? core : "unidentified");
	if (event->meaning.ldlat && mt_pmu__term(&planner->pmu, "store_filter", &event->attr))
		mt_planner__note(planner, "SPE's latency threshold applies to stores too.");
}

static unsigned int traits_of(const struct mt_pmu *pmu, const struct perf_event_attr *attr)
{
	__u64 events = 0;

	g_free(mt_pmu__number(pmu, "caps/event_filter", &events));
	return mt_spe__traits(attr, 0, mt_arm_core__find(mt_pmu__midr(pmu))->spe_codes, events);
}

static void plan(struct mt_planner *planner)
{
	const struct mt_pmu *pmu = &planner->pmu;
	unsigned int width = mt_pmu__term_width(pmu, "min_latency");
	struct mt_plan_request asked = planner->request;
	__u64 min_interval = PERIOD_STEP;
	g_autofree char *reason = mt_pmu__number(pmu, "caps/min_interval", &min_interval);
	g_autofree char *terms = NULL;
	struct mt_planned_event event;

	if (reason) {
		mt_planner__problem(planner, "%s", reason);
		return;
	}
	if (asked.ldlat > 0 && width && width < 32 && (unsigned int)asked.ldlat >> width)
		mt_planner__reject(planner, "--ldlat %d is too high: SPE takes at most %u cycles",
				   asked.ldlat, (1U << width) - 1);
	planner->request.period = true_period(&asked, CLAMP(min_interval, PERIOD_STEP, MAX_PERIOD));
	event = mt_planner__event(planner, "arm_spe", MT_OP_UNKNOWN, 0);
	planner->request = asked;
	terms = terms_for(planner, event.attr.sample_period);
	if (!mt_planner__encode(planner, &event, terms))
		return;
	event.meaning.ldlat = mt_pmu__term(pmu, "min_latency", &event.attr);
	event.meaning.traits = traits_of(pmu, &event.attr);
	state_limits(planner, &event);
	mt_planner__add(planner, &event, 1);
}

static const char *explain_absence(const struct mt_machine *machine)
{
	const char *meltdown = mt_machine__text(machine, MT_CPU_DIR "/vulnerabilities/meltdown");
	const struct mt_arm_core *core = mt_arm_core__find(mt_machine__midr(machine, 0));
	const char *cmdline = mt_machine__text(machine, "proc/cmdline");

	if (core->lacks_spe)
		return "this core has no SPE, so it cannot sample accesses; use --source counters";
	if (mt_machine__is_guest(machine))
		return "Arm SPE is missing: " MT_GUEST_ADVICE;
	if (strstr(meltdown, "PTI") || strstr(cmdline, "kpti=1") || strstr(cmdline, "kpti=on"))
		return "Arm SPE cannot work while KPTI is on; boot with kpti=off if this machine "
		       "can do without that mitigation";
	if (!strstr(mt_machine__text(machine, "proc/modules"), "arm_spe_pmu "))
		return core->spe_codes ? "the SPE driver is not loaded; run modprobe arm_spe_pmu "
					 "(a virtual machine has no SPE)" :
					 "there is no arm_spe PMU; if this core has SPE and is not "
					 "in a virtual machine, run modprobe arm_spe_pmu";
	return "arm_spe_pmu is loaded but found no device: the core lacks SPE, the firmware does "
	       "not describe it, or KASLR turned KPTI on; look for spe in dmesg, then enable SPE "
	       "in "
	       "the firmware or boot with kpti=off";
}

const struct mt_vendor mt_arm_spe = {
	.method = MT_METHOD_PRECISE,
	.source = MT_SOURCE_SPE,
	.pmus = { "arm_spe*" },
	.claims = claims,
	.plan = plan,
	.family = MT_CPU_ARM,
	.explain_absence = explain_absence,
};
