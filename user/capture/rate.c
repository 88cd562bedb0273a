// SPDX-License-Identifier: GPL-2.0
/*
 * An event is timed, and gets a frequency; or it is counted, and gets a multiple of its planned
 * period, the slowdown.
 */
#include <math.h>
#include <string.h>
#include "base/error.h"
#include "base/file.h"
#include "capture/budget.h"
#include "capture/cost.h"
#include "capture/rate.h"

#define DEFAULT_PERCENT 1
/* The first seconds learn names and code, which is no guide to the rest of a run. */
#define SETTLING_S	2
#define WINDOW_S	5
#define REMEASURE_S	60
#define LEAST_WINDOW_NS (20 * MT_NS_PER_MS)
#define KERNEL_LIMIT	"/proc/sys/kernel/perf_event_max_sample_rate"

struct reading {
	__u64 now_ns, own_ns, samples, draining_ns;
};

struct mt_rate {
	const struct mt_capture *capture;
	struct mt_budget budget;
	double hz, wanted_hz; /* 0 if the events are counted */
	__u64 slowdown;
	bool is_least, was_slowed;
	unsigned int seconds;
	struct reading window, second, reported;
};

static double cpu_ns_between(const struct mt_rate *rate, struct reading before,
			     struct reading after)
{
	return (double)(after.now_ns - before.now_ns) * MAX(rate->capture->cpus->len, 1);
}

static bool is_software(const struct perf_event_attr *attr, __u64 config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* The most that share one CPU. Groups for other CPUs have another list. */
static unsigned int sampling_events_a_cpu(const struct mt_plan *plan)
{
	unsigned int most = 1;

	for (unsigned int i = 0; i < plan->groups->len; i++) {
		unsigned int count = 0;

		for (unsigned int j = 0; j < plan->groups->len; j++)
			for (unsigned int k = 0; k < mt_plan__group(plan, j)->nr_events; k++)
				count += mt_plan__group(plan, j)->events[k].sampling &&
					 !g_strcmp0(mt_plan__group(plan, i)->cpus,
						    mt_plan__group(plan, j)->cpus);
		most = MAX(most, count);
	}
	return most;
}

static void set_event(const struct mt_rate *rate, struct perf_event_attr *attr, __u64 slowdown)
{
	if (attr->freq)
		attr->sample_freq = llround(rate->hz);
	else if (is_software(attr, PERF_COUNT_SW_CPU_CLOCK))
		attr->sample_period = llround(MT_NS_PER_S / rate->hz);
	/* A major fault takes so long that to sample each one costs nothing worth saving. */
	else if (!is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MAJ))
		attr->sample_period = attr->sample_period / rate->slowdown * slowdown;
}

static void set_plan(struct mt_rate *rate, __u64 slowdown)
{
	const struct mt_plan *plan = rate->capture->plan;

	for (unsigned int i = 0; i < plan->groups->len; i++) {
		struct mt_planned_group *group = mt_plan__group(plan, i);

		for (unsigned int j = 0; j < group->nr_events; j++)
			if (group->events[j].sampling)
				set_event(rate, &group->events[j].attr, slowdown);
	}
	rate->slowdown = slowdown;
	rate->was_slowed |= slowdown > 1;
}

static bool apply_hz(struct mt_rate *rate)
{
	/* The kernel throttles tick by tick, so a rate right at its limit would trip it. */
	double limit = fmax(floor(0.75 * mt_file__number(G_MAXINT, KERNEL_LIMIT)), 1);
	double hz = fmin(rate->wanted_hz, limit);

	rate->is_least = hz == MT_LEAST_HZ;
	if (hz == rate->hz)
		return false;
	if (hz < rate->wanted_hz)
		mt_profile__note(
			mt_gather__profile(rate->capture->gather),
			"The rate was lowered to stay under kernel.perf_event_max_sample_rate.");
	mt_debug("rate: %.0f Hz, at %.1f us a sample", hz, rate->budget.sample_ns / 1000);
	rate->hz = hz;
	set_plan(rate, 1);
	return true;
}

static double affordable_hz(const struct mt_rate *rate)
{
	return mt_budget__hz(&rate->budget, sampling_events_a_cpu(rate->capture->plan));
}

static double budget_share(const struct mt_capture *capture)
{
	const struct mt_plan_request *asked = &capture->options->request;

	if (asked->freq || asked->period ||
	    (asked->event &&
	     (strcasestr(asked->event, "freq") || strcasestr(asked->event, "period"))))
		return 0;
	return (capture->options->overhead_percent ?: DEFAULT_PERCENT) / 100;
}

struct mt_rate *mt_rate__new(const struct mt_capture *capture)
{
	const struct mt_planned_group *group = mt_plan__group(capture->plan, 0);
	const struct perf_event_attr *attr = &group->events[group->nr_events - 1].attr;
	struct mt_rate *rate = g_new0(struct mt_rate, 1);
	struct mt_budget *budget = &rate->budget;

