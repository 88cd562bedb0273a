// SPDX-License-Identifier: GPL-2.0
/* The live screen. */
#include <unistd.h>
#include "base/error.h"
#include "cmd/command.h"
#include "cmd/run.h"
#include "top/screen.h"
#include "top/terminal.h"

static void watch(struct mt_run *run, struct mt_top *top, __u64 interval_ns)
{
	__u64 due_ns = mt_run__began_ns(run) + interval_ns;
	unsigned int key;
	bool is_special;

	while (!top->done && !mt_terminal__is_gone()) {
		mt_screen__draw(top);
		if (mt_run__wait(run, due_ns, STDIN_FILENO) == MT_WAKE_END)
			return;
		/* Keys first: they were meant for the rows on the screen. */
		while (mt_terminal__key(&key, &is_special))
			mt_top__press(top, key, is_special);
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

static int run_top(const struct mt_options *options)
{
	struct mt_needs needs = mt_options__needs(options);
	struct mt_top *top = mt_top__new();
	struct mt_run *run = NULL;
	int err;

	mt_top_page__needs(&needs, &top->trail);
	err = mt_terminal__check() ?: mt_run__start(options, &needs, &run);
	if (!err) {
		err = show(run, top, options);
		mt_run__finish(run);
	}
	g_array_unref(needs.tallies);
	mt_top__free(top);
	return err;
}

const struct mt_command mt_command_top = {
	.name = "top",
	.purpose = "Watch containers live, down to their source lines",
	.takes = MT_TAKES_SAMPLING & ~MT_TAKES_COMMAND,
	.run = run_top,
};
