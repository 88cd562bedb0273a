// SPDX-License-Identifier: GPL-2.0
/* Whether a real machine's reads are slow depends on its cores, so these watches are made up. */
#include <sys/mman.h>
#include <criterion/criterion.h>
#include <linux/perf_event.h>
#include "names/tasks.h"
#include "view/view.h"

#define PID	10
#define LINE	0x100000
#define SAMPLES 100

/* The verdict on a line whose bytes never change, and of whose watches @slow in 100 were slow. */
static char *verdict_on(unsigned int threads, unsigned int slow)
{
	g_autoptr(GArray) tallies = g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec));
	struct mt_event event = { "cpu-clock", .source = MT_SOURCE_TIMER, .op = MT_OP_UNKNOWN };
	struct mt_mmap heap = { LINE, 4096, .flags = MAP_PRIVATE, .name = "[heap]" };
	struct mt_needs needs = { tallies, .line_size = 64 };
	g_autoptr(MtProfile) profile = mt_profile__new();
	g_autoptr(MtReport) report = NULL;
	const struct mt_view *const *view = mt_views;
	struct mt_request request = {};
	struct mt_gather *gather;
	struct mt_table *rows;

	while (g_strcmp0((*view)->name, "lines"))
		view++;
	(*view)->needs(&request, &needs);
	profile->info = mt_source__info(MT_SOURCE_TIMER);
	mt_profile__add_event(profile, &event);
	gather = mt_gather__new(g_steal_pointer(&profile), &needs, false);
	mt_tasks__mmap(mt_gather__tasks(gather), 1, PID, &heap);
	for (unsigned int i = 0; i < SAMPLES; i++) {
		struct mt_sample sample = { .period = 1000000, .time_ns = 2 + i };

		sample.key.data_src = PERF_MEM_S(OP, STORE);
		sample.key.marks = MT_MARK_WATCHED | (i < slow ? MT_MARK_DISTURBED : 0);
		sample.key.pid = PID;
		sample.key.tid = PID + i % threads;
		sample.key.addr = LINE + 4 * (i % threads);
		mt_gather__sample(gather, &sample);
	}
	profile = mt_gather__take(gather);
	mt_gather__free(gather);
	cr_assert_eq(mt_view__report(*view, profile, &request, &report), 0);
	rows = mt_report__find(report, "rows");
	if (!mt_table__rows(rows))
		return g_strdup("not listed");
	return g_strdup(mt_table__value(rows, 0, mt_table__find(rows, "verdict"))->text ?: "none");
}

Test(slow_reads, convince_only_as_the_rule_on_a_line_of_two_threads)
{
	g_autofree char *locks = verdict_on(2, 70), *noise = verdict_on(2, 12);
	g_autofree char *alone = verdict_on(1, 70);

	cr_expect_str_eq(locks, "false-sharing");
	cr_expect_str_eq(noise, "not listed");
	cr_expect_str_eq(alone, "not listed");
}
