/* SPDX-License-Identifier: GPL-2.0 */
/* The arithmetic from a budget of CPU time to a sampling rate. */
#ifndef MT_BUDGET_H
#define MT_BUDGET_H

#include "capture/capture.h"

#define MT_LEAST_HZ 10
/* The rest is room for the error of the measurement, and for drift until the next change. */
#define MT_SPENT_PART 0.8

struct mt_budget {
	double share;	  /* of each sampled CPU's time, to aim for */
	double sample_ns; /* what one costs the CPU that takes it */
	double own_share; /* what memtrace's process takes, spread over those CPUs */
	unsigned int cpus;
	double draining_ns; /* our time for each sample, if own_share leaves that out */
};

/* Of each CPU, as the options ask; 0 if they choose the rate. */
double mt_budget__share(const struct mt_capture_options *options);
/* The frequency for each of @events events on a CPU. */
double mt_budget__hz(const struct mt_budget *budget, unsigned int events);
/* The multiple of its period for an event that would give @per_second samples on each CPU. */
double mt_budget__slowdown(const struct mt_budget *budget, double per_second);
/* The same for a PMU's event, before its rate is known. */
unsigned int mt_budget__first_slowdown(unsigned int cpus);
/* Whether a rate is too high, or so low that it is worth the disturbance of a change. */
bool mt_budget__should_change(double rate, double affordable);

#endif
