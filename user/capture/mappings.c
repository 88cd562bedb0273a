// SPDX-License-Identifier: GPL-2.0
/*
 * Follows forks, execs and mappings through a dummy event on each CPU, for call chains and for SPE.
 * Every task pays for its records, so where they come too fast for the budget, the samples' own
 * mappings stand in for them, or else /proc.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "capture/budget.h"
#include "capture/cause.h"
#include "capture/cost.h"
#include "capture/pacer.h"
#include "capture/ring.h"
#include "capture/sampled_mappings.h"
#include "capture/task_records.h"

#define MAX_RING_BYTES	(1 << 20)
#define MIN_RING_BYTES	(32 << 10)
#define ALL_RINGS_BYTES (8 << 20)
/* The longest record has a path. With less room than that, the kernel may have dropped one. */
#define MAX_RECORD_BYTES (PATH_MAX + 128)
#define MIN_DRAIN_GAP_NS (10 * MT_NS_PER_MS)
/* Records pile up only while a helper is awaited. */
#define USUAL_RECORD_BYTES 160UL
#define MAX_PENDING	   (ALL_RINGS_BYTES / 64)
#define MAX_DESCENDANTS	   65536
#define PRELOAD_NS	   (100 * MT_NS_PER_MS)
/* An allowance for what a record costs the task that causes it. */
#define RECORD_NS 300
/* The parts of the budget that records may take: of all CPUs; of one, for tasks that are no target.
 */
#define RECORDS_PART	0.3
#define BYSTANDERS_PART 0.15
#define SLICE_NS	(250 * MT_NS_PER_MS)
#define RETRY_NS	(30 * MT_NS_PER_S)
/* How long /proc's word on a process is believed while its records of data are missing. */
#define BELIEF_NS MT_NS_PER_S

enum detail {
	DETAIL_NONE,
	DETAIL_CODE,
	DETAIL_DATA,
};

struct cpu_ring {
	int fd;
	struct mt_ring ring;
	/* A second event, whose records only wake us. A ring's watermark cannot be changed. */
	int alarm_fd;
	struct mt_ring alarm;
	__u64 last_ns;		      /* nothing before this was lost without our knowing */
	__u64 records, of_bystanders; /* the latter in this slice of time */
};

struct mappings {
	const struct mt_capture *capture;
	struct mt_tasks *tasks;
	struct mt_task_records *records;
	enum detail wanted, detail;
	enum detail least;	    /* since the last report */
	GHashTable *rings;	    /* by CPU */
	GPtrArray *pending;	    /* records, copied */
	GHashTable *read_ns_by_pid; /* when /proc last stood in for its records */
	GHashTable *descendants; /* of COMMAND, while no fork was lost and they are not too many */
	__u64 lost_from_ns, lost_until_ns;
	int epoll_fd; /* of the alarms */
	struct mt_pacer pacer;
	double wakeup_ns;
	double spent_ns;	  /* in this slice, by the tasks and by us */
	bool was_replaced;	  /* by the samples' mappings */
	unsigned int dear_slices; /* in a row */
	__u64 read_ns, hurried_ns, slice_began_ns, lowered_ns, expired_ns;
	__u64 checked_ns; /* when the list of CPUs was last known to be right */
};

static void note_loss(struct mappings *mappings, __u64 from_ns)
{
	mappings->lost_from_ns =
		mappings->lost_until_ns ? MIN(mappings->lost_from_ns, from_ns) : from_ns;
	mappings->lost_until_ns = mt_now_ns();
}

static bool is_bystander(const GArray *targets, __u32 pid)
{
	for (unsigned int i = 0; targets && i < targets->len; i++)
		if (g_array_index(targets, __u32, i) == pid)
			return false;
	return targets;
}

struct batch {
	struct cpu_ring *ring;
	const GArray *targets;
	GPtrArray *pending;
	__u64 bytes, room;
};

static void keep(const struct perf_event_header *record, void *context)
{
	struct batch *batch = context;

	if (record->type == PERF_RECORD_LOST)
		return;
	batch->ring->records++;
	batch->bytes += record->size;
	/* After this one there was surely room for another. */
	if (batch->bytes < batch->room)
		batch->ring->last_ns = mt_record__time(record);
	if (is_bystander(batch->targets, mt_record__pid(record)))
		batch->ring->of_bystanders++;
	/* A task outside our PID namespace has none. */
	else if (mt_record__pid(record))
		g_ptr_array_add(batch->pending, g_memdup2(record, record->size));
}

