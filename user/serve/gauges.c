// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "names/container.h"
#include "profile/gauge.h"
#include "serve/gauges.h"

/* With periods of 10 s, each of 500 containers then has a turn in under two minutes. */
#define MAX_A_PERIOD 50
/* Where the budget allows few samples, it allows few turns. */
#define MIN_A_PERIOD   10
#define SAMPLES_A_TURN 20

struct mt_reading {
	__u64 time_ns;
	double value;
};

static bool read_gauge(struct mt_subject *subject, unsigned int index, const char *root, __u32 pid,
		       __u64 now_ns)
{
	struct mt_reading *last = &subject->gauged.readings[index], before = *last;
	const struct mt_gauge *gauge = mt_gauges[index];

	if (before.time_ns && now_ns - before.time_ns < gauge->interval_ns)
		return false;
	*last = (struct mt_reading){ now_ns, gauge->read(root, subject->gauged.cgroup, pid) };
	if (gauge->kind != MT_GAUGE_RISE)
		g_hash_table_remove(subject->figures, gauge);
	if (gauge->kind != MT_GAUGE_RISE || isnan(last->value))
		mt_subject__add_figure(subject, gauge, last->value);
	else
		mt_subject__add_figure(subject, gauge,
				       before.time_ns ? fmax(last->value - before.value, 0) : 0);
	return isfinite(last->value);
}

/* Returns whether any was read. */
static bool read_all(struct mt_subject *subject, const char *root, __u64 now_ns)
{
	__u32 pid = mt_gauge__resctrl_task(root, subject->cgroup.text);
	bool any = false;

	for (unsigned int i = 0; mt_gauges[i]; i++)
		any |= read_gauge(subject, i, root, pid, now_ns);
	return any;
}

static bool is_below(const char *path, const char *top)
{
	return g_str_has_prefix(path, top) && (!path[strlen(top)] || path[strlen(top)] == '/');
}

/* A container that restarts gets another cgroup, whose counters are its own. */
static void take_turn(struct mt_subject *subject, const char *root, __u64 now_ns)
{
	struct mt_gauged *gauged = &subject->gauged;

	gauged->turn_ns = now_ns;
	if (gauged->cgroup &&
	    (read_all(subject, root, now_ns) || is_below(subject->cgroup.text, gauged->cgroup)))
		return;
	g_free(gauged->cgroup);
	g_free(gauged->readings);
	gauged->cgroup = mt_container__top_cgroup(subject->cgroup.text);
	gauged->readings = g_new0(struct mt_reading, g_strv_length((char **)mt_gauges));
	read_all(subject, root, now_ns);
}

static int longest_waiting_first(const void *a, const void *b)
{
	__u64 one = (*(struct mt_subject **)a)->gauged.turn_ns,
	      other = (*(struct mt_subject **)b)->gauged.turn_ns;

	return (one > other) - (one < other);
}

void mt_gauges__read(struct mt_series *containers, const char *root, __u64 samples, __u64 now_ns)
{
	unsigned int turns = CLAMP(samples / SAMPLES_A_TURN, MIN_A_PERIOD, MAX_A_PERIOD);
	g_autoptr(GPtrArray) due = g_ptr_array_new();

	mt_for_each(struct mt_subject, subject, containers->shown)
		if (mt_label__known(subject->cgroup) &&
		    subject->sampled_ns > subject->gauged.turn_ns)
			g_ptr_array_add(due, subject);
	g_ptr_array_sort(due, longest_waiting_first);
	for (unsigned int i = 0; i < MIN(due->len, turns); i++)
		take_turn(due->pdata[i], root, now_ns);
}

void mt_gauges__append(const struct mt_scrape *scrape, const struct mt_series *containers)
{
	for (const struct mt_gauge *const *gauge = mt_gauges; *gauge; gauge++) {
		g_autofree char *name =
			g_strdup_printf("memtrace_%s_%s%s", (*gauge)->spec.name, (*gauge)->unit,
					(*gauge)->kind == MT_GAUGE_RISE ? "_total" : "");

		mt_metric__add_figure(&(struct mt_metric){ scrape, name, (*gauge)->help },
				      containers, *gauge, "");
	}
}
