// SPDX-License-Identifier: GPL-2.0
/* Lends gather the list of lines that the timer's BPF program watches. */
#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include "base/error.h"
#include "capture/cause.h"
#include "capture/program.h"
#include "watch.h"
#include "memtrace.skel.h"

/* A line is listed when its samples are drained, and a short command would be over by then. */
#define EARLY_DRAINS   8
#define EARLY_DRAIN_NS (25 * MT_NS_PER_MS)

struct watches {
	const struct mt_capture *capture;
	int timer_fd;
	unsigned int drains;
};

static bool wanted(const struct mt_capture *capture)
{
	return capture->request.fields & MT_FIELD_CHANGED;
}

static int prepare(const struct mt_capture *capture, void **state)
{
	struct watches *watches = *state = g_new0(struct watches, 1);

	watches->capture = capture;
	watches->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (watches->timer_fd < 0)
		return mt_cause__fail(errno, "cannot make a timer");
	mt_capture__watch(capture, watches->timer_fd);
	capture->settings->watched_bytes = mt_gather__line_size(capture->gather);
	bpf_map__set_max_entries(capture->skel->maps.watches, MT_WATCH_SLOTS);
	return 0;
}

static int open_list(void *state)
{
	struct watches *watches = state;
	void *list = mt_capture__array(watches->capture, watches->capture->skel->maps.watches);

	mt_gather__lend_watches(watches->capture->gather, list);
	return list ? 0 : -MT_EXIT_CANNOT_SAMPLE;
}

static void drain_soon(void *state)
{
	struct watches *watches = state;

	if (watches->drains++ < EARLY_DRAINS)
		timerfd_settime(watches->timer_fd, 0,
				&(struct itimerspec){ .it_value.tv_nsec = EARLY_DRAIN_NS }, NULL);
}

static void read_timer(void *state)
{
	struct watches *watches = state;
	__u64 expirations;

	if (read(watches->timer_fd, &expirations, sizeof(expirations)) <= 0)
		return;
	mt_capture__drain_soon(watches->capture);
	drain_soon(watches);
}

static void free_watches(void *state)
{
	struct watches *watches = state;

	mt_gather__lend_watches(watches->capture->gather, NULL);
	close(watches->timer_fd);
	g_free(watches);
}

const struct mt_module mt_module_watches = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_list,
	.start = drain_soon,
	.read = read_timer,
	.free = free_watches,
};
