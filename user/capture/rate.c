// SPDX-License-Identifier: GPL-2.0
/*
 * An event is timed, and gets a frequency; or it is counted, and gets a multiple of its planned
 * period, the slowdown.
 */
#include <math.h>
#include "base/allowance.h"
#include "base/error.h"
#include "base/file.h"
#include "capture/budget.h"
#include "capture/cost.h"
#include "capture/rate.h"
#include "capture/spending.h"

#define REMEASURE_S 60
/* The least time between two looks at the cost. A storm of counted events cannot wait as long. */
#define TIMED_SLICE_NS	 (200 * MT_NS_PER_MS)
#define COUNTED_SLICE_NS (20 * MT_NS_PER_MS)
/* A change of frequency may take new events on every CPU. */
#define LEAST_CHANGE_NS (400 * MT_NS_PER_MS)
/* Fewer in a slice tell little of the rate, and are not what costs. */
#define LEAST_SAMPLES 32
#define SHORT_RUN_NS  (5 * MT_NS_PER_S)
#define KERNEL_LIMIT  "/proc/sys/kernel/perf_event_max_sample_rate"

struct reading {
	__u64 now_ns, own_ns, samples, draining_ns;
};

struct mt_rate {
	const struct mt_capture *capture;
	double sample_ns;
	struct mt_spending spending; /* with no share if the user chose the rate */
	double hz, wanted_hz;	     /* 0 if the events are counted */
	__u64 slowdown;
	__u64 changed_ns;
	double unavoidable_ns; /* as last reported */
	bool was_slowed;
	unsigned int seconds;
	struct reading slice, second, reported, stopped;
};

static double cpu_ns_between(const struct mt_rate *rate, struct reading before,
			     struct reading after)
{
	return (double)MAX(after.now_ns - before.now_ns, 1) * MAX(rate->capture->cpus->len, 1);
}

static double share_between(const struct mt_rate *rate, struct reading before, struct reading after)
{
	return ((double)(after.samples - before.samples) * rate->sample_ns +
		((double)after.own_ns - (double)before.own_ns)) /
	       cpu_ns_between(rate, before, after);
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

	if (hz == rate->hz)
		return false;
	if (hz < rate->wanted_hz)
		mt_profile__note(
			mt_gather__profile(rate->capture->gather),
			"The rate was lowered to stay under kernel.perf_event_max_sample_rate.");
	mt_debug("rate: %.0f Hz, at %.1f us a sample", hz, rate->sample_ns / 1000);
	rate->hz = hz;
	rate->changed_ns = mt_now_ns();
	set_plan(rate, 1);
	return true;
}

static struct mt_budget budget_of(const struct mt_rate *rate, double share)
{
	return (struct mt_budget){ share, rate->sample_ns,
				   .cpus = MAX(rate->capture->cpus->len, 1) };
}

/* Whatever the others do, the interrupts must fit the budget of a busy CPU. */
static double most_hz(const struct mt_rate *rate, double share)
{
	struct mt_budget budget = budget_of(rate, share * MT_SPENT_PART);

	return mt_budget__hz(&budget, sampling_events_a_cpu(rate->capture->plan));
}

/* The first samples are the dearest, since all code is new. A short run cannot make up for many. */
static double first_hz(const struct mt_rate *rate, double share)
{
	__u64 duration_ns = rate->capture->options->duration_ns;

	return most_hz(rate, duration_ns >= MT_NS_PER_S && duration_ns < SHORT_RUN_NS ?
				     share * 0.4 :
				     share);
}

struct mt_rate *mt_rate__new(const struct mt_capture *capture)
{
	const struct mt_planned_group *group = mt_plan__group(capture->plan, 0);
	const struct perf_event_attr *attr = &group->events[group->nr_events - 1].attr;
	struct mt_rate *rate = g_new0(struct mt_rate, 1);
	double share;

	*rate = (struct mt_rate){ capture, .slowdown = 1 };
	rate->sample_ns = capture->sampler->sample_ns ? capture->sampler->sample_ns(capture) : 0;
	share = isfinite(rate->sample_ns) ? mt_budget__share(capture->options) : 0;
	if (attr->freq)
		rate->hz = (double)attr->sample_freq;
	else if (is_software(attr, PERF_COUNT_SW_CPU_CLOCK))
		rate->hz = (double)MT_NS_PER_S / attr->sample_period;
	if (rate->hz) {
		rate->wanted_hz = share ? first_hz(rate, share) : rate->hz;
		apply_hz(rate);
	} else if (share && attr->type != PERF_TYPE_SOFTWARE) {
		set_plan(rate, mt_budget__first_slowdown(capture->cpus->len));
	}
	rate->spending =
		mt_spending__new(share, (double)capture->options->duration_ns, rate->hz ?: 1);
	return rate;
}

static bool is_exempt(const struct mt_capture *capture, __u64 samples)
{
	return capture->sampler->is_exempt && !capture->options->overhead_percent &&
	       capture->sampler->is_exempt(capture, samples);
}

/* The samples since the last drain are left for the next. */
static bool is_overdrawn(void *state)
{
	const struct mt_rate *rate = state;
	struct reading now = { mt_now_ns(), mt_cost__own_ns(), rate->slice.samples };

	return !is_exempt(rate->capture, now.samples) &&
	       mt_spending__is_overdrawn(&rate->spending, (double)(now.now_ns - rate->slice.now_ns),
					 share_between(rate, rate->slice, now));
}

