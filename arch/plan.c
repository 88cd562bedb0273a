// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "arch/vendor.h"
#include "registry.h"

const char *const mt_method_names[] = { "precise", "counters", "timer", "faults", "auto", NULL };

/* Of those for a method, the first that has anything to open makes the plan. */
/* clang-format off */
#define VENDORS(X) \
	X(mt_intel_pebs) \
	X(mt_amd_ibs) \
	X(mt_arm_spe) \
	X(mt_power_marked_events) \
	X(mt_arm_counters) \
	X(mt_x86_counters) \
	X(mt_software_timer) \
	X(mt_software_faults)
/* clang-format on */

MT_REGISTRY(struct mt_vendor, mt_vendors, VENDORS);

GPtrArray *mt_plan__pmu_patterns(void)
{
	GPtrArray *patterns = g_ptr_array_new();

	for (size_t i = 0; mt_vendors[i]; i++) {
		for (size_t j = 0; j < G_N_ELEMENTS(mt_vendors[i]->pmus); j++) {
			const char *pattern = mt_vendors[i]->pmus[j];

			if (pattern &&
			    !g_ptr_array_find_with_equal_func(patterns, pattern, g_str_equal, NULL))
				g_ptr_array_add(patterns, (void *)pattern);
		}
	}
	return patterns;
}

static void clear_group(void *pointer)
{
	struct mt_planned_group *group = pointer;

	for (unsigned int i = 0; i < group->nr_events; i++)
		g_free(group->events[i].perf_name);
	g_free(group->pmu);
	g_free(group->cpus);
}

static void plan_pmu(struct mt_planner *planner, const struct mt_vendor *vendor)
{
	g_autofree char *reason = mt_pmu__cpus(&planner->pmu, &planner->cpus);

	if (reason)
		mt_planner__problem(planner, "%s", reason);
	else if (planner->cpus && !*planner->cpus)
		mt_planner__problem(planner, "%s has no online CPU", planner->pmu.name);
	else
		vendor->plan(planner);
}

static int compare_first_cpus(const void *a, const void *b, void *machine)
{
	unsigned int first = mt_pmu__first_cpu(&(struct mt_pmu){ machine, *(char *const *)a });
	unsigned int second = mt_pmu__first_cpu(&(struct mt_pmu){ machine, *(char *const *)b });

	return (first > second) - (first < second);
}

static void plan_vendor(struct mt_planner *planner, const struct mt_vendor *vendor)
{
	g_auto(GStrv) names = mt_machine__list(planner->machine, MT_PMU_DIR);
	g_autoptr(GPtrArray) claimed = g_ptr_array_new();

	planner->plan->source = vendor->source;
	if (!vendor->claims) {
		planner->pmu.name = "software";
		vendor->plan(planner);
		return;
	}
	for (char **name = names; *name; name++)
		if (vendor->claims(&(struct mt_pmu){ planner->machine, *name }))
			g_ptr_array_add(claimed, *name);
	g_ptr_array_sort_with_data(claimed, compare_first_cpus, (void *)planner->machine);
	planner->is_one_core_type = claimed->len > 1;
	for (unsigned int i = 0; i < claimed->len; i++) {
		planner->pmu.name = claimed->pdata[i];
		if (!planner->custom || strcmp(planner->custom->pmu, planner->pmu.name) == 0)
			plan_pmu(planner, vendor);
	}
	planner->pmu.name = NULL;
}

static char *explain_absence(const struct mt_planner *planner, enum mt_method method)
{
	enum mt_cpu_family family = mt_machine__family(planner->machine);

	for (size_t i = 0; mt_vendors[i]; i++)
		if (mt_vendors[i]->method == method && mt_vendors[i]->explain_absence &&
		    mt_vendors[i]->family == family)
			return g_strdup(mt_vendors[i]->explain_absence(planner->machine));
	if (family == MT_CPU_POWER)
		return g_strdup(
			"memtrace has no table of cache events for POWER; use --source precise");
	return g_strdup_printf(
		"the kernel lists no PMU that can %s: %s",
		method == MT_METHOD_PRECISE ? "sample memory accesses" : "count cache events",
		mt_machine__is_guest(planner->machine) ?
			MT_GUEST_ADVICE :
			"check that /sys is mounted and that the kernel knows this CPU");
}

static void refuse(struct mt_planner *planner, enum mt_method method)
{
	struct mt_plan *plan = planner->plan;
	g_autofree char *absence = explain_absence(planner, method);

	if (planner->problems->len) {
		g_ptr_array_add(planner->problems, NULL);
		plan->refusal = g_strjoinv("; ", (char **)planner->problems->pdata);
	} else if (planner->custom) {
		g_autoptr(MtPlan) usual = mt_plan__new(planner->machine, method,
						       &(struct mt_plan_request){ .ldlat = -1 });

		if (usual->groups->len)
			mt_planner__reject(planner,
					   "cannot use -e %s: no PMU named %s samples memory "
					   "accesses here; try %s",
					   planner->request.event, planner->custom->pmu,
					   mt_plan__group(usual, 0)->pmu);
		else
			plan->refusal = g_steal_pointer(&usual->refusal);
	} else {
		plan->refusal = g_steal_pointer(&absence);
	}
}

