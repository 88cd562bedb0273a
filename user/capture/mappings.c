// SPDX-License-Identifier: GPL-2.0
/* Follows forks, execs and mappings through a dummy event on each CPU. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include "base/error.h"
#include "base/file.h"
#include "capture/cause.h"
#include "capture/cost.h"
#include "capture/module.h"
#include "capture/ring.h"
#include "names/tasks.h"

#define MAX_RING_BYTES	(512 << 10)
#define MIN_RING_BYTES	(32 << 10)
#define ALL_RINGS_BYTES (8 << 20)
/* The longest record has a path. With less room than that, the kernel may have dropped one. */
#define MAX_RECORD_BYTES (PATH_MAX + 128)
#define MIN_DRAIN_GAP_NS (10 * MT_NS_PER_MS)
/* In a storm of records, a wake-up for each would cost more than the records themselves. */
#define BURST_NS	(100 * MT_NS_PER_MS)
#define WAKEUPS_A_BURST 16
#define PAUSE_NS	(5 * MT_NS_PER_MS)
/* Records pile up only while a helper is awaited. */
#define MAX_PENDING (ALL_RINGS_BYTES / 64)
#define PRELOAD_NS  (100 * MT_NS_PER_MS)

struct cpu_ring {
	int fd;
	struct mt_ring ring;
	bool of_data;
	__u64 last_ns; /* nothing before this was lost without our knowing */
};

struct mappings {
	const struct mt_capture *capture;
	struct mt_tasks *tasks;
	bool has_data;
	GHashTable *rings;  /* by CPU and kind */
	GPtrArray *pending; /* records, copied */
	__u64 lost_from_ns, lost_until_ns;
	int epoll_fd, timer_fd; /* of the rings; of a pause in watching them */
	__u64 burst_began_ns;
	unsigned int wakeups;
	bool paused;
	__u64 read_ns;
	double wakeup_ns;
	__u64 hurried_ns;
	__u64 checked_ns; /* when the list of CPUs was last known to be right */
};

struct task_record {
	struct perf_event_header header;
	__u32 pid, parent_pid, tid, parent_tid;
};

struct mmap_record {
	struct perf_event_header header;
	__u32 pid, tid;
	__u64 start, length, file_offset;
	__u32 major, minor;
	__u64 inode, generation;
	__u32 prot, flags;
	char name[];
};

static __u64 time_of(const struct perf_event_header *record)
{
	return ((const __u64 *)record)[record->size / sizeof(__u64) - 1];
}

static void apply_mmap(struct mappings *mappings, const struct mmap_record *record)
{
	struct mt_mmap mmap = {
		.start = record->start,
		.length = record->length,
		.file_offset = record->file_offset,
		.inode = record->inode,
		.major = record->major,
		.minor = record->minor,
		.prot = record->prot,
		.flags = record->flags,
		.name = record->name,
	};

	if (!mt_tasks__mmap(mappings->tasks, time_of(&record->header), record->pid, &mmap) ||
	    mt_now_ns() - mappings->hurried_ns < MIN_DRAIN_GAP_NS)
		return;
	/* A cell with samples from both the old code and the new could have neither name. */
	mt_debug("process %u replaced some code", record->pid);
	mt_capture__drain_soon(mappings->capture);
	mappings->hurried_ns = mt_now_ns();
}

static void apply(struct mappings *mappings, const struct perf_event_header *record)
{
	const struct task_record *task = (const void *)record;
	struct mt_tasks *tasks = mappings->tasks;

	/* That is a task outside our PID namespace. */
	if (!task->pid)
		return;
	if (record->type == PERF_RECORD_MMAP2)
		apply_mmap(mappings, (const void *)record);
	else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
		mt_tasks__exec(tasks, time_of(record), task->pid);
	else if (record->type == PERF_RECORD_FORK)
		mt_tasks__fork(tasks, time_of(record), task->pid, task->parent_pid);
	else if (record->type == PERF_RECORD_EXIT && task->pid == task->tid)
		mt_tasks__exit(tasks, time_of(record), task->pid);
}

static void note_loss(struct mappings *mappings, __u64 from_ns)
{
	mappings->lost_from_ns =
		mappings->lost_until_ns ? MIN(mappings->lost_from_ns, from_ns) : from_ns;
	mappings->lost_until_ns = mt_now_ns();
}

struct batch {
	const struct cpu_ring *ring;
	GPtrArray *pending;
	__u64 records, bytes, room;
	__u64 last_ns; /* of the last record after which there was surely room for another */
};

static void keep(const struct perf_event_header *record, void *context)
{
	struct batch *batch = context;
	bool is_data =
		record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_DATA;

	if (record->type == PERF_RECORD_LOST)
		return;
	batch->records++;
	batch->bytes += record->size;
	if (batch->bytes < batch->room)
		batch->last_ns = time_of(record);
	/* The kernel repeats the other ring's records in the one for data. */
	if (is_data == batch->ring->of_data)
		g_ptr_array_add(batch->pending, g_memdup2(record, record->size));
}

