// SPDX-License-Identifier: GPL-2.0
/* The intervals of diff, against published values and against simulated runs. */
#include <math.h>
#include <criterion/criterion.h>
#include <glib.h>
#include "view/diff/change.h"

#define TRIALS 2000

Test(change, student_t_matches_the_tables)
{
	cr_assert_float_eq(mt_student_t(0.05, 1), 12.706, 0.001);
	cr_assert_float_eq(mt_student_t(0.05, 2), 4.303, 0.001);
	cr_assert_float_eq(mt_student_t(0.01, 5), 4.032, 0.001);
	cr_assert_float_eq(mt_student_t(0.001, 30), 3.646, 0.001);
	cr_assert_float_eq(mt_student_t(0.05, 120), 1.980, 0.001);
	cr_assert_float_eq(mt_student_t(0.05, INFINITY), 1.960, 0.001);
}

Test(change, no_sample_of_a_level_is_not_certainty)
{
	struct mt_readings readings = { true, { 1, 1 } };
	struct mt_change change;

	readings.of[MT_OLD][0] = readings.of[MT_NEW][0] = mt_reading__share(0, 0, 100, 100);
	change = mt_change__of(&readings, 0.05);
	cr_assert_float_eq(change.high, 0.037, 0.001);
	cr_assert_float_eq(change.low, -0.037, 0.001);
}

struct world {
	unsigned int runs[MT_NR_SIDES], samples;
	double share[MT_NR_SIDES]; /* of the samples */
	double noise;		   /* between runs: the half width of a triangle */
	double longer;		   /* how much longer the periods of the level's samples are */
	bool uneven;
};

static struct mt_reading simulate(GRand *rand, const struct world *world, enum mt_side side)
{
	double share =
		world->share[side] + world->noise * (g_rand_double(rand) - g_rand_double(rand));
	double sums[2] = {}, squares[2] = {};

	for (unsigned int i = 0; i < world->samples; i++) {
		bool hit = g_rand_double(rand) < share;
		double period = (hit ? 1 + world->longer : 1) * (world->uneven ? 1 << i % 8 : 1);

		sums[hit] += period;
		squares[hit] += period * period;
	}
	return mt_reading__share(sums[1], squares[1], sums[0] + sums[1], squares[0] + squares[1]);
}

static double share_of_events(const struct world *world, enum mt_side side)
{
	double part = world->share[side] * (1 + world->longer);

	return part / (part + 1 - world->share[side]);
}

struct outcome {
	double too_high, too_low; /* how often the interval missed the truth */
	double found;		  /* how often it was all above 0 */
};

static struct outcome try(struct world world)
{
	double truth = share_of_events(&world, MT_NEW) - share_of_events(&world, MT_OLD);
	struct mt_readings readings = { true, { world.runs[MT_OLD], world.runs[MT_NEW] } };
	g_autoptr(GRand) rand = g_rand_new_with_seed(7);
	struct outcome outcome = {};

	for (int trial = 0; trial < TRIALS; trial++) {
		struct mt_change change;

		for (int side = 0; side < MT_NR_SIDES; side++)
			for (unsigned int run = 0; run < world.runs[side]; run++)
				readings.of[side][run] = simulate(rand, &world, side);
		change = mt_change__of(&readings, 0.05);
		outcome.too_high += (double)(change.low > truth) / TRIALS;
		outcome.too_low += (double)(change.high < truth) / TRIALS;
		outcome.found += (double)(change.low > 0) / TRIALS;
	}
	return outcome;
}

/* Each side may be missed in 2.5% of the trials, and 2,000 of them can be off by 1% more. */
Test(change, a_gate_errs_no_more_often_than_it_promises)
{
	static const struct world worlds[] = {
		{ { 1, 1 }, 1000, { 0.1, 0.15 } },
		{ { 1, 1 }, 200, { 0.005, 0.005 } },
		{ { 1, 1 }, 1000, { 0.1, 0.1 }, .uneven = true },
		{ { 1, 1 }, 1000, { 0.03, 0.03 }, .longer = 9 },
		{ { 2, 2 }, 500, { 0.3, 0.3 }, .noise = 0.2 },
		{ { 3, 3 }, 500, { 0.3, 0.35 }, .noise = 0.2 },
		{ { 5, 1 }, 500, { 0.3, 0.3 }, .noise = 0.2 },
		{ { 2, 6 }, 300, { 0.3, 0.3 }, .noise = 0.2 },
		{ { 3, 3 }, 300, { 0.3, 0.3 } },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(worlds); i++) {
		struct outcome outcome = try(worlds[i]);

		cr_expect_leq(outcome.too_high, 0.035, "world %zu: %g", i, outcome.too_high);
		cr_expect_leq(outcome.too_low, 0.035, "world %zu: %g", i, outcome.too_low);
	}
}

Test(change, a_real_rise_is_found)
{
	cr_assert_geq(try((struct world){ { 1, 1 }, 1000, { 0.1, 0.15 } }).found, 0.9);
	cr_assert_geq(try((struct world){ { 4, 4 }, 300, { 0.2, 0.35 }, .noise = 0.08 }).found,
		      0.9);
}
