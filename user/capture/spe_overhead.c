// SPDX-License-Identifier: GPL-2.0
/* The budget for Arm SPE. A sample takes no interrupt, so nearly all of the cost is our own time.
 */
#include <math.h>
#include <string.h>
#include "base/error.h"
#include "base/file.h"
#include "capture/budget.h"
#include "capture/cost.h"
#include "capture/part.h"

#define DEFAULT_PERCENT 1
/* An allowance for the BPF program that runs at every context switch. */
#define SWITCH_NS 200
/* The first seconds learn names and code, which is no guide to the rest of a run. */
#define SETTLING_S 2

struct reading {
	__u64 now_ns, own_ns, switches;
};

struct spe_overhead {
	struct mt_capture *capture;
	double budget; /* 0 if the user chose the rate */
	unsigned int seconds, slowdown;
	struct reading second, reported;
};

static bool wanted(const struct mt_capture *capture)
{
	return capture->plan->source == MT_SOURCE_SPE;
}

/* The buffers take up the plan's period at their next flush. */
static void set_slowdown(struct spe_overhead *overhead, unsigned int slowdown)
{
	const struct mt_plan *plan = overhead->capture->plan;

	if (slowdown == overhead->slowdown)
		return;
	for (unsigned int i = 0; i < plan->groups->len; i++) {
		__u64 *period = &mt_plan__group(plan, i)->events[0].attr.sample_period;

		*period = *period / overhead->slowdown * slowdown;
		mt_debug("rate: one op in %llu", *period);
	}
	overhead->slowdown = slowdown;
}

static int prepare(struct mt_capture *capture, void **state)
{
	const struct mt_plan_request *asked = &capture->options->request;
	struct spe_overhead overhead = { capture, .slowdown = 1 };

	if (!asked->freq && !asked->period &&
	    !(asked->event &&
	      (strcasestr(asked->event, "period") || strcasestr(asked->event, "freq"))))
		overhead.budget = (capture->options->overhead_percent ?: DEFAULT_PERCENT) / 100;
	if (overhead.budget)
		set_slowdown(&overhead, mt_budget__first_slowdown(capture->cpus->len));
	*state = g_memdup2(&overhead, sizeof(overhead));
	return 0;
}

static struct reading read_now(void)
{
	g_autofree char *stat = mt_file__text("/proc/stat");
	const char *line = stat ? strstr(stat, "\nctxt ") : NULL;

	return (struct reading){ mt_now_ns(), mt_cost__own_ns(),
				 line ? g_ascii_strtoull(line + strlen("\nctxt "), NULL, 10) : 0 };
}

static double share_between(const struct spe_overhead *overhead, struct reading before,
			    struct reading after)
{
	return (double)(after.own_ns - before.own_ns +
			(after.switches - before.switches) * SWITCH_NS) /
	       (double)(after.now_ns - before.now_ns) / MAX(overhead->capture->cpus->len, 1);
}

static void start(void *state)
{
	struct spe_overhead *overhead = state;

	overhead->second = overhead->reported = read_now();
}

static void tick(void *state)
{
	struct spe_overhead *overhead = state;
	struct reading now = read_now(), before = overhead->second;
	struct mt_budget budget = { overhead->budget,
				    .cpus = MAX(overhead->capture->cpus->len, 1) };

	overhead->second = now;
	if (!overhead->budget || ++overhead->seconds <= SETTLING_S)
		return;
	budget.own_share = (double)(now.own_ns - before.own_ns) /
			   (double)(now.now_ns - before.now_ns) / budget.cpus;
	set_slowdown(overhead, mt_budget__slowdown(&budget, overhead->slowdown,
						   share_between(overhead, before, now)));
}

static void report(void *state, struct mt_profile *profile)
{
	struct spe_overhead *overhead = state;
	struct reading now = read_now();

	profile->overhead = fmin(share_between(overhead, overhead->reported, now), 1);
	overhead->reported = now;
	if (overhead->slowdown == MT_MOST_SLOWDOWN && profile->overhead > overhead->budget)
		mt_profile__note(
			profile,
			"Sampling costs more than the budget of %g%% even at its least rate.",
			100 * overhead->budget);
}

const struct mt_capture_part mt_part_spe_overhead = {
	.wanted = wanted,
	.prepare = prepare,
	.start = start,
	.tick = tick,
	.report = report,
	.free = g_free,
};
