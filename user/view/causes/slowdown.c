// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "view/causes/slowdown.h"
#include "view/rows.h"

/* In standard errors. It is high, since every stretch of every function is tried. */
#define LEAST_CONFIDENCE   5.0
#define LEAST_MEASUREMENTS 40
#define LEAST_WAIT_RISE	   0.1
#define LEAST_FACTOR	   1.5
#define MAX_STEPS	   512

static struct mt_phase plus(struct mt_phase sum, const struct mt_phase *more, double sign)
{
	return (struct mt_phase){ sum.cost + sign * more->cost, sum.wait + sign * more->wait,
				  sum.measurements + sign * more->measurements,
				  sum.variance + sign * more->variance };
}

/* Steps weigh by their cost, since the rate of sampling changes. */
static struct mt_phase phase_of(const struct mt_point *point)
{
	double count = (double)point->measurements;

	return (struct mt_phase){ point->cost, point->data_wait, count,
				  point->cost * point->cost / count };
}

/* As if each measurement had found a miss or none. */
static double confidence_of(const struct mt_phase *slow, const struct mt_phase *usual,
			    const struct mt_phase *all)
{
	double share = CLAMP(mt_phase__wait_share(all), 0.05, 0.95);

	if (MIN(slow->measurements, usual->measurements) < LEAST_MEASUREMENTS)
		return 0;
	return (mt_phase__wait_share(slow) - mt_phase__wait_share(usual)) /
	       sqrt(share * (1 - share) *
		    (slow->variance / (slow->cost * slow->cost) +
		     usual->variance / (usual->cost * usual->cost)));
}

static struct mt_step step_at(const GPtrArray *points, unsigned int index)
{
	return mt_step__of(
		mt_row__label(((const struct mt_point *)points->pdata[index])->key, MT_DIM_MOMENT));
}

static bool find_stretch(const GPtrArray *points, struct mt_slowdown *slowdown)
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
		       mt_phase__wait_share(&slowdown->usual) + LEAST_WAIT_RISE;
}

/* The rows of @function, with whether it was slow in place of the step. */
static struct mt_tally *by_phase(const struct mt_tally *steps, const struct mt_row *function,
				 const struct mt_slowdown *slowdown)
{
	struct mt_tally *phases = mt_tally__new(&steps->spec);
	union mt_label labels[MT_NR_DIMS];

	mt_for_each_row(row, steps) {
		if (!mt_row__agrees(row, function, function->dims) ||
		    !mt_label__known(mt_row__label(row, MT_DIM_MOMENT)))
			continue;
		mt_row__labels(row, labels);
		labels[MT_DIM_MOMENT].number =
			mt_slowdown__covers(slowdown, mt_step__of(labels[MT_DIM_MOMENT]).start_ns);
		mt_cell__add(mt_tally__cell(phases, labels), &row->cell);
	}
	return phases;
}

/* From all probes of a phase at once: those of a step are too few to tell a hit in L3. */
static void measure_latencies(const struct mt_profile *profile, const struct mt_row *function,
			      struct mt_slowdown *slowdown)
{
	const struct mt_tally_spec *const specs[] = { &mt_timeline_waits.ticks,
						      &mt_timeline_waits.probes,
						      &mt_timeline_levels };
	g_autoptr(MtProfile) phases = mt_profile__new_like(profile);
	g_autoptr(MtTimeline) timeline = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(specs); i++)
		if (mt_profile__observed(profile, specs[i]))
			g_ptr_array_add(phases->tallies,
					by_phase(mt_profile__observed(profile, specs[i]), function,
						 slowdown));
	timeline = mt_timeline__new(phases, MT_DIM(MOMENT));
	slowdown->slow.latency = slowdown->usual.latency = NAN;
	mt_for_each(struct mt_point, point, timeline->points)
		(mt_row__number(point->key, MT_DIM_MOMENT) ? &slowdown->slow : &slowdown->usual)
			->latency = point->data_latency;
}

bool mt_slowdown__find(const struct mt_profile *profile, const struct mt_row *function,
		       const GPtrArray *points, struct mt_slowdown *slowdown)
{
	if (!find_stretch(points, slowdown))
		return false;
	measure_latencies(profile, function, slowdown);
	return slowdown->slow.latency >= LEAST_FACTOR * slowdown->usual.latency;
}
