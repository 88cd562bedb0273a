// SPDX-License-Identifier: GPL-2.0
/* Keeps the rate within the budget and the kernel's limit, and estimates what sampling costs. */
#include <math.h>
#include <string.h>
#include "base/error.h"
#include "base/file.h"
#include "capture/budget.h"
#include "capture/cost.h"
#include "capture/events.h"

#define DEFAULT_PERCENT 1
/* The calibration runs no BPF program. After an interrupt, the program finds its caches cold. */
#define COLD_PROGRAM_NS 1000
#define WARM_PROGRAM_NS 100
/* An allowance for the NMI and the PMU's registers, which only real hardware could measure. */
#define PMU_FACTOR 2
/* A wake-up is an interrupt too, but one that sets no timer. */
#define WAKEUP_PART 0.4
/* The first seconds learn names and code, which is no guide to the rest of a run. */
#define SETTLING_S   2
#define WINDOW_S     5
#define REMEASURE_S  60
#define KERNEL_LIMIT "/proc/sys/kernel/perf_event_max_sample_rate"

struct reading {
	__u64 now_ns, own_ns, samples, count, wakeups;
};

struct overhead {
	struct mt_capture *capture;
	struct mt_budget budget;
	bool faults;
	double wanted_hz; /* 0 if the events have a period that is not a time */
	double hz, period;
	double wakeup_ns;
	unsigned int seconds;
	struct reading window, second, reported;
};

static bool wanted(const struct mt_capture *capture)
{
	return capture->events;
}

static struct reading read_now(const struct overhead *overhead)
{
	const struct mt_event_totals *totals = mt_events__totals(overhead->capture->events);
	struct reading reading = { mt_now_ns(), mt_cost__own_ns(), totals->samples };

	reading.wakeups = overhead->capture->wakeups_sent;
	for (int event = 0; event < MT_MAX_EVENTS; event++)
		reading.count += totals->count[event];
	return reading;
}

static double cpu_ns_between(const struct overhead *overhead, struct reading before,
			     struct reading after)
{
	return (double)(after.now_ns - before.now_ns) * MAX(overhead->capture->cpus->len, 1);
}

/* What memtrace costs besides its samples. */
static double own_ns_between(const struct overhead *overhead, struct reading before,
			     struct reading after)
{
	return (double)(after.own_ns - before.own_ns) +
	       (double)(after.wakeups - before.wakeups) * overhead->wakeup_ns;
}

static double measure_sample(const struct overhead *overhead)
{
	bool timer = overhead->capture->plan->source == MT_SOURCE_TIMER;

	if (overhead->faults)
		return mt_cost__of_fault_sample() + WARM_PROGRAM_NS;
	return mt_cost__of_interrupt() * (timer ? 1 : PMU_FACTOR) + COLD_PROGRAM_NS;
}