static void charge(struct mappings *mappings, double ns)
{
	mt_cost__charge(ns);
	mappings->spent_ns += ns;
}

static void count_alarm(const struct perf_event_header *record, void *mappings)
{
	charge(mappings, ((struct mappings *)mappings)->wakeup_ns);
}

/* The kernel tells of a loss only with the next record, which may be too late. So look for room. */
static bool read_ring(struct mappings *mappings, struct cpu_ring *ring)
{
	const struct perf_event_mmap_page *control = ring->ring.control;
	__u64 tail = control->data_tail, before = ring->records;
	struct batch batch = { ring, mappings->capture->options->targets.pids, mappings->pending,
			       .room = control->data_size - MAX_RECORD_BYTES };

	mt_ring__read(&ring->alarm, count_alarm, mappings);
	mt_ring__read(&ring->ring, keep, &batch);
	charge(mappings, (double)(ring->records - before) * RECORD_NS);
	if (__atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE) - tail >= batch.room)
		note_loss(mappings, ring->last_ns);
	return ring->records > before;
}

static int compare_times(const void *a, const void *b)
{
	__u64 one = mt_record__time(*(void **)a), other = mt_record__time(*(void **)b);

	return (one > other) - (one < other);
}

/* Returns whether they had anything. */
static bool read_rings(struct mappings *mappings)
{
	GPtrArray *pending = mappings->pending;
	struct cpu_ring *ring;
	GHashTableIter iter;
	bool found = false;

	mappings->read_ns = mt_now_ns();
	g_hash_table_iter_init(&iter, mappings->rings);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&ring))
		found |= read_ring(mappings, ring);
	if (pending->len > MAX_PENDING ||
	    !mt_memory__has_room(MT_SHARE_RECORDS, pending->len * USUAL_RECORD_BYTES)) {
		g_ptr_array_sort(pending, compare_times);
		note_loss(mappings, mt_record__time(pending->pdata[pending->len / 2]));
		mt_memory__give_up(MT_SHARE_RECORDS, pending->len / 2);
		g_ptr_array_set_size(pending, pending->len / 2);
	}
	return found;
}

static bool is_of_command(struct mappings *mappings, const struct perf_event_header *record)
{
	void *pid = GUINT_TO_POINTER(mt_record__pid(record));

	if (record->type != PERF_RECORD_FORK)
		return g_hash_table_contains(mappings->descendants, pid);
	if (!g_hash_table_contains(mappings->descendants,
				   GUINT_TO_POINTER(mt_record__parent_pid(record)))) {
		g_hash_table_remove(mappings->descendants, pid);
		return false;
	}
	g_hash_table_add(mappings->descendants, pid);
	return true;
}

static void apply(struct mappings *mappings, const struct perf_event_header *record)
{
	if (mappings->descendants && !is_of_command(mappings, record))
		return;
	if (!mt_task_records__add(mappings->records, record, mappings->pacer.is_busy) ||
	    mt_now_ns() - mappings->hurried_ns < MIN_DRAIN_GAP_NS)
		return;
	/* A cell with samples from both the old code and the new could have neither name. */
	mt_debug("process %u replaced some code", mt_record__pid(record));
	mt_capture__drain_soon(mappings->capture);
	mappings->hurried_ns = mt_now_ns();
}

/* Later records wait: what came before them may be in a ring that had already been read. */
static void apply_records(struct mappings *mappings)
{
	__u64 lost_from_ns = mappings->lost_from_ns, lost_until_ns = mappings->lost_until_ns;
	GPtrArray *pending = mappings->pending;
	unsigned int due = 0;
	g_autofree void **records = NULL;

	g_ptr_array_sort(pending, compare_times);
	while (due < pending->len &&
	       (lost_until_ns || mt_record__time(pending->pdata[due]) <= mappings->read_ns))
		due++;
	/* The rings may be read again meanwhile. */
	records = g_new(void *, due);
	for (unsigned int i = 0; i < due; i++)
		records[i] = g_steal_pointer(&pending->pdata[i]);
	g_ptr_array_remove_range(pending, 0, due);
	mappings->lost_until_ns = 0;
	if (mappings->descendants &&
	    (lost_until_ns || g_hash_table_size(mappings->descendants) > MAX_DESCENDANTS))
		g_clear_pointer(&mappings->descendants, g_hash_table_unref);
	for (unsigned int i = 0; i < due; i++) {
		apply(mappings, records[i]);
		g_free(records[i]);
	}
	if (lost_until_ns) {
		mt_debug("records of mappings may have been lost; reading /proc again");
		mt_task_records__release_all(mappings->records);
		mt_tasks__lost(mappings->tasks, lost_from_ns, lost_until_ns);
	}
}