static bool has_threshold(const struct mt_plan *plan)
{
	for (unsigned int i = 0; i < plan->groups->len; i++) {
		const struct mt_planned_group *group = mt_plan__group(plan, i);

		if (group->events[group->nr_events - 1].meaning.ldlat)
			return true;
	}
	return false;
}

static void add_caveats(struct mt_planner *planner)
{
	for (unsigned int i = 0; i < planner->problems->len; i++)
		mt_planner__note(planner, "Not everything is sampled: %s.",
				 (char *)planner->problems->pdata[i]);
	if (planner->request.ldlat > 0 && !has_threshold(planner->plan))
		mt_planner__note(planner,
				 "--ldlat has no effect: these %s events have no latency "
				 "threshold.",
				 mt_source_names[planner->plan->source]);
}

static void read_custom_event(struct mt_planner *planner, enum mt_method method,
			      struct mt_event_spec *spec)
{
	struct mt_plan_request *request = &planner->request;
	g_autofree char *reason = mt_event_spec__parse(spec, request->event);

	planner->custom = spec;
	if (reason)
		mt_planner__reject(planner, "cannot use -e %s: %s", request->event, reason);
	else if (request->mode && (spec->exclude_user || spec->exclude_kernel))
		mt_planner__reject(planner, "-e %s already names a mode; leave out -U and -K",
				   request->event);
	else if (method != MT_METHOD_PRECISE)
		mt_planner__reject(planner,
				   "-e names a precise event, so it cannot go with --source %s",
				   mt_method_names[method]);
	if (spec->period || spec->freq) {
		request->period = spec->period;
		request->freq = spec->freq;
	}
}

struct mt_plan *mt_plan__new(const struct mt_machine *machine, enum mt_method method,
			     const struct mt_plan_request *request)
{
	g_autoptr(GPtrArray) problems = g_ptr_array_new_with_free_func(g_free);
	struct mt_plan *plan = g_new0(struct mt_plan, 1);
	struct mt_event_spec spec = { 0 };
	struct mt_planner planner = {
		.machine = machine,
		.request = *request,
		.plan = plan,
		.pmu.machine = machine,
		.problems = problems,
	};

	plan->groups = g_array_new(FALSE, TRUE, sizeof(struct mt_planned_group));
	g_array_set_clear_func(plan->groups, clear_group);
	plan->notes = g_ptr_array_new_with_free_func(g_free);
	if (request->event)
		read_custom_event(&planner, method, &spec);
	for (size_t i = 0; mt_vendors[i] && !plan->groups->len && !plan->refusal; i++)
		if (mt_vendors[i]->method == method)
			plan_vendor(&planner, mt_vendors[i]);
	if (method == MT_METHOD_COUNTERS)
		mt_planner__prune_counters(&planner);
	if (!plan->groups->len && !plan->refusal)
		refuse(&planner, method);
	if (plan->refusal) {
		plan->source = MT_SOURCE_UNKNOWN;
		g_array_set_size(plan->groups, 0);
		g_ptr_array_set_size(plan->notes, 0);
	} else {
		add_caveats(&planner);
	}
	mt_event_spec__clear(&spec);
	return plan;
}

struct mt_plan *mt_plan__copy(const struct mt_plan *plan)
{
	struct mt_plan *copy = g_memdup2(plan, sizeof(*plan));

	copy->groups = g_array_copy(plan->groups);
	g_array_set_clear_func(copy->groups, clear_group);
	for (unsigned int i = 0; i < copy->groups->len; i++) {
		struct mt_planned_group *group = mt_plan__group(copy, i);

		group->pmu = g_strdup(group->pmu);
		group->cpus = g_strdup(group->cpus);
		for (unsigned int j = 0; j < group->nr_events; j++)
			group->events[j].perf_name = g_strdup(group->events[j].perf_name);
	}
	copy->refusal = g_strdup(plan->refusal);
	copy->notes = g_ptr_array_new_with_free_func(g_free);
	for (unsigned int i = 0; i < plan->notes->len; i++)
		g_ptr_array_add(copy->notes, g_strdup(plan->notes->pdata[i]));
	return copy;
}

void mt_plan__free(struct mt_plan *plan)
{
	if (!plan)
		return;
	g_array_unref(plan->groups);
	g_ptr_array_unref(plan->notes);
	g_free(plan->refusal);
	g_free(plan);
}

char *mt_planned_event__perf_string(const struct mt_planned_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	GString *text = g_string_new(event->perf_name);

	if (attr->sample_period)
		g_string_append_printf(text, "%s%s=%llu",
				       g_str_has_suffix(text->str, "/") ? "" : ",",
				       attr->freq ? "freq" : "period", attr->sample_period);
	g_string_append_printf(text, "/%s%s%.*s", attr->exclude_kernel ? "u" : "",
			       attr->exclude_user ? "k" : "", (int)attr->precise_ip, "ppp");
	return g_string_free(text, FALSE);
}
