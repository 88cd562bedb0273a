// SPDX-License-Identifier: GPL-2.0
#include "view/groups.h"

/* As perf's -e spells it. */
static const char *perf_string(struct mt_report *report, const struct mt_planned_group *group)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned int i = 0; i < group->nr_events; i++) {
		g_autofree char *event = mt_planned_event__perf_string(&group->events[i]);

		g_string_append_printf(names, "%s%s", i ? "," : "", event);
	}
	return mt_report__printf(report, group->nr_events > 1 ? "{%s}" : "%s", names->str);
}

/* PMUs and events are named by files and by the user. */
static json_t *json_text(const char *bytes)
{
	g_autofree char *valid = g_utf8_make_valid(bytes, -1);

	return json_string(valid);
}

static json_t *event_json(const struct mt_planned_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	json_t *json = json_pack(
		"{so sI so so so si sb sn sn}", "name", json_text(event->meaning.name), "type",
		(json_int_t)attr->type, "config", json_sprintf("0x%llx", attr->config), "config1",
		json_sprintf("0x%llx", attr->config1), "config2",
		json_sprintf("0x%llx", attr->config2), "precise_ip", (int)attr->precise_ip,
		"sampling", (int)event->sampling, "freq", "period");

	if (event->sampling)
		json_object_set_new(json, attr->freq ? "freq" : "period",
				    json_integer(attr->sample_period));
	return json;
}

static json_t *group_json(struct mt_report *report, const struct mt_planned_group *group,
			  const char *cpus)
{
	json_t *events = json_array();

	for (unsigned int i = 0; i < group->nr_events; i++)
		json_array_append_new(events, event_json(&group->events[i]));
	return json_pack("{so so so so}", "pmu", json_text(group->pmu), "cpus", json_text(cpus),
			 "events", events, "perf", json_text(perf_string(report, group)));
}

static void add_events(struct mt_table *table, unsigned int number,
		       const struct mt_planned_group *group, const char *cpus)
{
	for (unsigned int i = 0; i < group->nr_events; i++) {
		const struct mt_planned_event *event = &group->events[i];

		mt_table__add_row(table);
		mt_put_id(table, NULL, "group", number);
		mt_put_text(table, NULL, "CPUs", cpus);
		mt_put_text(table, NULL, "event", event->meaning.name);
		mt_put_id(table, NULL, "type", event->attr.type);
		mt_put_address(table, NULL, "config", event->attr.config);
		mt_put_address(table, NULL, "config1", event->attr.config1);
		mt_put_address(table, NULL, "config2", event->attr.config2);
		mt_put_id(table, NULL, "precise_ip", event->attr.precise_ip);
		mt_put_flag(table, NULL, "samples", event->sampling);
	}
}

void mt_groups__report(struct mt_report *report, const struct mt_plan *plan, const char *all_cpus)
{
	struct mt_table *events, *strings;
	json_t *groups = json_array();

	json_object_set_new(report->fields, "source",
			    json_pack("s?", plan ? mt_source_names[plan->source] : NULL));
	json_object_set_new(report->fields, "groups", groups);
	if (!plan)
		return;
	events = mt_report__table(
		report, NULL,
		mt_report__printf(report, "memtrace uses the %s source, and opens these groups",
				  mt_source_names[plan->source]));
	strings = mt_report__table(report, NULL, "");
	for (unsigned int i = 0; i < plan->groups->len; i++) {
		const struct mt_planned_group *group = mt_plan__group(plan, i);

		json_array_append_new(groups, group_json(report, group, group->cpus ?: all_cpus));
		add_events(events, i + 1, group, group->cpus ?: all_cpus);
		mt_table__add_row(strings);
		mt_put_id(strings, NULL, "group", i + 1);
		mt_put_text(strings, NULL, "the same for perf record -e",
			    perf_string(report, group));
	}
	mt_for_each(char, note, plan->notes)
		mt_report__note(report, "%s", note);
}
