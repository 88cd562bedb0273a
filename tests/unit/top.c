// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include <criterion/criterion.h>
#include <curses.h>
#include "top/screen.h"

struct access {
	const char *owner;
	enum mt_op op;
	enum mt_level level;
	__u64 events, cycles;
};

static void add_access(struct mt_profile *period, const struct access *access)
{
	struct mt_sums sums = { .samples = 1,
				.events = access->events,
				.latency_sum = access->cycles,
				.latency_by_period = access->events * access->cycles };
	union mt_label labels[MT_NR_DIMS];

	memset(labels, 0xff, sizeof(labels));
	labels[MT_DIM_OWNER] = mt_label__new(access->owner);
	labels[MT_DIM_OP].number = access->op;
	labels[MT_DIM_LEVEL].number = access->level;
	mt_for_each(struct mt_tally, tally, period->tallies)
		mt_cell__add_sums(mt_tally__cell(tally, labels), &sums,
				  mt_latency_bucket(access->cycles));
	mt_label__unref(labels[MT_DIM_OWNER]);
}

/* A second with those accesses, which end with no events. */
static void add(struct mt_top *top, const struct access *accesses)
{
	g_autoptr(GArray) specs = g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec));
	struct mt_profile *period = mt_profile__new();

	mt_top_page__needs(&(struct mt_needs){ specs }, &top->trail);
	for (unsigned int i = 0; i < MT_NR_DEPTHS; i++)
		g_ptr_array_add(period->tallies,
				mt_tally__new(&g_array_index(specs, struct mt_tally_spec, i)));
	period->info = mt_source__info(MT_SOURCE_PEBS);
	period->duration_s = 1;
	for (; accesses->events; accesses++)
		add_access(period, accesses);
	mt_top__add(top, period);
}

#define ADD(top, ...) add(top, (struct access[]){ __VA_ARGS__, {} })
#define DRAM_LOADS(owner, events)                             \
	{                                                     \
		owner, MT_OP_LOAD, MT_LEVEL_DRAM, events, 300 \
	}

static const struct mt_value *shown(const struct mt_top *top, unsigned int place,
				    const char *heading)
{
	unsigned int column = 0;

	while (g_strcmp0(mt_table__column_at(top->page->table, column)->heading, heading) != 0)
		column++;
	return mt_table__value(top->page->table, g_array_index(top->order, unsigned int, place),
			       column);
}

static void press(struct mt_top *top, const char *keys)
{
	for (; *keys; keys++)
		mt_top__press(top, *keys, false);
}

Test(top, levels_are_of_loads_and_shares_of_their_wait)
{
	struct mt_top *top = mt_top__new();

	ADD(top, DRAM_LOADS("db", 10), { "db", MT_OP_LOAD, MT_LEVEL_L1, 30, 10 },
	    { "db", MT_OP_STORE, MT_LEVEL_L1, 5000, 1 },
	    { "web", MT_OP_LOAD, MT_LEVEL_L1, 110, 10 }, { "log", MT_OP_STORE, MT_LEVEL_L1, 9 });
	cr_expect_str_eq(shown(top, 0, "container")->text, "db");
	cr_expect_eq(shown(top, 0, "share")->real, 0.75);
	cr_expect_eq(shown(top, 0, "DRAM")->real, 0.25);
	cr_expect_eq(shown(top, 0, "latency")->real, 82.5);
	cr_expect_eq(
		g_array_index(shown(top, 0, "waits for")->segments, struct mt_segment, 0).amount,
		300.0 / 3300);
	cr_expect_not(shown(top, 2, "DRAM")->known || shown(top, 2, "latency")->known);
	mt_top__free(top);
}

static void expect_line(int y, const char *expected)
{
	char line[200];

	mvinnstr(y, 0, line, sizeof(line) - 1);
	cr_expect_str_eq(g_strchomp(line), expected);
}

Test(top, a_bar_has_a_glyph_for_each_reach)
{
	FILE *nowhere = fopen("/dev/null", "r+");
	SCREEN *screen = newterm("xterm", nowhere, nowhere);
	struct mt_top *top = mt_top__new();

	resizeterm(10, 80);
	ADD(top, DRAM_LOADS("db", 3), { "db", MT_OP_LOAD, MT_LEVEL_L1, 4, 50 },
	    { "db", MT_OP_LOAD, MT_LEVEL_L3, 2, 200 },
	    { "db", MT_OP_LOAD, MT_LEVEL_REMOTE_DRAM, 1, 500 });
	mt_screen__draw(top);
	expect_line(3, "Containers by share of cycles waited for loads");
	expect_line(
		4,
		"container                  sharev samples  latency    DRAM  waits for   history");
	expect_line(
		5,
		"db                        100.0%        4      200   40.0%  -==#####@@         #");
	expect_line(7, "db: L1 10%  L3 20%  DRAM 45%  remote-DRAM 25%");
	expect_line(8, "- L1, L2  = L3  # DRAM  @ farther");
	mt_top__free(top);
	endwin();
	delscreen(screen);
	fclose(nowhere);
}

Test(top, a_miss_of_unknown_end_is_not_zero_dram)
{
	struct mt_top *top = mt_top__new();

	ADD(top, { "db", MT_OP_LOAD, MT_LEVEL_L3_MISS, 10 });
	cr_expect_not(shown(top, 0, "DRAM")->known);
	mt_top__free(top);
}

Test(top, figures_are_recent_and_the_history_is_longer)
{
	struct mt_top *top = mt_top__new();
	const struct mt_segment *history;

	ADD(top, DRAM_LOADS("db", 1000), DRAM_LOADS("gone", 1));
	for (int i = 0; i < MT_TOP_RECENT; i++)
		ADD(top, DRAM_LOADS("db", 1), DRAM_LOADS("web", 3));
	cr_expect_eq(top->order->len, 2);
	cr_expect_eq(shown(top, 1, "share")->real, 0.25);
	history = (const struct mt_segment *)shown(top, 1, "history")->segments->data;
	cr_expect_eq(history[MT_TOP_PERIODS - 1].amount, 300);
	cr_expect_eq(history[MT_TOP_PERIODS - MT_TOP_RECENT - 1].amount, 300000);
	cr_expect(isnan(history[MT_TOP_PERIODS - MT_TOP_RECENT - 2].amount));
	mt_top__free(top);
}

Test(top, the_selection_follows_its_row)
{
	struct mt_top *top = mt_top__new();

	ADD(top, DRAM_LOADS("db", 2), DRAM_LOADS("web", 1));
	press(top, "j");
	ADD(top, DRAM_LOADS("web", 50));
	cr_expect_eq(top->selected, 0);
	press(top, "r\n\b");
	cr_expect_str_eq(shown(top, top->selected, "container")->text, "web");
	mt_top__free(top);
}

Test(top, any_keys_at_any_time_keep_it_sound)
{
	static const char keys[] = "jkfbgG\n\n\n\b\033srp/?x", *const owners[] = { "a", "b", NULL };
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	struct mt_top *top = mt_top__new();

	for (int step = 0; step < 20000; step++) {
		const char *owner = owners[g_rand_int_range(random, 0, G_N_ELEMENTS(owners))];

		mt_top__press(top, keys[g_rand_int_range(random, 0, sizeof(keys) - 1)], false);
		if (step % 50 == 49)
			ADD(top, DRAM_LOADS(owner, step / 1000 % 2));
		cr_assert(top->selected < MAX(top->order->len, 1));
		cr_assert(MAX(top->periods->len, top->held->len) <= MT_TOP_PERIODS);
	}
	mt_top__free(top);
}
