// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include "base/util.h"
#include "capture/cause.h"
#include "capture/pacer.h"

#define POLL_NS	  (25 * MT_NS_PER_MS)
#define MAX_BURST 64
#define QUIET_NS  (200 * MT_NS_PER_MS)

int mt_pacer__open(struct mt_pacer *pacer, const struct mt_capture *capture, int fd)
{
	*pacer = (struct mt_pacer){ capture, fd,
				    timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK) };
	if (pacer->timer_fd < 0)
		return mt_cause__fail(errno, "cannot make a timer");
	mt_capture__watch(capture, pacer->timer_fd);
	return 0;
}

void mt_pacer__close(struct mt_pacer *pacer)
{
	if (pacer->capture)
		close(pacer->timer_fd);
}

static void set_busy(struct mt_pacer *pacer, bool is_busy, __u64 now_ns)
{
	/* On whole steps of the clock, so that all pacers share a wake-up. */
	__u64 first_ns = (now_ns / POLL_NS + 1) * POLL_NS;
	struct itimerspec polls = { { 0, POLL_NS },
				    { first_ns / MT_NS_PER_S, first_ns % MT_NS_PER_S } };

	pacer->is_busy = is_busy;
	pacer->paid_ns = now_ns;
	timerfd_settime(pacer->timer_fd, TFD_TIMER_ABSTIME,
			is_busy ? &polls : &(struct itimerspec){}, NULL);
	(is_busy ? mt_capture__unwatch : mt_capture__watch)(pacer->capture, pacer->fd);
}

bool mt_pacer__update(struct mt_pacer *pacer, bool had_work)
{
	__u64 now_ns = mt_now_ns(), polls;

	if (had_work) {
		pacer->worked_ns = now_ns;
		pacer->paid_ns = MAX(pacer->paid_ns, now_ns) + POLL_NS;
	}
	if (pacer->is_busy ? read(pacer->timer_fd, &polls, sizeof(polls)) <= 0 ||
				     now_ns - pacer->worked_ns < QUIET_NS :
			     pacer->paid_ns < now_ns + MAX_BURST * POLL_NS)
		return false;
	set_busy(pacer, !pacer->is_busy, now_ns);
	return true;
}
