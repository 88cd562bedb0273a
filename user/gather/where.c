// SPDX-License-Identifier: GPL-2.0
/* Labelers for where a sample was taken: the CPU, its node and core type, and the event. */
#include <string.h>
#include "base/parse.h"
#include "gather/labeler.h"

struct topology {
	union mt_label node[MT_MAX_CPUS];
	union mt_label core_type[MT_MAX_CPUS];
	GArray *core_types; /* the references that core_type borrows */
};

static void label_cpus(union mt_label *by_cpu, const json_t *list, union mt_label label)
{
	g_autoptr(GArray) cpus = NULL;

	if (!json_is_string(list) || mt_parse__cpus("topology", json_string_value(list), &cpus))
		return;
	for (unsigned int i = 0; i < cpus->len; i++)
		by_cpu[g_array_index(cpus, unsigned int, i)] = label;
}

static void *start_topology(struct mt_labeling *labeling)
{
	struct topology *topology = g_new(struct topology, 1);
	json_t *facts = labeling->profile->facts, *item;
	const char *name;
	size_t i;

	memset(topology, 0xff, sizeof(*topology));
	topology->core_types = g_array_new(FALSE, FALSE, sizeof(union mt_label));
	json_array_foreach(json_object_get(facts, "nodes"), i, item)
		label_cpus(topology->node, json_object_get(item, "cpus"),
			   MT_LABEL(json_integer_value(json_object_get(item, "node"))));
	json_object_foreach(json_object_get(facts, "core_types"), name, item) {
		union mt_label label = mt_label__new(name);

		g_array_append_val(topology->core_types, label);
		label_cpus(topology->core_type, item, label);
	}
	return topology;
}

static void name_cpu(void *state, const struct mt_key *key, const struct mt_sums *sums,
		     union mt_label *labels)
{
	const struct topology *topology = state;

	if (key->cpu >= MT_MAX_CPUS)
		return;
	labels[MT_DIM_CPU].number = key->cpu;
	labels[MT_DIM_NODE] = topology->node[key->cpu];
	labels[MT_DIM_CORE_TYPE] = topology->core_type[key->cpu];
}

static void stop_topology(void *state)
{
	struct topology *topology = state;

	for (unsigned int i = 0; i < topology->core_types->len; i++)
		mt_label__unref(g_array_index(topology->core_types, union mt_label, i));
	g_array_unref(topology->core_types);
	g_free(topology);
}

const struct mt_labeler mt_labeler_cpu = {
	.gives = MT_DIM(CPU) | MT_DIM(NODE) | MT_DIM(CORE_TYPE),
	.fields = MT_FIELD_CPU,
	.start = start_topology,
	.label = name_cpu,
	.stop = stop_topology,
};

struct event_names {
	struct mt_labeling *labeling;
	unsigned int count;
	union mt_label name[MT_MAX_EVENTS], core_type[MT_MAX_EVENTS];
};

static void *start_events(struct mt_labeling *labeling)
{
	return g_memdup2(&(struct event_names){ labeling }, sizeof(struct event_names));
}

static void name_event(void *state, const struct mt_key *key, const struct mt_sums *sums,
		       union mt_label *labels)
{
	struct event_names *names = state;
	const struct mt_event *event;

	/* A feeder may add events at any time. */
	for (; (event = mt_profile__event(names->labeling->profile, names->count));
	     names->count++) {
		names->name[names->count] = mt_label__new(event->name);
		names->core_type[names->count] =
			mt_label__new(*event->core_type ? event->core_type : NULL);
	}
	if (key->event >= names->count)
		return;
	labels[MT_DIM_EVENT] = names->name[key->event];
	if (mt_label__known(names->core_type[key->event]))
		labels[MT_DIM_CORE_TYPE] = names->core_type[key->event];
}

static void stop_events(void *state)
{
	struct event_names *names = state;

	for (unsigned int i = 0; i < names->count; i++) {
		mt_label__unref(names->name[i]);
		mt_label__unref(names->core_type[i]);
	}
	g_free(names);
}

/* The event tells the core type also in a recording without CPU numbers. */
const struct mt_labeler mt_labeler_event = {
	.gives = MT_DIM(EVENT) | MT_DIM(CORE_TYPE),
	.start = start_events,
	.label = name_event,
	.stop = stop_events,
};
