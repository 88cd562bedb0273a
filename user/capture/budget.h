/* SPDX-License-Identifier: GPL-2.0 */
/* The arithmetic from a budget of CPU time to a sampling rate. */
#ifndef MT_BUDGET_H
#define MT_BUDGET_H

#include <stdbool.h>

#define MT_LEAST_HZ 50
/* Fewer SPE records would save next to nothing, and reports would suffer. */
#define MT_MOST_SLOWDOWN 64

struct mt_budget {
	double share;	  /* of each sampled CPU's time; 0 if the user chose the rate */
	double sample_ns; /* what one costs the CPU that takes it */
	double own_share; /* what memtrace's process takes, spread over those CPUs */
	unsigned int cpus;
};

/* The frequency for each of @events events on a CPU. */
double mt_budget__hz(const struct mt_budget *budget, unsigned int events);
/* The period for an event that happens @per_second times on each CPU. */
double mt_budget__period(const struct mt_budget *budget, double per_second);
/* Whether a rate is too high, or so low that it is worth the disturbance of a change. */
bool mt_budget__should_change(double rate, double affordable);

/* SPE has no frequency, so its default period is multiplied by a power of two: at first, by this.
 */
unsigned int mt_budget__first_slowdown(unsigned int cpus);
/* And next, after a time in which @spent of each CPU went to sampling, own_share included. */
unsigned int mt_budget__slowdown(const struct mt_budget *budget, unsigned int slowdown,
				 double spent);

#endif
