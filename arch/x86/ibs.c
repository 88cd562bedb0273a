// SPDX-License-Identifier: GPL-2.0
/* AMD IBS. One event samples every kind of op, and it takes none of the exclude_* bits. */
#include <string.h>
#include "arch/vendor.h"
#include "arch/x86/models.h"
#include "sample.h"

#define PERIOD_STEP 16
#define MIN_PERIOD  0x90
#define MIN_LDLAT   128
#define MAX_LDLAT   2048

static bool claims(const struct mt_pmu *pmu)
{
	return strcmp(pmu->name, "ibs_op") == 0;
}

static char *terms_for(struct mt_planner *planner, const struct perf_event_attr *attr)
{
	const struct mt_pmu *pmu = &planner->pmu;
	const char *custom = planner->custom ? planner->custom->terms : "";
	GString *terms = g_string_new(custom);

	/* Periods then count ops, not cycles, so that they add up to accesses. */
	if (mt_pmu__has(pmu, "format", "cnt_ctl") && !strstr(custom, "cnt_ctl"))
		g_string_prepend(terms, *custom ? "cnt_ctl=1," : "cnt_ctl=1");
	if (planner->request.ldlat > 0 && mt_pmu__has(pmu, "format", "ldlat"))
		g_string_append_printf(terms, ",ldlat=%d", planner->request.ldlat);
	if (attr->exclude_user || attr->exclude_kernel) {
		if (!mt_pmu__has(pmu, "format", "swfilt"))
			mt_planner__reject(planner,
					   "IBS cannot tell user from kernel here: that needs "
					   "a kernel that lists swfilt; leave out u and k");
		g_string_append(terms, ",swfilt=1");
	}
	return g_string_free(terms, FALSE);
}

static void check_threshold(struct mt_planner *planner, __u64 ldlat)
{
	if (ldlat && (ldlat < MIN_LDLAT || ldlat > MAX_LDLAT))
		mt_planner__reject(planner, "IBS cannot use an ldlat of %llu; give %d to %d cycles",
				   ldlat, MIN_LDLAT, MAX_LDLAT);
}

static void state_effects(struct mt_planner *planner, const struct mt_planned_event *event)
{
	const struct mt_pmu *pmu = &planner->pmu;

	if (event->meaning.ldlat)
		mt_planner__note(planner,
				 "ldlat keeps only loads that missed L1 (on Zen 5, L3) and took "
				 "over %u cycles: there are no stores, and events are not a count "
				 "of accesses.",
				 event->meaning.ldlat);
	if (mt_pmu__term(pmu, "swfilt", &event->attr))
		mt_planner__note(planner,
				 "swfilt discards the samples of an excluded mode (u or k) "
				 "after their interrupt: they cost time, and are in no "
				 "count.");
}

static void plan(struct mt_planner *planner)
{
	struct mt_plan_request *request = &planner->request;
	struct mt_planned_event event;
	g_autofree char *terms = NULL;

	/* The driver would round it too, but refuses a short one on some kernels. */
	if (request->period)
		request->period = MAX(request->period / PERIOD_STEP * PERIOD_STEP, MIN_PERIOD);
	if (request->ldlat > 0 && mt_pmu__has(&planner->pmu, "format", "ldlat"))
		check_threshold(planner, request->ldlat);
	event = mt_planner__event(planner, "ibs_op", MT_OP_UNKNOWN, MT_PRECISE_HZ);
	/* Else BPF would unwind from the sampled address, with the interrupt's stack and frame. */
	if (request->fields & MT_FIELD_STACK)
		event.attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	terms = terms_for(planner, &event.attr);
	if (!mt_planner__encode(planner, &event, terms + (*terms == ',')))
		return;
	event.meaning.ldlat = mt_pmu__term(&planner->pmu, "ldlat", &event.attr);
	event.meaning.traits = mt_x86_model__ibs_traits(mt_x86_model__of_pmu(&planner->pmu));
	if (!mt_pmu__term(&planner->pmu, "cnt_ctl", &event.attr))
		event.meaning.traits |= MT_TRAIT_COUNTS_CYCLES;
	if (mt_pmu__term(&planner->pmu, "l3missonly", &event.attr))
		event.meaning.traits |= MT_TRAIT_L3_MISSES_ONLY;
	check_threshold(planner, event.meaning.ldlat);
	state_effects(planner, &event);
	planner->plan->drops_samples =
		event.meaning.ldlat || event.attr.exclude_user || event.attr.exclude_kernel;
	mt_planner__add(planner, &event, 1);
}

static const char *explain_absence(const struct mt_machine *machine)
{
	if (mt_machine__is_guest(machine))
		return "AMD IBS is missing: " MT_GUEST_ADVICE;
	return "the kernel lists no ibs_op PMU; turn on IBS in the firmware's settings, and look "
	       "for IBS in dmesg";
}

const struct mt_vendor mt_amd_ibs = {
	.method = MT_METHOD_PRECISE,
	.source = MT_SOURCE_IBS,
	.pmus = { "ibs_op" },
	.claims = claims,
	.plan = plan,
	.family = MT_CPU_AMD,
	.explain_absence = explain_absence,
};
