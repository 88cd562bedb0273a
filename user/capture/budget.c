// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "capture/budget.h"

#define DEFAULT_PERCENT 1
/* Beyond these, more samples make reports no better, and user space must name them all. */
#define MOST_HZ		5000
#define MOST_MACHINE_HZ 200000
/* One thread decodes for every CPU, so on a large machine it is full before the budget is. */
#define MOST_OWN_CPUS 0.5
/* So many busy CPUs write about MOST_MACHINE_HZ records at SPE's default period. */
#define CPUS_AT_FULL_RATE 32

double mt_budget__share(const struct mt_capture_options *options)
{
	const struct mt_plan_request *asked = &options->request;

	if (asked->freq || asked->period ||
	    (asked->event &&
	     (strcasestr(asked->event, "freq") || strcasestr(asked->event, "period"))))
		return 0;
	return (options->overhead_percent ?: DEFAULT_PERCENT) / 100;
}

static double samples_a_second(const struct mt_budget *budget)
{
	/* Much of our own time does not shrink with the rate, so it must not starve sampling. */
	return fmax(budget->share - budget->own_share, budget->share / 4) * 1e9 /
	       (budget->sample_ns + budget->draining_ns);
}

double mt_budget__hz(const struct mt_budget *budget, unsigned int events)
{
	double hz = fmin(samples_a_second(budget),
			 fmin(MOST_HZ, (double)MOST_MACHINE_HZ / budget->cpus));

	return fmax(floor(hz / events), MT_LEAST_HZ);
}

double mt_budget__slowdown(const struct mt_budget *budget, double per_second)
{
	double most = fmin(samples_a_second(budget),
			   MOST_OWN_CPUS * 1e9 / budget->draining_ns / budget->cpus);

	return fmax(ceil(per_second / fmax(most, MT_LEAST_HZ)), 1);
}

bool mt_budget__should_change(double rate, double affordable)
{
	return rate > affordable * 1.1 || rate < affordable / 1.25;
}

unsigned int mt_budget__first_slowdown(unsigned int cpus)
{
	return (cpus + CPUS_AT_FULL_RATE - 1) / CPUS_AT_FULL_RATE;
}
