// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "view/causes/slowdown.h"

/* In standard errors. It is high, since every stretch of every function is tried. */
#define LEAST_CONFIDENCE   5.0
#define LEAST_MEASUREMENTS 40
#define LEAST_WAIT_RISE	   0.15
#define LEAST_FACTOR	   1.5
#define MAX_STEPS	   512

static struct mt_phase plus(struct mt_phase sum, const struct mt_phase *more, double sign)
{
	return (struct mt_phase){ sum.cost + sign * more->cost, sum.wait + sign * more->wait,
				  sum.measurements + sign * more->measurements,
				  sum.latency_sum + sign * more->latency_sum,
				  sum.share_sum + sign * more->share_sum };
}

static struct mt_phase phase_of(const struct mt_point *point)
{
	double count = (double)point->measurements;

	return (struct mt_phase){ point->cost, point->wait, count, point->latency * count,
				  point->wait / point->cost * count };
}

/* As if each measurement had found a miss or none. */
static double confidence_of(const struct mt_phase *slow, const struct mt_phase *usual,
			    const struct mt_phase *all)
{
	double share = CLAMP(mt_phase__wait_share(all), 0.05, 0.95);

	if (MIN(slow->measurements, usual->measurements) < LEAST_MEASUREMENTS)
		return 0;
	return (mt_phase__wait_share(slow) - mt_phase__wait_share(usual)) /
	       sqrt(share * (1 - share) * (1 / slow->measurements + 1 / usual->measurements));
}

static struct mt_step step_at(const GPtrArray *points, unsigned int index)
{
	return mt_step__of(
		mt_row__label(((const struct mt_point *)points->pdata[index])->key, MT_DIM_MOMENT));
}

bool mt_slowdown__find(const GPtrArray *points, struct mt_slowdown *slowdown)
{
	unsigned int from = points->len - MIN(points->len, MAX_STEPS);
	double best = LEAST_CONFIDENCE;
	struct mt_phase all = {}, one;

	for (unsigned int i = from; i < points->len; i++) {
		one = phase_of(points->pdata[i]);
		all = plus(all, &one, 1);
	}
	for (unsigned int first = from; first < points->len; first++) {
		struct mt_phase slow = {}, usual;

		for (unsigned int last = first; last < points->len; last++) {
			one = phase_of(points->pdata[last]);
			slow = plus(slow, &one, 1);
			usual = plus(all, &slow, -1);
			if (!(confidence_of(&slow, &usual, &all) > best))
				continue;
			best = confidence_of(&slow, &usual, &all);
			*slowdown = (struct mt_slowdown){ { step_at(points, first).start_ns,
							    step_at(points, last).end_ns },
							  slow,
							  usual,
							  first > from,
							  last + 1 == points->len };
		}
	}
	return best > LEAST_CONFIDENCE &&
	       mt_phase__wait_share(&slowdown->slow) >=
		       mt_phase__wait_share(&slowdown->usual) + LEAST_WAIT_RISE &&
	       mt_phase__latency(&slowdown->slow) >=
		       LEAST_FACTOR * mt_phase__latency(&slowdown->usual);
}
