// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include "capture/budget.h"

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
