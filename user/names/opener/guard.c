// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>
#include "base/file.h"
#include "base/util.h"
#include "names/opener/guard.h"

/* A little less than memtrace waits, so that it waits only once. */
#define STALL_NS (400 * MT_NS_PER_MS)

struct mt_guard {
	char *name;
	__u64 entered_ns;
	pid_t tid;
	GList link;
};

static GMutex lock;
static GQueue guards; /* the oldest first */
static __thread bool was_refused;

/* One that only lacks a CPU does not hang. */
static bool is_asleep(pid_t tid)
{
	g_autofree char *status = mt_file__text("/proc/self/task/%d/status", tid);

	return status && !strstr(status, "\nState:\tR");
}

static bool is_stalled(const char *name, __u64 now_ns)
{
	for (const GList *link = guards.head; link; link = link->next) {
		const struct mt_guard *guard = link->data;

		if (g_str_equal(guard->name, name))
			return now_ns - guard->entered_ns > STALL_NS && is_asleep(guard->tid);
	}
	return false;
}

struct mt_guard *mt_guard__enter(const char *format, ...)
{
	struct mt_guard *guard = g_new0(struct mt_guard, 1);
	va_list args;
	bool refused;

	va_start(args, format);
	guard->name = g_strdup_vprintf(format, args);
	va_end(args);
	guard->tid = gettid();
	guard->link.data = guard;
	g_mutex_lock(&lock);
	guard->entered_ns = mt_now_ns();
	refused = is_stalled(guard->name, guard->entered_ns);
	g_queue_push_tail_link(&guards, &guard->link);
	g_mutex_unlock(&lock);
	was_refused |= refused;
	if (refused)
		g_clear_pointer(&guard, mt_guard__leave);
	return guard;
}

void mt_guard__leave(struct mt_guard *guard)
{
	g_mutex_lock(&lock);
	g_queue_unlink(&guards, &guard->link);
	g_mutex_unlock(&lock);
	g_free(guard->name);
	g_free(guard);
}

bool mt_guard__was_refused(void)
{
	bool refused = was_refused;

	was_refused = false;
	return refused;
}
