// SPDX-License-Identifier: GPL-2.0
/*
 * An event is timed, and gets a frequency; or it is counted, and gets a multiple of its planned
 * period, the slowdown.
 */
#include <math.h>
#include "base/error.h"
#include "base/file.h"
#include "capture/budget.h"
#include "capture/cost.h"
#include "capture/rate.h"

/* The first seconds learn names and code, which is no guide to the rest of a run. */
#define SETTLING_S	2
#define WINDOW_S	5
#define REMEASURE_S	60
#define LEAST_WINDOW_NS (20 * MT_NS_PER_MS)
/* A cost that lasts this many slices is churn, and not the one-time work for a new program. */
#define SLICE_NS     (200 * MT_NS_PER_MS)
#define DEAR_SLICES  3
#define BRAKE_AT     1.5 /* times the budget */
#define KERNEL_LIMIT "/proc/sys/kernel/perf_event_max_sample_rate"

struct reading {
	__u64 now_ns, own_ns, samples, draining_ns, fixed_ns;
};

struct mt_rate {
	const struct mt_capture *capture;
	struct mt_budget budget;
	double hz, wanted_hz, first_hz; /* 0 if the events are counted */
	__u64 slowdown;
	bool is_least, was_slowed;
	unsigned int seconds, window_ends_s, dear_slices;
	double least_own_share; /* in those slices */
	struct reading window, slice, second, reported, stopped;
};

static double cpu_ns_between(const struct mt_rate *rate, struct reading before,
			     struct reading after)
{
	return (double)MAX(after.now_ns - before.now_ns, 1) * MAX(rate->capture->cpus->len, 1);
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

struct mt_rate *mt_rate__new(const struct mt_capture *capture)
{
	const struct mt_planned_group *group = mt_plan__group(capture->plan, 0);
	const struct perf_event_attr *attr = &group->events[group->nr_events - 1].attr;
	struct mt_rate *rate = g_new0(struct mt_rate, 1);
	struct mt_budget *budget = &rate->budget;

	*rate = (struct mt_rate){ capture, .budget.cpus = capture->cpus->len, .slowdown = 1 };
	budget->sample_ns = capture->sampler->sample_ns ? capture->sampler->sample_ns(capture) : 0;
	budget->share = isfinite(budget->sample_ns) ? mt_budget__share(capture->options) : 0;
	if (attr->freq)
		rate->hz = (double)attr->sample_freq;
	else if (is_software(attr, PERF_COUNT_SW_CPU_CLOCK))
		rate->hz = (double)MT_NS_PER_S / attr->sample_period;
	if (rate->hz) {
		rate->wanted_hz = budget->share ? affordable_hz(rate) : rate->hz;
		rate->first_hz = rate->wanted_hz;
		apply_hz(rate);
	} else if (budget->share && attr->type != PERF_TYPE_SOFTWARE) {
		set_plan(rate, mt_budget__first_slowdown(budget->cpus));
	}
	return rate;
}

void mt_rate__start(struct mt_rate *rate)
{
	rate->window = (struct reading){ mt_now_ns(), mt_cost__begin_sampling(),
					 .fixed_ns = mt_cost__fixed_ns() };
	rate->slice = rate->second = rate->reported = rate->window;
	rate->window_ends_s = SETTLING_S;
}

/* What is done after this is the report's work. */
void mt_rate__stop(struct mt_rate *rate)
{
	rate->stopped = (struct reading){ mt_now_ns(), mt_cost__end_sampling() };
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
	rate->slice = rate->second = now;
	return true;
}

static double fixed_share(const struct mt_rate *rate, struct reading before, struct reading now)
{
	return (double)(now.fixed_ns - before.fixed_ns) / cpu_ns_between(rate, before, now);
}

/* The part of our time that is taken to shrink with the rate. The next fit corrects for the rest.
 */
static double own_share(const struct mt_rate *rate, struct reading before, struct reading now)
{
	return fmax((double)(now.own_ns - before.own_ns) / cpu_ns_between(rate, before, now) -
			    fixed_share(rate, before, now),
		    0);
}

static void fit_hz(struct mt_rate *rate, double own)
{
	rate->budget.draining_ns =
		own * MT_NS_PER_S / rate->hz / sampling_events_a_cpu(rate->capture->plan);
	if (mt_budget__should_change(rate->wanted_hz, affordable_hz(rate)))
		rate->wanted_hz = affordable_hz(rate);
}

static bool pace_timed(struct mt_rate *rate, struct reading now)
{
	if (rate->seconds >= rate->window_ends_s) {
		if (rate->budget.share && rate->seconds > SETTLING_S) {
			rate->budget.own_share = fixed_share(rate, rate->window, now);
			fit_hz(rate, own_share(rate, rate->window, now));
		}
		rate->window = now;
		rate->window_ends_s = rate->seconds + WINDOW_S;
	}
	return apply_hz(rate);
}

static bool brake_timed(struct mt_rate *rate, struct reading before, struct reading now)
{
	double own = own_share(rate, before, now), before_hz = rate->wanted_hz;
	double samples = (double)(now.samples - before.samples) * rate->budget.sample_ns /
			 cpu_ns_between(rate, before, now);

	rate->least_own_share = rate->dear_slices ? fmin(rate->least_own_share, own) : own;
	rate->dear_slices =
		own + samples > BRAKE_AT * rate->budget.share ? rate->dear_slices + 1 : 0;
	if (!rate->budget.share || rate->dear_slices < DEAR_SLICES)
		return false;
	/* Much of it is for code that is met only once, so the rest of the fall waits for a window.
	 */
	fit_hz(rate, rate->least_own_share);
	rate->wanted_hz = fmax(rate->wanted_hz, fmin(rate->hz, floor(rate->first_hz / 4)));
	rate->dear_slices = 0;
	if (rate->wanted_hz >= before_hz)
		return false;
	rate->window = now;
	rate->window_ends_s = rate->seconds + SETTLING_S + 1;
	return apply_hz(rate);
}

bool mt_rate__tick(struct mt_rate *rate, __u64 samples, __u64 draining_ns)
{
	struct reading now = { mt_now_ns(), mt_cost__own_ns(), samples, draining_ns,
			       mt_cost__fixed_ns() };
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
	struct reading now = { mt_now_ns(), mt_cost__own_ns(), samples, draining_ns,
			       mt_cost__fixed_ns() };
	struct reading before = rate->slice;

	if (now.now_ns - before.now_ns < (rate->hz ? SLICE_NS : LEAST_WINDOW_NS))
		return false;
	rate->slice = now;
	return rate->hz ? brake_timed(rate, before, now) :
			  pace_counted(rate, before, now, (double)rate->slowdown);
}

void mt_rate__report(struct mt_rate *rate, __u64 samples, struct mt_profile *profile)
{
	struct reading now = rate->stopped.now_ns ?
				     rate->stopped :
				     (struct reading){ mt_now_ns(), mt_cost__own_ns() };
	struct reading before = rate->reported;
	double spent_ns = (double)(samples - before.samples) * rate->budget.sample_ns +
			  ((double)now.own_ns - (double)before.own_ns);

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
	rate->reported.samples = samples;
}
