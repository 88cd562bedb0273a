// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "base/error.h"
#include "base/parse.h"
#include "capture/cause.h"
#include "capture/rate.h"
#include "capture/sampling.h"

struct on_cpu {
	unsigned int cpu;
	void *events;
	bool dead;
};

struct mt_sampling {
	const struct mt_capture *capture;
	const struct mt_cpu_ops *ops;
	void *state;
	GPtrArray *cpus; /* struct on_cpu */
	struct mt_rate *rate;
	struct mt_sampler_stats stats, reported;
	__u64 draining_ns;
	bool gap; /* a CPU came since the last report */
};

bool mt_group__serves(const struct mt_planned_group *group, unsigned int cpu)
{
	g_autoptr(GArray) cpus = NULL;

	return !group->cpus ||
	       (!mt_parse__cpus(group->pmu, group->cpus, &cpus) && mt_cpus__have(cpus, cpu));
}

static struct on_cpu *find(const struct mt_sampling *sampling, unsigned int cpu)
{
	mt_for_each(struct on_cpu, each, sampling->cpus)
		if (each->cpu == cpu)
			return each;
	return NULL;
}

/* Opening and closing are slow, so they stay outside the gap in which nothing samples. */
static int replace(struct mt_sampling *sampling, unsigned int cpu, bool by_new_events)
{
	const struct mt_cpu_ops *ops = sampling->ops;
	struct on_cpu *old = find(sampling, cpu), fresh = { cpu };
	int err = by_new_events ?
			  ops->open(sampling->capture, sampling->state, cpu, &fresh.events) :
			  0;

	if (err && fresh.events)
		ops->close(fresh.events);
	if (err)
		return err;
	if (old)
		ops->enable(old->events, false);
	if (old)
		ops->read_stats(old->events, &sampling->stats);
	if (fresh.events && sampling->capture->running)
		ops->enable(fresh.events, true);
	if (fresh.events)
		g_ptr_array_add(sampling->cpus, g_memdup2(&fresh, sizeof(fresh)));
	if (old) {
		ops->close(old->events);
		g_ptr_array_remove_fast(sampling->cpus, old);
	}
	return 0;
}

int mt_sampling__open(const struct mt_capture *capture, struct mt_sampling **result)
{
	struct mt_sampling *sampling = *result = g_new0(struct mt_sampling, 1);
	int err = 0;

	*sampling = (struct mt_sampling){ capture, capture->sampler->cpu_ops,
					  mt_capture__module(capture, &capture->sampler->module),
					  g_ptr_array_new_with_free_func(g_free),
					  mt_rate__new(capture) };
	for (unsigned int i = 0; i < capture->cpus->len && !err; i++)
		err = replace(sampling, g_array_index(capture->cpus, unsigned int, i), true);
	if (!err && !sampling->cpus->len)
		return mt_fail(
			MT_EXIT_CANNOT_SAMPLE,
			"none of the chosen CPUs has the %s events; memtrace doctor shows which do",
			mt_source_names[capture->plan->source]);
	return err;
}

void mt_sampling__free(struct mt_sampling *sampling)
{
	if (!sampling)
		return;
	mt_for_each(struct on_cpu, each, sampling->cpus)
		sampling->ops->close(each->events);
	g_ptr_array_unref(sampling->cpus);
	mt_rate__free(sampling->rate);
	g_free(sampling);
}

void mt_sampling__enable(struct mt_sampling *sampling, bool enable)
{
	if (enable)
		mt_rate__start(sampling->rate);
	mt_for_each(struct on_cpu, each, sampling->cpus)
		sampling->ops->enable(each->events, enable);
	if (enable)
		return;
	mt_for_each(struct on_cpu, each, sampling->cpus)
		sampling->ops->read_stats(each->events, &sampling->stats);
	mt_rate__stop(sampling->rate);
}

static void follow_rate(struct mt_sampling *sampling)
{
	const GArray *cpus = sampling->capture->cpus;

	for (unsigned int i = 0; i < cpus->len && sampling->ops->follow_rate; i++) {
		const struct on_cpu *on_cpu = find(sampling, g_array_index(cpus, unsigned int, i));

		if (on_cpu && !on_cpu->dead && !sampling->ops->follow_rate(on_cpu->events) &&
		    replace(sampling, on_cpu->cpu, true))
			mt_warn("%s", mt_error());
	}
}

void mt_sampling__drained(struct mt_sampling *sampling, __u64 spent_ns)
{
	sampling->draining_ns += spent_ns;
	mt_for_each(struct on_cpu, each, sampling->cpus)
		sampling->ops->drain(each->events, &sampling->stats);
	if (sampling->capture->running &&
	    mt_rate__drained(sampling->rate, sampling->stats.samples, sampling->draining_ns))
		follow_rate(sampling);
}

void mt_sampling__tick(struct mt_sampling *sampling)
{
	mt_for_each(struct on_cpu, each, sampling->cpus)
		each->dead = !sampling->ops->read_stats(each->events, &sampling->stats);
	if (mt_rate__tick(sampling->rate, sampling->stats.samples, sampling->draining_ns))
		follow_rate(sampling);
}

bool mt_sampling__is_dead(const struct mt_sampling *sampling, unsigned int cpu)
{
	const struct on_cpu *on_cpu = find(sampling, cpu);

	return on_cpu && on_cpu->dead;
}

void mt_sampling__cpu_came(struct mt_sampling *sampling, unsigned int cpu)
{
	if (!mt_cpus__have(sampling->capture->cpus, cpu))
		return;
	sampling->gap = true;
	/* The old events go first, because some PMUs take only one at a time. */
	if (replace(sampling, cpu, false) || replace(sampling, cpu, true))
		mt_warn("%s", mt_error());
}

static void report_missed(const struct mt_sampling *sampling, struct mt_profile *profile)
{
	const struct mt_sampler_stats *now = &sampling->stats, *before = &sampling->reported;

	for (unsigned int i = 0; i < profile->events->len; i++) {
		double enabled_ns = now->enabled_ns[i] - before->enabled_ns[i];

		mt_profile__event_at(profile, i)->running_share =
			enabled_ns > 0 ? (now->running_ns[i] - before->running_ns[i]) / enabled_ns :
					 NAN;
		if (enabled_ns > 0 && !now->running_ns[i])
			mt_profile__note(profile,
					 "An event never got a counter: " MT_CAUSE_BUSY_PMU ".");
	}
	mt_profile__count(profile, MT_COUNT_THROTTLED, now->throttled - before->throttled);
	if (!sampling->capture->plan->drops_samples)
		mt_profile__count(profile, MT_COUNT_SKIPPED, now->skipped - before->skipped);
}

void mt_sampling__report(struct mt_sampling *sampling, struct mt_profile *profile)
{
	profile->cpus_covered = 0;
	mt_for_each(struct on_cpu, each, sampling->cpus) {
		sampling->ops->read_stats(each->events, &sampling->stats);
		profile->cpus_covered += mt_cpus__have(sampling->capture->cpus, each->cpu);
	}
	if (sampling->capture->sampler->program)
		report_missed(sampling, profile);
	if (sampling->gap)
		mt_profile__note(profile, "A CPU came online while sampling; up to its first two "
					  "seconds are missing.");
	mt_rate__report(sampling->rate, sampling->stats.samples, profile);
	sampling->gap = false;
	sampling->reported = sampling->stats;
}