	*rate = (struct mt_rate){ capture, .budget.cpus = capture->cpus->len, .slowdown = 1 };
	budget->sample_ns = capture->sampler->sample_ns ? capture->sampler->sample_ns(capture) : 0;
	budget->share = isfinite(budget->sample_ns) ? budget_share(capture) : 0;
	if (attr->freq)
		rate->hz = (double)attr->sample_freq;
	else if (is_software(attr, PERF_COUNT_SW_CPU_CLOCK))
		rate->hz = (double)MT_NS_PER_S / attr->sample_period;
	if (rate->hz) {
		rate->wanted_hz = budget->share ? affordable_hz(rate) : rate->hz;
		apply_hz(rate);
	} else if (budget->share && attr->type != PERF_TYPE_SOFTWARE) {
		set_plan(rate, mt_budget__first_slowdown(budget->cpus));
	}
	return rate;
}

void mt_rate__start(struct mt_rate *rate)
{
	rate->window = (struct reading){ mt_now_ns(), mt_cost__own_ns() };
	rate->second = rate->reported = rate->window;
}

static bool is_exempt(const struct mt_capture *capture, __u64 samples)
{
	return capture->sampler->is_exempt && !capture->options->overhead_percent &&
	       capture->sampler->is_exempt(capture, samples);
}

static bool pace_counted(struct mt_rate *rate, struct reading before, struct reading now,
			 double least)
{
	double cpu_ns = cpu_ns_between(rate, before, now), samples = now.samples - before.samples;
	double draining_ns = now.draining_ns - before.draining_ns;
	double per_second = samples * (double)rate->slowdown * MT_NS_PER_S / cpu_ns, slowdown;
	struct mt_budget budget = rate->budget;

	if (!budget.share || is_exempt(rate->capture, now.samples))
		return false;
	budget.draining_ns = draining_ns / fmax(samples, 1);
	budget.own_share = ((double)(now.own_ns - before.own_ns) - draining_ns) / cpu_ns;
	slowdown = mt_budget__slowdown(&budget, per_second);
	rate->is_least = per_second / slowdown <= MT_LEAST_HZ;
	slowdown = fmax(slowdown, least);
	if (!mt_budget__should_change(1.0 / (double)rate->slowdown, 1 / slowdown))
		return false;
	mt_debug("rate: %.0f times the planned period", slowdown);
	set_plan(rate, llround(slowdown));
	rate->window = rate->second = now;
	return true;
}

static bool pace_timed(struct mt_rate *rate, struct reading now)
{
	if (rate->seconds % WINDOW_S != SETTLING_S)
		return apply_hz(rate);
	if (rate->budget.share && rate->seconds > SETTLING_S) {
		rate->budget.own_share = (double)(now.own_ns - rate->window.own_ns) /
					 cpu_ns_between(rate, rate->window, now);
		if (mt_budget__should_change(rate->wanted_hz, affordable_hz(rate)))
			rate->wanted_hz = affordable_hz(rate);
	}
	rate->window = now;
	return apply_hz(rate);
}

bool mt_rate__tick(struct mt_rate *rate, __u64 samples, __u64 draining_ns)
{
	struct reading now = { mt_now_ns(), mt_cost__own_ns(), samples, draining_ns };
	const struct mt_sampler *sampler = rate->capture->sampler;
	struct reading before = rate->second;

	rate->second = now;
	rate->budget.cpus = MAX(rate->capture->cpus->len, 1);
	if (++rate->seconds % REMEASURE_S == 0 && sampler->sample_ns && !sampler->measures_once) {
		double sample_ns = sampler->sample_ns(rate->capture);

		if (isfinite(sample_ns))
			rate->budget.sample_ns = (rate->budget.sample_ns + sample_ns) / 2;
	}
	if (rate->hz)
		return pace_timed(rate, now);
	/* Storms come back, so the slowdown falls only by half at a time. */
	return now.now_ns - before.now_ns >= LEAST_WINDOW_NS &&
	       pace_counted(rate, before, now, ceil((double)rate->slowdown / 2));
}

bool mt_rate__drained(struct mt_rate *rate, __u64 samples, __u64 draining_ns)
{
	struct reading now = { mt_now_ns(), mt_cost__own_ns(), samples, draining_ns };
	struct reading before = rate->window;

	if (rate->hz || now.now_ns - before.now_ns < LEAST_WINDOW_NS)
		return false;
	rate->window = now;
	return pace_counted(rate, before, now, (double)rate->slowdown);
}

void mt_rate__report(struct mt_rate *rate, __u64 samples, struct mt_profile *profile)
{
	struct reading now = { mt_now_ns(), mt_cost__own_ns(), samples }, before = rate->reported;
	double spent_ns = (double)(now.samples - before.samples) * rate->budget.sample_ns +
			  (double)(now.own_ns - before.own_ns);

	profile->overhead =
		isnan(spent_ns) ? NAN : fmin(spent_ns / cpu_ns_between(rate, before, now), 1);
	if (rate->budget.share && rate->is_least && profile->overhead > rate->budget.share)
		mt_profile__note(profile,
				 "Sampling costs more than the budget of %g%% even at its least "
				 "rate, %d Hz.",
				 100 * rate->budget.share, MT_LEAST_HZ);
	if (rate->was_slowed && rate->capture->sampler->note_if_slowed)
		mt_profile__note(profile, "%s", rate->capture->sampler->note_if_slowed);
	rate->was_slowed = rate->slowdown > 1;
	rate->reported = now;
}
