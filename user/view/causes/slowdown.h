/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the stretch of time in which the same code was served from memory more than in the rest. */
#ifndef MT_SLOWDOWN_H
#define MT_SLOWDOWN_H

#include "profile/step.h"
#include "view/timeline.h"

/* Sums over some steps. */
struct mt_phase {
	double cost, wait;
	double measurements, latency_sum, share_sum; /* the last two weigh by the first */
};

struct mt_slowdown {
	struct mt_step during;
	struct mt_phase slow, usual;
	bool follows_usual, goes_on;
};

static inline double mt_phase__latency(const struct mt_phase *phase)
{
	return phase->latency_sum / phase->measurements;
}

static inline double mt_phase__wait_share(const struct mt_phase *phase)
{
	return phase->share_sum / phase->measurements;
}

/* @points are one function's that were measured, in the order of time. */
bool mt_slowdown__find(const GPtrArray *points, struct mt_slowdown *slowdown);

#endif
