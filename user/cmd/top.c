// SPDX-License-Identifier: GPL-2.0
/* The live screen, and the same for a history. */
#include <poll.h>
#include <unistd.h>
#include "base/error.h"
#include "cmd/command.h"
#include "cmd/inputs.h"
#include "cmd/run.h"
#include "top/screen.h"
#include "top/terminal.h"

static void press_keys(struct mt_top *top)
{
	unsigned int key;
	bool is_special;

	while (mt_terminal__key(&key, &is_special))
		mt_top__press(top, key, is_special);
}

static void watch(struct mt_run *run, struct mt_top *top, __u64 interval_ns)
{
	__u64 due_ns = mt_run__began_ns(run) + interval_ns;

	while (!top->done && !mt_terminal__is_gone()) {
		mt_screen__draw(top);
		if (mt_run__wait(run, due_ns, STDIN_FILENO) == MT_WAKE_END)
			return;
		/* Keys first: they were meant for the rows on the screen. */
		press_keys(top);
		if (mt_now_ns() < due_ns || top->done)
			continue;
		mt_top__add(top, mt_capture__take(mt_run__capture(run)));
		due_ns = MAX(due_ns + interval_ns, mt_now_ns() + interval_ns / 2);
	}
}

static int show(struct mt_run *run, struct mt_top *top, const struct mt_options *options)
{
	int err = mt_run__refuse_type(run, options) ?: mt_terminal__take();

	if (err)
		return err;
	watch(run, top, options->interval_ns ?: MT_NS_PER_S);
	mt_terminal__give_back();
	return 0;
}

static int run_live(const struct mt_options *options, const struct mt_needs *needs,
		    struct mt_top *top)
{
	struct mt_run *run = NULL;
	int err = mt_inputs__refuse_range(options) ?: mt_terminal__check();

	err = err ?: mt_run__start(options, needs, &run);
	if (err)
		return err;
	err = show(run, top, options);
	mt_run__finish(run);
	return err;
}

/* Shows the step at @last, after those before it. Fails only if that one cannot be read. */
static int show_step(const struct mt_options *options, const struct mt_needs *needs,
		     const GArray *steps, long last, struct mt_top *top)
{
	GPtrArray *periods = g_ptr_array_new_with_free_func((GDestroyNotify)mt_profile__free);
	struct mt_options of_step = *options;
	int err = 0;

	for (long i = MAX(last + 1 - MT_TOP_PERIODS, 0); i <= last; i++) {
		g_autoptr(MtProfile) period = NULL;

		of_step.range = g_array_index(steps, struct mt_range, i);
		err = mt_inputs__read_one(&of_step, options->inputs->pdata[0], needs, &period);
		if (!err)
			g_ptr_array_add(periods, g_steal_pointer(&period));
	}
	if (err)
		g_ptr_array_unref(periods);
	else
		mt_top__show(top, periods);
	return err;
}

static void step_through(const struct mt_options *options, const struct mt_needs *needs,
			 const GArray *steps, long at, struct mt_top *top)
{
	while (!top->done && !mt_terminal__is_gone()) {
		mt_screen__draw(top);
		poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, -1);
		press_keys(top);
		if (!top->travel)
			continue;
		at = CLAMP(at + top->travel, 0, (long)steps->len - 1);
		top->travel = 0;
		show_step(options, needs, steps, at, top);
	}
}

static int run_past(const struct mt_options *options, const struct mt_needs *needs,
		    struct mt_top *top)
{
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct mt_range));
	const char *path = options->inputs->pdata[0];
	int err = mt_options__refuse(options, MT_TAKES_SAMPLING & ~MT_TAKES_TARGET, "--input");
	long at;

	if (!err && (options->inputs->len > 1 || !mt_history__is_at(path)))
		return mt_fail(MT_EXIT_USAGE,
			       "top -i takes one history; give the folder of serve --history");
	top->trail.is_past = true;
	err = err ?: mt_history__steps(path, options->range, steps);
	at = options->range.since_ns ? 0 : (long)steps->len - 1;
	err = err ?: show_step(options, needs, steps, at, top);
	err = err ?: mt_terminal__check();
	err = err ?: mt_terminal__take();
	if (err)
		return err;
	step_through(options, needs, steps, at, top);
	mt_terminal__give_back();
	return 0;
}

static int run_top(const struct mt_options *options)
{
	struct mt_needs needs = mt_options__needs(options);
	struct mt_top *top = mt_top__new();
	int err;

	mt_top_page__needs(&needs, &top->trail);
	err = (options->inputs ? run_past : run_live)(options, &needs, top);
	g_array_unref(needs.tallies);
	mt_top__free(top);
	return err;
}

const struct mt_command mt_command_top = {
	.name = "top",
	.purpose = "Watch containers, live or in a history, down to source lines",
	.takes = (MT_TAKES_SAMPLING & ~MT_TAKES_COMMAND) | MT_TAKES_INPUT | MT_TAKES_RANGE,
	.run = run_top,
};