static void catch_up(void *state)
{
	read_rings(state);
	apply_records(state);
}

/* Has /proc confirm what the missing records may have changed. */
static void doubt(struct mappings *mappings, __u32 pid)
{
	__u64 *read_ns = g_hash_table_lookup(mappings->read_ns_by_pid, GUINT_TO_POINTER(pid));
	__u64 from_ns = read_ns ? *read_ns : mappings->lowered_ns, now_ns = mt_now_ns();

	/* Without records of code, at each drain. */
	if (read_ns &&
	    now_ns - from_ns < (mappings->detail == DETAIL_NONE ? SLICE_NS / 2 : BELIEF_NS))
		return;
	g_hash_table_insert(mappings->read_ns_by_pid, GUINT_TO_POINTER(pid),
			    g_memdup2(&now_ns, sizeof(now_ns)));
	mt_tasks__doubt(mappings->tasks, pid, from_ns, now_ns);
}

static void want(void *state, __u32 pid)
{
	struct mappings *mappings = state;

	mt_task_records__release(mappings->records, pid);
	if (mappings->detail < mappings->wanted)
		doubt(mappings, pid);
}

static void set_alarm(void *cpu, void *ring, void *mappings)
{
	ioctl(((struct cpu_ring *)ring)->alarm_fd,
	      ((struct mappings *)mappings)->pacer.is_busy ? PERF_EVENT_IOC_DISABLE :
							     PERF_EVENT_IOC_ENABLE,
	      0);
}

static void on_wakeup(void *state)
{
	struct mappings *mappings = state;

	if (mt_pacer__update(&mappings->pacer, read_rings(mappings)))
		g_hash_table_foreach(mappings->rings, set_alarm, mappings);
}

static void close_ring(void *data)
{
	struct cpu_ring *ring = data;

	mt_ring__unmap(&ring->ring);
	mt_ring__unmap(&ring->alarm);
	if (ring->fd >= 0)
		close(ring->fd);
	if (ring->alarm_fd >= 0)
		close(ring->alarm_fd);
	g_free(ring);
}

/* Records of code wake us, because a short-lived process takes its files with it. */
static int open_cpu(struct mappings *mappings, unsigned int cpu)
{
	struct perf_event_attr all = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.mmap_data = mappings->detail == DETAIL_DATA,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};
	struct perf_event_attr alarm = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = mappings->pacer.is_busy,
		.mmap = 1,
		.watermark = 1,
		.wakeup_watermark = 1,
	};
	size_t bytes = CLAMP(ALL_RINGS_BYTES / mappings->capture->online_cpus->len, MIN_RING_BYTES,
			     MAX_RING_BYTES / (mappings->wanted == DETAIL_DATA ? 1 : 2));
	unsigned int pages = 1U << (g_bit_storage(bytes / sysconf(_SC_PAGESIZE)) - 1);
	struct cpu_ring *ring = g_new0(struct cpu_ring, 1), *old;
	int err;

	ring->last_ns = mt_now_ns();
	ring->fd = mt_perf_open(&all, cpu, -1);
	ring->alarm_fd = mt_perf_open(&alarm, cpu, -1);
	err = MIN(ring->fd, 0) ?: MIN(ring->alarm_fd, 0);
	err = err ?: mt_ring__map(&ring->alarm, ring->alarm_fd, 1);
	err = err   ?:
		      mt_ring__map_to_fit(&ring->ring, ring->fd, pages,
					  mappings->capture->online_cpus->len);
	if (err) {
		close_ring(ring);
		return err;
	}
	mt_capture__watch(mappings->capture, ring->fd);
	epoll_ctl(mappings->epoll_fd, EPOLL_CTL_ADD, ring->alarm_fd,
		  &(struct epoll_event){ EPOLLIN });
	/* Both may have a record or two from the same moment, which does no harm. */
	old = g_hash_table_lookup(mappings->rings, GUINT_TO_POINTER(cpu));
	if (old) {
		ioctl(old->fd, PERF_EVENT_IOC_DISABLE, 0);
		read_ring(mappings, old);
	}
	g_hash_table_insert(mappings->rings, GUINT_TO_POINTER(cpu), ring);
	return 0;
}