/* The kernel tells of a loss only with the next record, which may be too late. So look for room. */
static void read_ring(void *cpu, void *value, void *context)
{
	struct mappings *mappings = context;
	struct cpu_ring *ring = value;
	const struct perf_event_mmap_page *control = ring->ring.control;
	__u64 tail = control->data_tail, room = control->data_size - MAX_RECORD_BYTES;
	struct batch batch = { ring, mappings->pending, .room = room, .last_ns = ring->last_ns };

	mt_ring__read(&ring->ring, keep, &batch);
	ring->last_ns = batch.last_ns;
	if (!ring->of_data)
		mt_cost__charge((double)batch.records * mappings->wakeup_ns);
	if (__atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE) - tail >= room)
		note_loss(mappings, ring->last_ns);
}

static int compare_times(const void *a, const void *b)
{
	__u64 one = time_of(*(void **)a), other = time_of(*(void **)b);

	return (one > other) - (one < other);
}

static void read_rings(struct mappings *mappings)
{
	mappings->read_ns = mt_now_ns();
	g_hash_table_foreach(mappings->rings, read_ring, mappings);
	if (mappings->pending->len <= MAX_PENDING)
		return;
	g_ptr_array_sort(mappings->pending, compare_times);
	note_loss(mappings, time_of(mappings->pending->pdata[MAX_PENDING / 2]));
	g_ptr_array_set_size(mappings->pending, MAX_PENDING / 2);
}

/* Later records wait: what came before them may be in a ring that had already been read. */
static void apply_records(void *state)
{
	struct mappings *mappings = state;
	__u64 lost_from_ns = mappings->lost_from_ns, lost_until_ns = mappings->lost_until_ns;
	GPtrArray *pending = mappings->pending;
	unsigned int due = 0;
	g_autofree void **records = NULL;

	g_ptr_array_sort(pending, compare_times);
	while (due < pending->len &&
	       (lost_until_ns || time_of(pending->pdata[due]) <= mappings->read_ns))
		due++;
	/* The rings may be read again meanwhile. */
	records = g_new(void *, due);
	for (unsigned int i = 0; i < due; i++)
		records[i] = g_steal_pointer(&pending->pdata[i]);
	g_ptr_array_remove_range(pending, 0, due);
	mappings->lost_until_ns = 0;
	for (unsigned int i = 0; i < due; i++) {
		apply(mappings, records[i]);
		g_free(records[i]);
	}
	if (lost_until_ns) {
		mt_debug("records of mappings may have been lost; reading /proc again");
		mt_tasks__lost(mappings->tasks, lost_from_ns, lost_until_ns);
	}
}

static void catch_up(void *state)
{
	read_rings(state);
	apply_records(state);
}

static void on_wakeup(void *state)
{
	struct mappings *mappings = state;
	__u64 now_ns = mt_now_ns(), expirations;
	unsigned int pending = mappings->pending->len;

	if (mappings->paused && read(mappings->timer_fd, &expirations, sizeof(expirations)) > 0) {
		mappings->paused = false;
		mt_capture__watch(mappings->capture, mappings->epoll_fd);
	}
	read_rings(mappings);
	if (now_ns - mappings->burst_began_ns > BURST_NS) {
		mappings->burst_began_ns = now_ns;
		mappings->wakeups = 0;
	}
	if (mappings->paused || mappings->pending->len == pending ||
	    ++mappings->wakeups <= WAKEUPS_A_BURST)
		return;
	mappings->paused = true;
	mt_capture__unwatch(mappings->capture, mappings->epoll_fd);
	timerfd_settime(mappings->timer_fd, 0, &(struct itimerspec){ .it_value.tv_nsec = PAUSE_NS },
			NULL);
}

static void close_ring(void *data)
{
	struct cpu_ring *ring = data;

	mt_ring__unmap(&ring->ring);
	close(ring->fd);
	g_free(ring);
}

/*
 * Each record of code wakes us, because a short-lived process takes its files with it. That costs
 * more than an mmap() itself, so the far commoner records of data wait until their ring is half
 * full.
 */
static int open_ring(struct mappings *mappings, unsigned int cpu, bool of_data)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = !of_data,
		.mmap2 = 1,
		.mmap_data = of_data,
		.comm = !of_data,
		.comm_exec = !of_data,
		.task = !of_data,
		.watermark = !of_data,
		.wakeup_watermark = !of_data,
	};
	size_t bytes = CLAMP(ALL_RINGS_BYTES / (1 + mappings->has_data) /
				     mappings->capture->online_cpus->len,
			     MIN_RING_BYTES, MAX_RING_BYTES);
	unsigned int pages = 1U << (g_bit_storage(bytes / sysconf(_SC_PAGESIZE)) - 1);
	struct cpu_ring ring = { .of_data = of_data,
				 .last_ns = mt_now_ns(),
				 .fd = mt_perf_open(&attr, cpu, -1) };
	int err = ring.fd;

	if (err < 0)
		return err;
	err = mt_ring__map(&ring.ring, ring.fd, pages);
	if (err) {
		close(ring.fd);
		return err;
	}
	epoll_ctl(mappings->epoll_fd, EPOLL_CTL_ADD, ring.fd, &(struct epoll_event){ EPOLLIN });
	g_hash_table_insert(mappings->rings, GUINT_TO_POINTER(cpu * 2 + of_data),
			    g_memdup2(&ring, sizeof(ring)));
	return 0;
}

