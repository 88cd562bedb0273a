// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/error.h"
#include "names/helper.h"
#include "profile/merge.h"
#include "serve/recorder.h"

#define PATIENCE_NS (5 * MT_NS_PER_S)

/* If it hangs, it must not keep the port or the events open. */
static void close_all_but(const struct mt_history *history)
{
	unsigned int low = MIN(history->fd, history->lock_fd),
		     high = MAX(history->fd, history->lock_fd);

	close_range(STDERR_FILENO + 1, low - 1, 0);
	close_range(low + 1, high - 1, 0);
	close_range(high + 1, ~0U, 0);
}

G_GNUC_NORETURN static void write_and_exit(const struct mt_recorder *recorder)
{
	int err;

	close_all_but(&recorder->history);
	err = mt_history__add(&recorder->history, recorder->waiting);
	if (err && !recorder->is_failing)
		mt_warn("%s; it has a gap until that is mended", mt_error());
	_exit(!!err);
}

static void note_result(struct mt_recorder *recorder, bool failed)
{
	recorder->nr_failures += failed;
	recorder->is_failing = failed;
	recorder->pid = 0;
}

void mt_recorder__poll(struct mt_recorder *recorder)
{
	struct rusage used = {};
	sigset_t all, before;
	int status = 0;

	if (recorder->pid && wait4(recorder->pid, &status, WNOHANG, &used)) {
		mt_helpers__add_cpu_ns(mt_rusage_ns(&used));
		note_result(recorder, status);
	}
	if (recorder->pid || !recorder->waiting)
		return;
	/* A signal that ends the exporter leaves the writer to finish. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	recorder->pid = fork();
	if (!recorder->pid)
		write_and_exit(recorder);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (recorder->pid < 0)
		note_result(recorder, true);
	g_clear_pointer(&recorder->waiting, mt_profile__free);
}

void mt_recorder__add(struct mt_recorder *recorder, struct mt_profile *period)
{
	if (recorder->waiting) {
		mt_profile__merge(recorder->waiting, period);
		mt_profile__free(period);
	} else {
		recorder->waiting = period;
	}
	mt_recorder__poll(recorder);
}

void mt_recorder__finish(struct mt_recorder *recorder)
{
	__u64 until_ns = mt_now_ns() + PATIENCE_NS;

	while ((recorder->pid || recorder->waiting) && mt_now_ns() < until_ns) {
		g_usleep(1000);
		mt_recorder__poll(recorder);
	}
	mt_profile__free(recorder->waiting);
	mt_history__close(&recorder->history);
}