/* Tasks map things on any CPU, also on those that are not sampled. */
static int open_cpus(struct mappings *mappings)
{
	const GArray *cpus = mappings->capture->online_cpus;

	for (unsigned int i = 0; i < cpus->len; i++) {
		int err = open_cpu(mappings, g_array_index(cpus, unsigned int, i));

		if (err && err != -ENODEV)
			return mt_cause__fail(-err, "cannot follow the mappings of processes");
	}
	return 0;
}

static void set_detail(struct mappings *mappings, enum detail detail)
{
	bool was_lowered = mappings->detail < mappings->wanted;

	mt_debug("mappings: %s",
		 (const char *[]){ "no records", "records of code", "all records" }[detail]);
	mappings->detail = detail;
	mappings->least = MIN(mappings->least, detail);
	if (!was_lowered)
		mappings->lowered_ns = mt_now_ns();
	if (detail == DETAIL_NONE) {
		read_rings(mappings);
		g_hash_table_remove_all(mappings->rings);
	} else if (open_cpus(mappings)) {
		mt_warn("%s", mt_error());
	}
	if (detail < mappings->wanted)
		return;
	g_hash_table_remove_all(mappings->read_ns_by_pid);
	mt_tasks__doubt(mappings->tasks, MT_NO_TASK, mappings->lowered_ns, mt_now_ns());
}

/* What the budget would have allowed in the slice that ends now. */
static enum detail affordable_detail(const struct mappings *mappings, __u64 now_ns)
{
	double budget_ns = mt_budget__share(mappings->capture->options) *
			   (double)(now_ns - mappings->slice_began_ns);
	__u64 of_bystanders = 0;
	struct cpu_ring *ring;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, mappings->rings);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&ring)) {
		of_bystanders = MAX(of_bystanders, ring->of_bystanders);
		ring->of_bystanders = 0;
	}
	if (!budget_ns || mappings->detail == DETAIL_NONE)
		return DETAIL_DATA;
	if ((double)of_bystanders * RECORD_NS > budget_ns * BYSTANDERS_PART)
		return DETAIL_NONE;
	return mappings->spent_ns > budget_ns * RECORDS_PART * g_hash_table_size(mappings->rings) ?
		       mappings->detail - 1 :
		       DETAIL_DATA;
}

static void lower_detail(struct mappings *mappings, enum detail detail)
{
	mappings->was_replaced = mt_sampled_mappings__begin(mappings->capture);
	set_detail(mappings, mappings->was_replaced ? DETAIL_NONE : detail);
	if (!mappings->was_replaced)
		return;
	apply_records(mappings);
	mt_task_records__release_all(mappings->records);
	mt_tasks__doubt(mappings->tasks, MT_NO_TASK, mappings->lowered_ns, mappings->lowered_ns);
}

static void keep_to_budget(struct mappings *mappings)
{
	__u64 now_ns = mt_now_ns();
	enum detail affordable;

	if (now_ns - mappings->slice_began_ns < SLICE_NS * 3 / 4)
		return;
	affordable = affordable_detail(mappings, now_ns);
	mappings->slice_began_ns = now_ns;
	mappings->spent_ns = 0;
	mappings->dear_slices = affordable < mappings->detail ? mappings->dear_slices + 1 : 0;
	/* One burst, such as the start of a program, is no reason. */
	if (mappings->dear_slices > 1)
		lower_detail(mappings, affordable);
	else if (mappings->detail < mappings->wanted && now_ns - mappings->lowered_ns > RETRY_NS)
		set_detail(mappings, mappings->wanted);
}

