// SPDX-License-Identifier: GPL-2.0
/* Waiting for a helper without holding up sampling, and telling a slow one from one that hangs. */
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>
#include "base/file.h"
#include "base/util.h"
#include "names/helper.h"

#define SLICE_MS 20
/* How long it may sleep without using the CPU; and in all, as on a slow disk. */
#define STALL_MS     500
#define MAX_SLEEP_MS 10000
/* Where many things hang, the later ones get less time. */
#define SHORT_STALL_MS 60
#define MAX_CROWDING   8
#define FEW_STALLS     3
#define QUIET_NS       (10 * MT_NS_PER_S)

static struct {
	int fd;
	bool (*work)(void *context);
	void *context;
	bool is_running;
} meanwhile;

void mt_helper__meanwhile(int fd, bool (*work)(void *context), void *context)
{
	meanwhile.fd = fd;
	meanwhile.work = work;
	meanwhile.context = context;
}

bool mt_helper__is_awaited(void)
{
	return meanwhile.is_running;
}

static bool may_work(void)
{
	return meanwhile.work && !meanwhile.is_running;
}

static bool poll_for_a_slice(int socket, short events)
{
	__u64 until_ns = mt_now_ns() + SLICE_MS * MT_NS_PER_MS;

	for (__u64 now_ns; (now_ns = mt_now_ns()) < until_ns;) {
		struct pollfd fds[] = { { socket, events },
					{ may_work() ? meanwhile.fd : -1, POLLIN } };

		poll(fds, G_N_ELEMENTS(fds), (until_ns - now_ns) / MT_NS_PER_MS + 1);
		if (may_work() && (fds[1].revents || !fds[0].revents)) {
			meanwhile.is_running = true;
			if (!meanwhile.work(meanwhile.context))
				meanwhile.work = NULL;
			meanwhile.is_running = false;
		}
		if (fds[0].revents)
			return true;
	}
	return false;
}

/* On a busy CPU that leaves the report a quarter of the time; any less would delay it. */
#define LOW_PRIORITY 5

static bool has_low_priority;

void mt_helper__lower_priority(void)
{
	has_low_priority = true;
	setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), LOW_PRIORITY));
}

/* On a crowded machine it may wait for a lock whose holder waits for a CPU. */
static bool has_stalled(unsigned int idle_ms, unsigned int recent_stalls)
{
	unsigned int limit_ms = recent_stalls < FEW_STALLS ? STALL_MS : SHORT_STALL_MS;
	g_autofree char *load = NULL;
	g_auto(GStrv) words = NULL;
	__u64 runnable;

	if (idle_ms < limit_ms)
		return false;
	load = mt_file__text("/proc/loadavg");
	words = g_strsplit(load ?: "", " ", -1);
	runnable = g_strv_length(words) > 3 ? g_ascii_strtoull(words[3], NULL, 10) : 0;
	return idle_ms >=
	       limit_ms * CLAMP(runnable / sysconf(_SC_NPROCESSORS_ONLN) / 2, 1, MAX_CROWDING);
}

/* Time is counted in slices, so that it does not pass while we are stopped ourselves. */
enum mt_wait mt_helper__await(struct mt_helper *helper, short events)
{
	static unsigned int recent_stalls;
	static __u64 stalled_ns;
	unsigned int idle_ms = 0, slept_ms = 0;
	__u64 cpu_ns = 0;

	/* Its group has all of its threads. */
	if (has_low_priority && helper->pid)
		setpriority(PRIO_PGRP, helper->pid, getpriority(PRIO_PROCESS, 0));
	if (mt_now_ns() - stalled_ns > QUIET_NS)
		recent_stalls = 0;
	while (slept_ms < MAX_SLEEP_MS &&
	       (!helper->has_spoken || !has_stalled(idle_ms, recent_stalls))) {
		__u64 before_ns = cpu_ns;
		char state;

		if (poll_for_a_slice(helper->socket, events)) {
			helper->has_spoken = true;
			return MT_WAIT_READY;
		}
		state = mt_helper__state(helper);
		if (state == 'T')
			return MT_WAIT_STOPPED;
		cpu_ns = mt_helper__cpu_ns(helper);
		idle_ms = state == 'R' || cpu_ns != before_ns ? 0 : idle_ms + SLICE_MS;
		slept_ms += state == 'R' ? 0 : SLICE_MS;
	}
	recent_stalls++;
	stalled_ns = mt_now_ns();
	return MT_WAIT_STALLED;
}