static double wakeup_cost(const struct overhead *overhead)
{
	if (!(overhead->capture->request.fields & MT_FIELD_IMAGE))
		return 0;
	return WAKEUP_PART * (overhead->capture->plan->source == MT_SOURCE_TIMER ?
				      overhead->budget.sample_ns :
				      mt_cost__of_interrupt());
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

/* A major fault takes so long that to sample each one costs nothing worth saving. */
static bool follows_budget(const struct mt_planned_event *event)
{
	return event->sampling && !(event->attr.type == PERF_TYPE_SOFTWARE &&
				    event->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static void set_rate(struct overhead *overhead, __u64 period_or_freq)
{
	const struct mt_plan *plan = overhead->capture->plan;

	for (unsigned int i = 0; i < plan->groups->len; i++) {
		struct mt_planned_group *group = mt_plan__group(plan, i);

		for (unsigned int j = 0; j < group->nr_events; j++)
			if (follows_budget(&group->events[j]))
				group->events[j].attr.sample_period = period_or_freq;
	}
	if (overhead->capture->running)
		mt_events__follow_plan(overhead->capture->events);
}

static void apply_hz(struct overhead *overhead)
{
	/* The kernel throttles tick by tick, so a rate right at its limit would trip it. */
	double limit = fmax(floor(0.75 * mt_file__number(G_MAXINT, KERNEL_LIMIT)), 1);
	double hz = fmin(overhead->wanted_hz, limit);

	if (!hz || hz == overhead->hz)
		return;
	if (hz < overhead->wanted_hz)
		mt_profile__note(
			mt_gather__profile(overhead->capture->gather),
			"The rate was lowered to stay under kernel.perf_event_max_sample_rate.");
	mt_debug("rate: %.0f Hz, at %.1f us a sample", hz, overhead->budget.sample_ns / 1000);
	overhead->hz = hz;
	set_rate(overhead,
		 llround(overhead->capture->plan->source == MT_SOURCE_TIMER ? MT_NS_PER_S / hz :
									      hz));
}

static double affordable_hz(const struct overhead *overhead)
{
	return mt_budget__hz(&overhead->budget, sampling_events_a_cpu(overhead->capture->plan));
}

static double planned_hz(const struct mt_plan *plan)
{
	const struct mt_planned_group *group = mt_plan__group(plan, 0);
	const struct perf_event_attr *attr = &group->events[group->nr_events - 1].attr;

	if (plan->source == MT_SOURCE_TIMER)
		return (double)MT_NS_PER_S / attr->sample_period;
	return attr->freq && plan->source != MT_SOURCE_FAULTS ? attr->sample_freq : 0;
}

static double budget_share(const struct mt_capture *capture)
{
	const struct mt_plan_request *asked = &capture->options->request;
	double usual = capture->plan->source == MT_SOURCE_FAULTS ? 0 : DEFAULT_PERCENT;

	if (asked->freq || asked->period || (asked->event && strstr(asked->event, "freq=")))
		return 0;
	return (capture->options->overhead_percent ?: usual) / 100;
}

static int prepare(struct mt_capture *capture, void **state)
{
	struct overhead *overhead = g_new0(struct overhead, 1);

	*state = overhead;
	overhead->capture = capture;
	overhead->faults = capture->plan->source == MT_SOURCE_FAULTS;
	overhead->period = 1;
	overhead->hz = overhead->wanted_hz = planned_hz(capture->plan);
	overhead->budget = (struct mt_budget){ .sample_ns = measure_sample(overhead),
					       .cpus = capture->cpus->len };
	overhead->wakeup_ns = wakeup_cost(overhead);
	if (isfinite(overhead->budget.sample_ns))
		overhead->budget.share = budget_share(capture);
	if (overhead->budget.share && overhead->hz)
		overhead->wanted_hz = affordable_hz(overhead);
	apply_hz(overhead);
	return 0;
}

static void start(void *state)
{
	struct overhead *overhead = state;

	overhead->window = (struct reading){ mt_now_ns(), mt_cost__own_ns() };
	overhead->second = overhead->reported = overhead->window;
}

static void follow_faults(struct overhead *overhead, struct reading now)
{
	double per_second = (double)(now.count - overhead->second.count) * MT_NS_PER_S /
			    cpu_ns_between(overhead, overhead->second, now);
	/* Storms come back, so the period rises at once but falls by half at a time. */
	double period =
		fmax(mt_budget__period(&overhead->budget, per_second), ceil(overhead->period / 2));

	if (!mt_budget__should_change(1 / overhead->period, 1 / period))
		return;
	mt_debug("rate: one fault in %.0f", period);
	overhead->period = period;
	set_rate(overhead, llround(period));
}

static void close_window(struct overhead *overhead, struct reading now)
{
	struct mt_budget *budget = &overhead->budget;

	budget->own_share = own_ns_between(overhead, overhead->window, now) /
			    cpu_ns_between(overhead, overhead->window, now);
	budget->cpus = MAX(overhead->capture->cpus->len, 1);
	if (budget->share && overhead->hz &&
	    mt_budget__should_change(overhead->wanted_hz, affordable_hz(overhead)))
		overhead->wanted_hz = affordable_hz(overhead);
	overhead->window = now;
}

static void tick(void *state)
{
	struct overhead *overhead = state;
	struct reading now = read_now(overhead);

	if (++overhead->seconds == SETTLING_S)
		overhead->window = now;
	else if (overhead->seconds % WINDOW_S == SETTLING_S)
		close_window(overhead, now);
	if (overhead->faults && overhead->budget.share)
		follow_faults(overhead, now);
	overhead->second = now;
	/* Measuring a fault would add faults of our own to the report. */
	if (!overhead->faults && overhead->seconds % REMEASURE_S == 0) {
		double sample_ns = measure_sample(overhead);

		if (isfinite(sample_ns))
			overhead->budget.sample_ns = (overhead->budget.sample_ns + sample_ns) / 2;
	}
	apply_hz(overhead);
}

static void report(void *state, struct mt_profile *profile)
{
	struct overhead *overhead = state;
	struct reading now = read_now(overhead), before = overhead->reported;
	double spent_ns = (double)(now.samples - before.samples) * overhead->budget.sample_ns +
			  own_ns_between(overhead, before, now);

	profile->overhead = fmin(spent_ns / cpu_ns_between(overhead, before, now), 1);
	if (isnan(spent_ns))
		profile->overhead = NAN;
	if (overhead->budget.share && overhead->hz == MT_LEAST_HZ &&
	    profile->overhead > overhead->budget.share)
		mt_profile__note(profile,
				 "Sampling costs more than the budget of %g%% even at its least "
				 "rate, %d Hz.",
				 100 * overhead->budget.share, MT_LEAST_HZ);
	overhead->reported = now;
}

const struct mt_capture_part mt_part_overhead = {
	.wanted = wanted,
	.prepare = prepare,
	.start = start,
	.tick = tick,
	.report = report,
	.free = g_free,
};
