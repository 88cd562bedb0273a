// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include "capture/budget.h"
#include "capture/spending.h"

Test(budget, the_rate_leaves_room_for_our_own_time)
{
	struct mt_budget budget = { .share = 0.008, .sample_ns = 20000, .cpus = 2 };

	cr_assert_float_eq(mt_budget__hz(&budget, 1), 400, 1);
	cr_assert_float_eq(mt_budget__hz(&budget, 2), 200, 1);
	budget.own_share = 0.004;
	cr_assert_float_eq(mt_budget__hz(&budget, 1), 200, 1);
	budget.own_share = 0.5;
	cr_assert_float_eq(mt_budget__hz(&budget, 1), 100, 1);
}

Test(budget, the_rate_has_a_floor_and_a_ceiling)
{
	cr_assert_eq(mt_budget__hz(&(struct mt_budget){ 0.0001, 30000, 0, 2 }, 1), 10);
	cr_assert_eq(mt_budget__hz(&(struct mt_budget){ 0.5, 1000, 0, 2 }, 1), 5000);
	cr_assert_eq(mt_budget__hz(&(struct mt_budget){ 0.5, 1000, 0, 400 }, 1), 500);
}

Test(budget, every_fault_counts_until_that_costs_too_much)
{
	struct mt_budget budget = { .share = 0.008, .sample_ns = 400, .cpus = 2 };

	cr_assert_eq(mt_budget__slowdown(&budget, 0), 1);
	cr_assert_eq(mt_budget__slowdown(&budget, 19000), 1);
	cr_assert_eq(mt_budget__slowdown(&budget, 990000), 50);
}

Test(budget, small_differences_do_not_change_the_rate)
{
	cr_assert_not(mt_budget__should_change(400, 380));
	cr_assert_not(mt_budget__should_change(400, 500));
	cr_assert(mt_budget__should_change(400, 350));
	cr_assert(mt_budget__should_change(400, 550));
}

Test(budget, spe_slows_down_before_its_one_reader_is_full)
{
	struct mt_budget large = { .share = 0.008, .draining_ns = 1000, .cpus = 250 };
	struct mt_budget small = { .share = 0.008, .draining_ns = 1000, .cpus = 4 };

	cr_assert_eq(mt_budget__first_slowdown(32), 1);
	cr_assert_eq(mt_budget__first_slowdown(192), 6);
	cr_assert_eq(mt_budget__slowdown(&large, 7000), 4);
	cr_assert_eq(mt_budget__slowdown(&small, 7000), 1);
	cr_assert_eq(mt_budget__slowdown(&small, 20000), 3);
}

struct run {
	struct mt_spending spending;
	double hz, spent_s;
};

static struct run start_run(double duration_s)
{
	return (struct run){ mt_spending__new(0.01, duration_s * 1e9, 400), 400 };
}

/* A quarter of a second on one CPU. */
static void take_slice(struct run *run, double sample_s, double burst_s)
{
	double cost_s = run->hz / 4 * sample_s + burst_s;

	run->spent_s += cost_s;
	mt_spending__add(&run->spending, 0.25e9, cost_s * 4, run->hz);
	run->hz = CLAMP(mt_spending__hz(&run->spending), MT_LEAST_HZ, 400);
}

Test(spending, the_first_look_at_a_program_is_paid_back_within_the_run)
{
	struct run run = start_run(3);

	for (int slice = 0; slice < 12; slice++)
		take_slice(&run, 20e-6, slice ? 0 : 0.015);
	cr_assert_leq(run.spent_s, 0.03);
	cr_assert_geq(run.spent_s, 0.025);
}

Test(spending, dear_samples_lower_the_rate_until_they_are_cheap_again)
{
	struct run run = start_run(0);

	for (int slice = 0; slice < 48; slice++)
		take_slice(&run, 150e-6, 0);
	cr_assert_leq(run.spent_s, 0.12);
	cr_assert_float_eq(run.hz, 53, 5);
	for (int slice = 0; slice < 4; slice++)
		take_slice(&run, 20e-6, 0);
	cr_assert_geq(run.hz, 350);
}

Test(spending, regular_reports_get_their_part_of_the_budget)
{
	struct run run = start_run(0);

	for (int slice = 1; slice <= 480; slice++) {
		take_slice(&run, 20e-6, slice % 40 ? 0 : 0.04);
		if (slice >= 160)
			cr_assert_leq(run.spent_s, slice * 0.0025, "after %d slices", slice);
	}
	cr_assert_geq(run.hz, 150);
}

Test(spending, the_advance_shrinks_as_the_run_goes_on)
{
	struct run run = start_run(0);

	cr_assert_not(mt_spending__is_overdrawn(&run.spending, 0.1e9, 0.1));
	cr_assert(mt_spending__is_overdrawn(&run.spending, 0.1e9, 0.2));
	cr_assert(mt_spending__is_overdrawn(&run.spending, 2e9, 0.012));
}