static void refine(void *state)
{
	struct mappings *mappings = state;
	__u64 drained_ns = mappings->capture->drained_ns;
	__u64 own_ns = mappings->pending->len ? mt_cost__own_ns() : 0;

	apply_records(mappings);
	/* A sample may be held back for one drain. */
	if (drained_ns > mappings->expired_ns + SLICE_NS / 2) {
		mt_task_records__expire(mappings->records, mappings->expired_ns);
		mappings->expired_ns = drained_ns;
	}
	if (own_ns)
		mappings->spent_ns += (double)(mt_cost__own_ns() - own_ns);
	if (mappings->capture->running && !mappings->was_replaced)
		keep_to_budget(mappings);
}

static bool wanted(const struct mt_capture *capture)
{
	return capture->request.fields & MT_FIELD_IMAGE && !mt_sampled_mappings__suffice(capture);
}

static int prepare(const struct mt_capture *capture, void **state)
{
	struct mappings *mappings = *state = g_new0(struct mappings, 1);
	bool has_data = mt_gather__names_data(capture->gather);

	mappings->capture = capture;
	mappings->tasks = mt_gather__tasks(capture->gather);
	mappings->records = mt_task_records__new(mappings->tasks);
	mappings->wakeup_ns = mt_cost__of_wakeup();
	mappings->wanted = mappings->detail = mappings->least =
		has_data ? DETAIL_DATA : DETAIL_CODE;
	mappings->rings = g_hash_table_new_full(NULL, NULL, NULL, close_ring);
	mappings->read_ns_by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (capture->options->targets.command_pid) {
		mappings->descendants = g_hash_table_new(NULL, NULL);
		g_hash_table_add(mappings->descendants,
				 GUINT_TO_POINTER(capture->options->targets.command_pid));
	}
	mappings->pending = g_ptr_array_new_with_free_func(g_free);
	mt_tasks__follow(mappings->tasks,
			 &(struct mt_tasks_feed){ has_data, catch_up, mappings, want });
	mappings->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (mappings->epoll_fd < 0)
		return mt_cause__fail(errno, "cannot follow the mappings of processes");
	mt_capture__watch(capture, mappings->epoll_fd);
	return mt_pacer__open(&mappings->pacer, capture, mappings->epoll_fd);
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

static int open_rings(void *state)
{
	struct mappings *mappings = state;
	const struct mt_targets *targets = &mappings->capture->options->targets;
	int err = open_cpus(mappings);

	if (err)
		return err;
	mappings->checked_ns = mappings->slice_began_ns = mt_now_ns();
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

	if (mappings->detail == DETAIL_NONE)
		return;
	err = open_cpu(mappings, cpu);
	if (err)
		mt_warn("cannot follow mappings on CPU %u: %s", cpu, g_strerror(-err));
	note_loss(mappings, mappings->checked_ns - 2 * MT_NS_PER_S);
}

static void report(void *state, struct mt_profile *profile)
{
	struct mappings *mappings = state;

	if (mappings->was_replaced)
		mt_profile__note(profile,
				 "Tasks mapped memory too often to follow within the "
				 "budget, so the stacks of short-lived ones may end early.");
	else if (mappings->least < mappings->wanted)
		mt_profile__note(profile,
				 "Tasks mapped memory too often to follow within the budget, so %s "
				 "named from /proc, and short-lived ones have no name.",
				 mappings->least == DETAIL_NONE ? "mappings were" :
								  "mappings of data were");
	mappings->least = mappings->detail;
}

static void free_mappings(void *state)
{
	struct mappings *mappings = state;

	mt_tasks__follow(mappings->tasks,
			 &(struct mt_tasks_feed){ mappings->wanted == DETAIL_DATA });
	mt_task_records__free(mappings->records);
	g_hash_table_unref(mappings->read_ns_by_pid);
	g_clear_pointer(&mappings->descendants, g_hash_table_unref);
	g_hash_table_unref(mappings->rings);
	g_ptr_array_unref(mappings->pending);
	close(mappings->epoll_fd);
	mt_pacer__close(&mappings->pacer);
	g_free(mappings);
}

const struct mt_module mt_module_mappings = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_rings,
	.read = on_wakeup,
	.refine = refine,
	.tick = tick,
	.cpu_came = cpu_came,
	.report = report,
	.free = free_mappings,
};
