// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include "capture/thread_history.h"

static struct mt_thread_history *history;
static bool knows;
static __u64 moved_ns;

static void add(unsigned int cpu, __u64 since_ns, __u64 until_ns, __u32 thread, __u64 cgroup)
{
	mt_thread_history__add(history,
			       &(struct mt_slice){ since_ns, until_ns, moved_ns, thread, cpu,
						   cgroup != 0, .identity.cgroup = cgroup });
}

static void set_up(void)
{
	history = mt_thread_history__new();
	add(0, 100, 200, 7, 70);
	add(0, 200, 300, 8, 80);
	/* The slice from 300 to 400 was lost. */
	add(0, 400, 500, 8, 0);
	add(1, 250, 600, 7, 0);
	add(1, 600, 700, 7, 71);
}

static void tear_down(void)
{
	mt_thread_history__free(history);
}

TestSuite(thread_history, .init = set_up, .fini = tear_down);

Test(thread_history, a_time_outside_every_slice_has_no_thread)
{
	cr_expect_eq(mt_thread_history__thread(history, 0, 150), 7);
	cr_expect_eq(mt_thread_history__thread(history, 0, 250), 8);
	cr_expect_eq(mt_thread_history__thread(history, 1, 250), 7);
	cr_expect_eq(mt_thread_history__thread(history, 0, 50), MT_NO_TASK);
	cr_expect_eq(mt_thread_history__thread(history, 0, 350), MT_NO_TASK);
	cr_expect_eq(mt_thread_history__thread(history, 0, 501), MT_NO_TASK);
	cr_expect_eq(mt_thread_history__thread(history, 2, 150), MT_NO_TASK);
}

Test(thread_history, a_thread_is_what_it_was_at_the_time)
{
	cr_expect_eq(mt_thread_history__identity(history, 7, 50, &knows)->cgroup, 70);
	cr_expect_eq(mt_thread_history__identity(history, 7, 599, &knows)->cgroup, 70);
	cr_expect_eq(mt_thread_history__identity(history, 7, 600, &knows)->cgroup, 71);
	cr_expect_null(mt_thread_history__identity(history, 9, 150, &knows));
}

Test(thread_history, trimming_keeps_what_later_records_need)
{
	mt_thread_history__trim(history, 450);
	cr_expect_eq(mt_thread_history__thread(history, 0, 250), MT_NO_TASK);
	cr_expect_eq(mt_thread_history__thread(history, 0, 450), 8);
	cr_expect_eq(mt_thread_history__identity(history, 7, 450, &knows)->cgroup, 70);
	mt_thread_history__forget_threads(history, 450);
	cr_expect_null(mt_thread_history__identity(history, 8, 450, &knows));
	cr_expect_eq(mt_thread_history__identity(history, 7, 650, &knows)->cgroup, 71);
}

static bool knows_cgroups(__u32 thread, __u64 ns)
{
	cr_assert(mt_thread_history__identity(history, thread, ns, &knows));
	return knows;
}

Test(thread_history, a_cgroup_is_unknown_in_a_slice_until_the_move_to_it)
{
	moved_ns = 850;
	add(0, 800, 900, 8, 81);
	add(2, 800, 900, 9, 81);
	add(0, 900, 1000, 8, 81);
	cr_expect(knows_cgroups(8, 450));
	for (__u32 thread = 8; thread <= 9; thread++) {
		cr_expect_not(knows_cgroups(thread, 849));
		cr_expect(knows_cgroups(thread, 850));
	}
	cr_expect(knows_cgroups(8, 950));
}

Test(thread_history, a_move_without_a_time_spoils_only_its_slice)
{
	cr_expect(knows_cgroups(7, 599));
	cr_expect_not(knows_cgroups(7, 699));
	cr_expect(knows_cgroups(7, 700));
}
