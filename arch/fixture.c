// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "arch/counters.h"
#include "arch/fixture.h"

static void add_file(GString *text, const char *path, const GString *file)
{
	if (g_str_has_prefix(path, MT_PMU_DIR "/"))
		g_string_append_printf(text, "%s ", path + strlen(MT_PMU_DIR "/"));
	else
		g_string_append_printf(text, "/%s ", path);
	for (size_t i = 0; i < file->len; i++) {
		g_autofree char *escaped = g_strescape((char[]){ file->str[i], 0 }, NULL);

		g_string_append(text, *escaped ? escaped : "\\000");
	}
	g_string_append_c(text, '\n');
}

static void add_cpuinfo(GString *text, const struct mt_machine *machine)
{
	static const char *const keys[] = { "vendor_id",       "cpu family", "model",
					    "model name",      "stepping",   "microcode",
					    "CPU implementer", "CPU part",   "cpu" };
	g_autofree char *flags = mt_machine__cpuinfo(machine, "flags");
	g_autoptr(GString) excerpt = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		g_autofree char *value = mt_machine__cpuinfo(machine, keys[i]);

		if (value)
			g_string_append_printf(excerpt, "%s: %s\n", keys[i], value);
	}
	if (flags)
		g_string_append_printf(excerpt, "flags: %s",
				       mt_machine__is_guest(machine) ? "hypervisor" : "");
	add_file(text, "proc/cpuinfo", excerpt);
}

void mt_fixture__add_machine(GString *text, const struct mt_machine *machine)
{
	const GString *first_midr = NULL;

	add_cpuinfo(text, machine);
	for (GTreeNode *node = g_tree_node_first(machine->files); node;
	     node = g_tree_node_next(node)) {
		const char *path = g_tree_node_key(node);
		const GString *file = g_tree_node_value(node);
		bool is_midr = g_str_has_suffix(path, "/midr_el1");

		if (!strcmp(path, "proc/cpuinfo") ||
		    (is_midr && first_midr && g_string_equal(file, first_midr)))
			continue;
		if (is_midr && !first_midr)
			first_midr = file;
		add_file(text, path, file);
	}
}

static void add_event(GString *text, const struct mt_planned_event *event)
{
	g_autofree char *name = mt_planned_event__perf_string(event);
	const struct perf_event_attr *attr = &event->attr;

	g_string_append_printf(text, " %s type=%u config=%#llx,%#llx,%#llx %s", name, attr->type,
			       attr->config, attr->config1, attr->config2,
			       event->sampling ? mt_op_names[event->meaning.op] : "leader");
	if (event->meaning.source == MT_SOURCE_COUNTERS)
		g_string_append_printf(text, " %s",
				       event->meaning.level == MT_COUNTS_ALL ?
					       "all" :
					       mt_level_names[event->meaning.level]);
	g_string_append_c(text, '\n');
}

void mt_fixture__add_plan(GString *text, const struct mt_machine *machine, enum mt_method method)
{
	g_autoptr(MtPlan) plan =
		mt_plan__new(machine, method, &(struct mt_plan_request){ .ldlat = -1 });

	g_string_append_printf(text, "%s: %s\n", mt_method_names[method],
			       plan->refusal ?: mt_source_names[plan->source]);
	for (unsigned int i = 0; i < plan->groups->len; i++) {
		const struct mt_planned_group *group = mt_plan__group(plan, i);

		for (unsigned int j = 0; j < group->nr_events; j++) {
			g_string_append_printf(text, "  %s", j ? "+" : group->cpus ?: "all");
			add_event(text, &group->events[j]);
		}
	}
	for (unsigned int i = 0; i < plan->notes->len; i++)
		g_string_append_printf(text, "  %s\n", (char *)plan->notes->pdata[i]);
}
