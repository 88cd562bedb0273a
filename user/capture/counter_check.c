// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "arch/counters.h"
#include "base/parse.h"
#include "base/util.h"
#include "capture/counter_check.h"
#include "capture/ring.h"
#include "sample.h"

#define NR_LINES   2048
#define LINE_BYTES 128
/* Odd, so that it visits every line, and too long for a prefetcher to follow. */
#define LINE_STRIDE    677
#define PERIOD	       256
#define ENOUGH_SAMPLES 8
#define MAX_PASSES     32
/* For a counter that has overflowed: a busy hypervisor may be late with the interrupt. */
#define PATIENCE_NS (200 * MT_NS_PER_MS)

struct check {
	const struct mt_plan *plan;
	struct mt_plan_request *request;
	char *lines;
};

static void evict(const char *line)
{
#if defined(__x86_64__)
	asm volatile("clflush %0" : : "m"(*line) : "memory");
#elif defined(__aarch64__)
	asm volatile("dc civac, %0" : : "r"(line) : "memory");
#endif
}

static void miss_every_cache(char *lines)
{
	unsigned int at = 0;

	for (unsigned int i = 0; i < NR_LINES; i++)
		evict(lines + i * LINE_BYTES);
	__sync_synchronize();
	/* The lines hold zeros. Adding them makes each load wait for the one before. */
	for (unsigned int i = 0; i < NR_LINES; i++)
		at = (at + LINE_STRIDE + *(volatile char *)(lines + at * LINE_BYTES)) % NR_LINES;
}

static bool move_to(const char *list)
{
	cpu_set_t set[MT_MAX_CPUS / CPU_SETSIZE] = { 0 };
	g_autoptr(GArray) cpus = NULL;

	if (mt_parse__cpus("CPUs", list, &cpus))
		return false;
	for (unsigned int i = 0; i < cpus->len; i++)
		CPU_SET_S(g_array_index(cpus, unsigned int, i), sizeof(set), set);
	return sched_setaffinity(0, sizeof(set), set) == 0;
}

/* A hypervisor may pass on a counter but not its interrupt, so this waits for a sample. */
static bool stays_silent(int fd, char *lines)
{
	struct mt_ring ring;
	bool fired = false;
	__u64 count = 0, deadline_ns = mt_now_ns() + PATIENCE_NS;

	if (mt_ring__map(&ring, fd, 1))
		return false;
	for (int pass = 0; !fired; pass++) {
		if (pass >= MAX_PASSES && (count < PERIOD || mt_now_ns() > deadline_ns))
			break;
		miss_every_cache(lines);
		fired = read(fd, &count, sizeof(count)) > 0 &&
			__atomic_load_n(&ring.control->data_head, __ATOMIC_ACQUIRE);
	}
	mt_ring__unmap(&ring);
	return !fired;
}

/* No loop can choose which cache or memory will serve it. */
static bool can_be_provoked(enum mt_level level)
{
	return level >= MT_LEVEL_L1_MISS;
}

static void check_group(struct check *check, unsigned int index)
{
	const struct mt_planned_group *group = mt_plan__group(check->plan, index);
	struct perf_event_attr attr = group->events[0].attr;
	int fd;

	if (group->cpus && !move_to(group->cpus))
		return;
	attr.freq = 0;
	attr.sample_period = PERIOD;
	attr.exclude_user = 0;
	fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0) {
		/* Other errors are not the event's fault, and opening it in earnest explains them.
		 */
		if (errno == ENOENT || errno == EINVAL || errno == ENXIO || errno == EOPNOTSUPP)
			check->request->refused_groups |= 1ULL << index;
		return;
	}
	if (can_be_provoked(group->events[0].meaning.level) && stays_silent(fd, check->lines))
		check->request->silent_groups |= 1ULL << index;
	close(fd);
}

static void *check_groups(void *context)
{
	struct check *check = context;

	for (unsigned int i = 0; i < MIN(check->plan->groups->len, 64); i++)
		check_group(check, i);
	return NULL;
}

void mt_counter_check__run(const struct mt_plan *plan, struct mt_plan_request *request)
{
	g_autofree char *lines = g_malloc(NR_LINES * LINE_BYTES);
	struct check check = { plan, request, lines };

	explicit_bzero(lines, NR_LINES * LINE_BYTES);
	/* A thread of its own, since it moves from one type of core to the next. */
	g_thread_join(g_thread_new("counter-check", check_groups, &check));
}

struct data_sources {
	unsigned int samples;
	__u64 bits;
};

static void add_data_source(const struct perf_event_header *record, void *context)
{
	struct data_sources *seen = context;

	if (record->type != PERF_RECORD_SAMPLE)
		return;
	seen->samples++;
	seen->bits |= *(const __u64 *)(record + 1);
}

static int open_own(const struct mt_planned_event *event, int leader_fd)
{
	struct perf_event_attr attr = event->attr;

	attr.exclude_user = attr.freq = 0;
	attr.sample_period = event->sampling ? PERIOD : 0;
	attr.sample_type = event->sampling ? PERF_SAMPLE_DATA_SRC : 0;
	return syscall(SYS_perf_event_open, &attr, 0, -1, leader_fd, PERF_FLAG_FD_CLOEXEC);
}

bool mt_counter_check__lacks_memory_data(const struct mt_plan *plan)
{
	const struct mt_planned_group *group = mt_plan__group(plan, plan->groups->len - 1);
	g_autofree char *lines = g_malloc(NR_LINES * LINE_BYTES);
	int leader_fd = group->nr_events > 1 ? open_own(&group->events[0], -1) : -1;
	int fd = open_own(&group->events[group->nr_events - 1], leader_fd);
	struct data_sources seen = { 0 };
	struct mt_ring ring;
	__u64 count;

	if (fd >= 0 && !mt_ring__map(&ring, fd, 1)) {
		for (int pass = 0; pass < MAX_PASSES && seen.samples < ENOUGH_SAMPLES; pass++) {
			for (unsigned int i = 0; i < NR_LINES; i++)
				*(volatile char *)(lines + i * LINE_BYTES) = 0;
			if (group->events[0].meaning.op == MT_OP_LOAD)
				miss_every_cache(lines);
			if (read(fd, &count, sizeof(count)) > 0)
				mt_ring__read(&ring, add_data_source, &seen);
		}
		mt_ring__unmap(&ring);
	}
	if (fd >= 0)
		close(fd);
	if (leader_fd >= 0)
		close(leader_fd);
	return seen.samples >= ENOUGH_SAMPLES && !(seen.bits & ~MT_DATA_SRC_NA);
}