void mt_rate__start(struct mt_rate *rate)
{
	rate->slice = (struct reading){ mt_now_ns(), mt_cost__begin_sampling() };
	rate->second = rate->reported = rate->slice;
	if (rate->spending.share)
		mt_allowance__set(is_overdrawn, rate);
}

/* What is done after this is the report's work. */
void mt_rate__stop(struct mt_rate *rate)
{
	rate->stopped = (struct reading){ mt_now_ns(), mt_cost__end_sampling() };
	mt_allowance__set(NULL, NULL);
}

void mt_rate__free(struct mt_rate *rate)
{
	mt_allowance__set(NULL, NULL);
	g_free(rate);
}

static bool pace_counted(struct mt_rate *rate, struct reading before, struct reading now,
			 double least)
{
	double cpu_ns = cpu_ns_between(rate, before, now), samples = now.samples - before.samples;
	double draining_ns = now.draining_ns - before.draining_ns;
	double per_second = samples * (double)rate->slowdown * MT_NS_PER_S / cpu_ns, slowdown;
	struct mt_budget budget = budget_of(rate, mt_spending__goal(&rate->spending));

	if (!rate->spending.share || is_exempt(rate->capture, now.samples))
		return false;
	budget.draining_ns = draining_ns / fmax(samples, 1);
	budget.own_share = ((double)(now.own_ns - before.own_ns) - draining_ns) / cpu_ns;
	slowdown = fmax(mt_budget__slowdown(&budget, per_second), least);
	if (samples < LEAST_SAMPLES)
		slowdown = fmin(slowdown, (double)rate->slowdown);
	if (!mt_budget__should_change(1.0 / (double)rate->slowdown, 1 / slowdown))
		return false;
	mt_debug("rate: %.0f times the planned period", slowdown);
	set_plan(rate, llround(slowdown));
	rate->second = now;
	return true;
}

static bool pace_timed(struct mt_rate *rate)
{
	double hz = CLAMP(floor(mt_spending__hz(&rate->spending)), MT_LEAST_HZ,
			  most_hz(rate, rate->spending.share));

	if ((mt_now_ns() - rate->changed_ns < LEAST_CHANGE_NS && hz > rate->wanted_hz / 2) ||
	    !mt_budget__should_change(rate->wanted_hz, hz))
		return false;
	rate->wanted_hz = hz;
	return apply_hz(rate);
}

bool mt_rate__tick(struct mt_rate *rate, __u64 samples, __u64 draining_ns)
{
	struct reading now = { mt_now_ns(), mt_cost__own_ns(), samples, draining_ns };
	const struct mt_sampler *sampler = rate->capture->sampler;
	struct reading before = rate->second;

	rate->second = now;
	if (++rate->seconds % REMEASURE_S == 0 && sampler->sample_ns && !sampler->measures_once) {
		double sample_ns = sampler->sample_ns(rate->capture);

		if (isfinite(sample_ns))
			rate->sample_ns = (rate->sample_ns + sample_ns) / 2;
	}
	if (rate->hz)
		return apply_hz(rate);
	/* Storms come back, so the slowdown falls only by half at a time. */
	return now.now_ns - before.now_ns >= COUNTED_SLICE_NS &&
	       pace_counted(rate, before, now, ceil((double)rate->slowdown / 2));
}

bool mt_rate__drained(struct mt_rate *rate, __u64 samples, __u64 draining_ns)
{
	struct reading now = { mt_now_ns(), mt_cost__own_ns(), samples, draining_ns };
	struct reading before = rate->slice;

	if (!rate->spending.share ||
	    now.now_ns - before.now_ns < (rate->hz ? TIMED_SLICE_NS : COUNTED_SLICE_NS))
		return false;
	rate->slice = now;
	mt_spending__add(&rate->spending, (double)(now.now_ns - before.now_ns),
			 share_between(rate, before, now), rate->hz ?: 1);
	return rate->hz ? pace_timed(rate) :
			  pace_counted(rate, before, now, (double)rate->slowdown);
}

static double unavoidable_share(struct mt_rate *rate, struct reading now)
{
	const struct mt_sampler *sampler = rate->capture->sampler;
	double before_ns = rate->unavoidable_ns;

	rate->unavoidable_ns = sampler->unavoidable_ns ? sampler->unavoidable_ns(rate->capture) : 0;
	return (rate->unavoidable_ns - before_ns) / cpu_ns_between(rate, rate->reported, now);
}

void mt_rate__report(struct mt_rate *rate, __u64 samples, struct mt_profile *profile)
{
	struct reading now = rate->stopped.now_ns ?
				     rate->stopped :
				     (struct reading){ mt_now_ns(), mt_cost__own_ns() };
	double share, unavoidable = unavoidable_share(rate, now);

	now.samples = samples;
	share = share_between(rate, rate->reported, now);
	profile->overhead = isnan(share) ? NAN : fmin(share + unavoidable, 1);
	if (rate->was_slowed && unavoidable > rate->spending.share)
		mt_profile__note(profile, "%s", rate->capture->sampler->note_if_unavoidable);
	if (rate->spending.share && rate->hz == MT_LEAST_HZ && share > rate->spending.share &&
	    mt_spending__is_overdrawn(&rate->spending, 0, 0))
		mt_profile__note(profile,
				 "Sampling costs more than the budget of %g%% even at its least "
				 "rate, %d Hz.",
				 100 * rate->spending.share, MT_LEAST_HZ);
	if (rate->was_slowed && rate->capture->sampler->note_if_slowed)
		mt_profile__note(profile, "%s", rate->capture->sampler->note_if_slowed);
	rate->was_slowed = rate->slowdown > 1;
	rate->reported = now;
}