static int open_cpu(struct mappings *mappings, unsigned int cpu)
{
	int err = open_ring(mappings, cpu, false);

	return err || !mappings->has_data ? err : open_ring(mappings, cpu, true);
}

static bool wanted(const struct mt_capture *capture)
{
	return mt_gather__fields(capture->gather) & MT_FIELD_IMAGE;
}

static int prepare(const struct mt_capture *capture, void **state)
{
	struct mappings *mappings = g_new0(struct mappings, 1);

	mappings->capture = capture;
	mappings->tasks = mt_gather__tasks(capture->gather);
	mappings->wakeup_ns = mt_cost__of_wakeup();
	mappings->has_data = mt_gather__names_data(capture->gather);
	mappings->rings = g_hash_table_new_full(NULL, NULL, NULL, close_ring);
	mappings->pending = g_ptr_array_new_with_free_func(g_free);
	mt_tasks__follow(mappings->tasks,
			 &(struct mt_tasks_feed){ mappings->has_data, catch_up, mappings });
	mappings->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	mappings->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	*state = mappings;
	if (mappings->epoll_fd < 0 || mappings->timer_fd < 0)
		return mt_cause__fail(errno, "cannot follow the mappings of processes");
	mt_capture__watch(capture, mappings->epoll_fd);
	mt_capture__watch(capture, mappings->timer_fd);
	return 0;
}

/* Not from stat, which waits while the process is in an exec. */
static bool is_running(__u32 pid)
{
	g_autofree char *status = mt_file__text("/proc/%u/status", pid);

	return status && strstr(status, "\nState:\tR");
}

/*
 * Most processes are read when they are first sampled, but one may end in between. So read as many
 * beforehand as time and memory allow, the busy ones first.
 */
static void preload_all(struct mt_tasks *tasks)
{
	g_autoptr(GArray) idle = g_array_new(FALSE, FALSE, sizeof(__u32));
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	__u64 deadline_ns = mt_now_ns() + PRELOAD_NS;
	const char *name;

	while (proc && mt_now_ns() < deadline_ns && (name = g_dir_read_name(proc))) {
		__u32 pid = strtoul(name, NULL, 10);

		if (pid && !is_running(pid))
			g_array_append_val(idle, pid);
		else if (pid && !mt_tasks__preload(tasks, pid))
			return;
	}
	/* The young are the likeliest to end soon. */
	for (unsigned int i = idle->len; i-- && mt_now_ns() < deadline_ns;)
		if (!mt_tasks__preload(tasks, g_array_index(idle, __u32, i)))
			return;
}

/* Tasks map things on any CPU, also on those that are not sampled. */
static int open_rings(void *state)
{
	struct mappings *mappings = state;
	const struct mt_targets *targets = &mappings->capture->options->targets;
	const GArray *cpus = mappings->capture->online_cpus;

	for (unsigned int i = 0; i < cpus->len; i++) {
		int err = open_cpu(mappings, g_array_index(cpus, unsigned int, i));

		if (err && err != -ENODEV)
			return mt_cause__fail(-err, "cannot follow the mappings of processes");
	}
	mappings->checked_ns = mt_now_ns();
	for (unsigned int i = 0; targets->pids && i < targets->pids->len; i++)
		mt_tasks__preload(mappings->tasks, g_array_index(targets->pids, __u32, i));
	if (!targets->command_pid && !(targets->pids && targets->pids->len))
		preload_all(mappings->tasks);
	return 0;
}

static void tick(void *state)
{
	((struct mappings *)state)->checked_ns = mt_now_ns();
}

static void cpu_came(void *state, unsigned int cpu)
{
	struct mappings *mappings = state;
	int err;

	read_rings(mappings);
	err = open_cpu(mappings, cpu);
	if (err)
		mt_warn("cannot follow mappings on CPU %u: %s", cpu, g_strerror(-err));
	note_loss(mappings, mappings->checked_ns - MT_NS_PER_S);
}

static void free_mappings(void *state)
{
	struct mappings *mappings = state;

	mt_tasks__follow(mappings->tasks, &(struct mt_tasks_feed){ mappings->has_data });
	g_hash_table_unref(mappings->rings);
	g_ptr_array_unref(mappings->pending);
	close(mappings->epoll_fd);
	close(mappings->timer_fd);
	g_free(mappings);
}

const struct mt_module mt_module_mappings = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_rings,
	.read = on_wakeup,
	.refine = apply_records,
	.tick = tick,
	.cpu_came = cpu_came,
	.free = free_mappings,
};
