/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the stretch of time in which the same code was served from memory more than in the rest. */
#ifndef MT_SLOWDOWN_H
#define MT_SLOWDOWN_H

#include "profile/step.h"
#include "view/timeline.h"

/* Some steps. Waits and latencies are those for the data, without page walks. */
struct mt_phase {
	double cost, wait, measurements;
	double variance; /* of the wait, if that of one measurement were 1 */
	double latency;
};

struct mt_slowdown {
	struct mt_step during;
	struct mt_phase slow, usual;
	bool follows_usual, goes_on;
};

static inline double mt_phase__wait_share(const struct mt_phase *phase)
{
	return phase->wait / phase->cost;
}

static inline bool mt_slowdown__covers(const struct mt_slowdown *slowdown, __u64 time_ns)
{
	return time_ns >= slowdown->during.start_ns && time_ns < slowdown->during.end_ns;
}

/* @points are those of @function that were measured, in the order of time. */
bool mt_slowdown__find(const struct mt_profile *profile, const struct mt_row *function,
		       const GPtrArray *points, struct mt_slowdown *slowdown);

#endif
