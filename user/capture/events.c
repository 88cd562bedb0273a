// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <bpf/libbpf.h>
#include "base/error.h"
#include "base/parse.h"
#include "capture/cause.h"
#include "capture/events.h"

struct mt_events {
	struct mt_capture *capture;
	GPtrArray *cpus; /* struct mt_cpu_events */
	struct mt_event_totals totals, reported;
	bool gap; /* a CPU went or came since the last report */
};

static bool wanted(const struct mt_capture *capture)
{
	return capture->plan->source != MT_SOURCE_SPE;
}

static int prepare(struct mt_capture *capture, void **state)
{
	struct mt_events *events = g_new0(struct mt_events, 1);

	events->capture = capture;
	events->cpus = g_ptr_array_new_with_free_func((GDestroyNotify)mt_cpu_events__close);
	*state = capture->events = events;
	bpf_program__set_autoload(capture->program, true);
	return 0;
}

static int open_all(void *state)
{
	struct mt_events *events = state;
	const GArray *cpus = events->capture->cpus;
	int err = 0;

	for (unsigned int i = 0; i < cpus->len && !err; i++) {
		struct mt_cpu_events *on_cpu;

		err = mt_cpu_events__open(events->capture, g_array_index(cpus, unsigned int, i),
					  &on_cpu);
		if (on_cpu)
			g_ptr_array_add(events->cpus, on_cpu);
	}
	if (!err && !events->cpus->len)
		return mt_fail(
			MT_EXIT_CANNOT_SAMPLE,
			"none of the chosen CPUs has the %s events; memtrace doctor shows which do",
			mt_source_names[events->capture->plan->source]);
	return err;
}

static void enable_all(struct mt_events *events, bool enable)
{
	mt_for_each(struct mt_cpu_events, on_cpu, events->cpus)
		mt_cpu_events__enable(on_cpu, enable);
}

static void start(void *state)
{
	enable_all(state, true);
}

static void stop(void *state)
{
	enable_all(state, false);
}

static void read_rings(void *state)
{
	struct mt_events *events = state;

	mt_for_each(struct mt_cpu_events, on_cpu, events->cpus)
		mt_cpu_events__read_ring(on_cpu, &events->totals);
}

/* Takes it off the list with its counts in the totals. The caller closes it. */
static struct mt_cpu_events *retire_cpu(struct mt_events *events, unsigned int cpu)
{
	for (unsigned int i = 0; i < events->cpus->len; i++) {
		struct mt_cpu_events *on_cpu = events->cpus->pdata[i];

		if (on_cpu->cpu != cpu)
			continue;
		mt_cpu_events__enable(on_cpu, false);
		mt_cpu_events__read_ring(on_cpu, &events->totals);
		mt_cpu_events__read_counters(on_cpu, &events->totals);
		return g_ptr_array_steal_index_fast(events->cpus, i);
	}
	return NULL;
}

/* Opening and closing are slow, so they stay outside the gap in which nothing samples. */
static void reopen_cpu(struct mt_events *events, unsigned int cpu)
{
	struct mt_cpu_events *fresh = NULL, *old;

	if (mt_cpus__have(events->capture->cpus, cpu) &&
	    mt_cpu_events__open(events->capture, cpu, &fresh)) {
		mt_warn("%s", mt_error());
		return;
	}
	old = retire_cpu(events, cpu);
	if (fresh) {
		mt_cpu_events__enable(fresh, true);
		g_ptr_array_add(events->cpus, fresh);
	}
	mt_cpu_events__close(old);
}

static void cpu_came(void *state, unsigned int cpu)
{
	struct mt_events *events = state;

	events->gap |= mt_cpus__have(events->capture->cpus, cpu);
	reopen_cpu(events, cpu);
}

void mt_events__follow_plan(struct mt_events *events)
{
	const GArray *cpus = events->capture->cpus;
	bool adjusted = true;

	mt_for_each(struct mt_cpu_events, on_cpu, events->cpus)
		adjusted &= mt_cpu_events__adjust_frequencies(on_cpu);
	for (unsigned int i = 0; !adjusted && i < cpus->len; i++)
		reopen_cpu(events, g_array_index(cpus, unsigned int, i));
}

const struct mt_event_totals *mt_events__totals(struct mt_events *events)
{
	mt_for_each(struct mt_cpu_events, on_cpu, events->cpus)
		mt_cpu_events__read_counters(on_cpu, &events->totals);
	return &events->totals;
}

/* A CPU may have gone and come back between two looks at the list of those online. */
static void tick(void *state)
{
	g_autoptr(GArray) dead = g_array_new(FALSE, FALSE, sizeof(unsigned int));
	struct mt_events *events = state;

	mt_for_each(struct mt_cpu_events, on_cpu, events->cpus)
		if (!mt_cpu_events__read_counters(on_cpu, &events->totals))
			g_array_append_val(dead, on_cpu->cpu);
	for (unsigned int i = 0; i < dead->len; i++) {
		unsigned int cpu = g_array_index(dead, unsigned int, i);

		if (mt_cpus__have(events->capture->cpus, cpu))
			mt_capture__cpu_came(events->capture, cpu);
		else
			mt_cpu_events__close(retire_cpu(events, cpu));
	}
}

static void report(void *state, struct mt_profile *profile)
{
	struct mt_events *events = state;
	const struct mt_event_totals *now = mt_events__totals(events), *before = &events->reported;
	bool starved = false;

	for (unsigned int i = 0; i < profile->events->len; i++) {
		struct mt_profile_event *event = mt_profile__event_at(profile, i);
		double enabled_ns = now->enabled_ns[i] - before->enabled_ns[i];

		event->running_share =
			enabled_ns > 0 ? (now->running_ns[i] - before->running_ns[i]) / enabled_ns :
					 NAN;
		starved |= enabled_ns > 0 && !now->running_ns[i];
	}
	if (starved)
		mt_profile__note(profile, "An event never got a counter: " MT_CAUSE_BUSY_PMU ".");
	mt_profile__count(profile, MT_COUNT_THROTTLED, now->throttled - before->throttled);
	if (!events->capture->plan->drops_samples)
		mt_profile__count(profile, MT_COUNT_SKIPPED, now->skipped - before->skipped);
	profile->cpus_covered = 0;
	mt_for_each(struct mt_cpu_events, on_cpu, events->cpus)
		profile->cpus_covered += mt_cpus__have(events->capture->cpus, on_cpu->cpu);
	if (events->gap)
		mt_profile__note(profile, "A CPU came online while sampling; up to its first two "
					  "seconds are missing.");
	events->gap = false;
	events->reported = *now;
}

static void free_events(void *state)
{
	g_ptr_array_unref(((struct mt_events *)state)->cpus);
	g_free(state);
}

const struct mt_capture_part mt_part_events = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_all,
	.start = start,
	.read = read_rings,
	.tick = tick,
	.cpu_came = cpu_came,
	.report = report,
	.stop = stop,
	.free = free_events,
};
