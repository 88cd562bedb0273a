// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>
#include "base/error.h"
#include "capture/program.h"
#include "capture/sampled_mappings.h"
#include "capture/sampler.h"
#include "mapping_record.h"
#include "names/helper.h"
#include "names/opener.h"
#include "names/tasks.h"
#include "memtrace.skel.h"

#define RING_BYTES	(512 << 10)
#define KNOWN_PROCESSES 1024

extern const struct mt_module mt_module_sampled_mappings;

struct receiver {
	const struct mt_capture *capture;
	struct mt_tasks *tasks;
	struct ring_buffer *ring;
	size_t bytes_left; /* of this turn */
	bool is_ignored;   /* during a wait for a helper */
	bool is_behind;	   /* other rings have been read since this one */
};

static bool wanted(const struct mt_capture *capture)
{
	return capture->request.fields & MT_FIELD_IMAGE && capture->sampler->program;
}

/* Call chains run through mappings that no sample falls in. */
bool mt_sampled_mappings__suffice(const struct mt_capture *capture)
{
	return wanted(capture) && !(capture->request.fields & MT_FIELD_STACK);
}

static void apply(struct mt_tasks *tasks, const struct mt_mapping_record *record)
{
	static const char *const names[] = { [MT_MAPPING_ANON] = "//anon",
					     [MT_MAPPING_HEAP] = "[heap]",
					     [MT_MAPPING_STACK] = "[stack]",
					     [MT_MAPPING_VDSO] = "[vdso]" };
	struct mt_sampled_process process = { record->time_ns,	  record->image,
					      record->started_ns, record->pid,
					      record->parent_pid, record->has_threads };
	struct mt_mmap mmap = { record->start, record->end - record->start, .prot = record->prot,
				.flags = record->is_shared ? MAP_SHARED : MAP_PRIVATE,
				.name = names[record->kind] };
	g_autofree char *path = NULL;

	if (record->kind == MT_MAPPING_PROCESS) {
		mt_tasks__sampled(tasks, &process, record->length ? record->names : NULL);
		return;
	}
	if (record->kind == MT_MAPPING_FILE) {
		path = mt_capture__path(record->names, record->length, record->is_complete);
		mmap.name = path;
		mmap.file_offset = record->page_offset * sysconf(_SC_PAGESIZE);
		mmap.inode = record->inode;
		mmap.major = record->device >> 20;
		mmap.minor = record->device & 0xfffff;
		mmap.content = record->content;
	}
	if (record->guard_start < record->start)
		mt_tasks__sampled_in(tasks, &process,
				     &(struct mt_mmap){ record->guard_start,
							record->start - record->guard_start,
							.name = names[MT_MAPPING_ANON] },
				     false);
	mt_tasks__sampled_in(tasks, &process, &mmap, record->is_program);
}

static int on_record(void *state, void *data, size_t size)
{
	struct receiver *receiver = state;

	apply(receiver->tasks, data);
	receiver->bytes_left -= MIN(size, receiver->bytes_left);
	return receiver->bytes_left ? 0 : -EAGAIN;
}

/* Records can come faster than they are applied, so a turn takes no more than the ring holds. */
static void consume(struct receiver *receiver)
{
	receiver->is_behind = false;
	receiver->bytes_left = bpf_map__max_entries(receiver->capture->skel->maps.mapping_ring);
	ring_buffer__consume(receiver->ring);
}

static int ring_fd(const struct receiver *receiver)
{
	return bpf_map__fd(receiver->capture->skel->maps.mapping_ring);
}

static void apply_records(void *state)
{
	struct receiver *receiver = state;

	if (receiver->is_ignored)
		mt_capture__watch(receiver->capture, ring_fd(receiver));
	receiver->is_ignored = false;
	consume(receiver);
}

/* A sample from another ring may be newer than the last look at this one. */
static void apply_before_look_up(void *state, __u32 pid)
{
	if (((struct receiver *)state)->is_behind)
		consume(state);
}

/* The records stay in the ring, which must not keep waking us during a wait. */
static void on_wakeup(void *state)
{
	struct receiver *receiver = state;

	receiver->is_behind = true;
	if (receiver->is_ignored || !mt_helper__is_awaited())
		return;
	mt_capture__unwatch(receiver->capture, ring_fd(receiver));
	receiver->is_ignored = true;
}

static int prepare(const struct mt_capture *capture, void **state)
{
	struct receiver receiver = { capture, mt_gather__tasks(capture->gather) };
	unsigned int scale = capture->cpus->len > 16 ? 2 : 1;

	*state = g_memdup2(&receiver, sizeof(receiver));
	capture->skel->rodata->nr_known_processes = scale * KNOWN_PROCESSES;
	bpf_map__set_max_entries(capture->skel->maps.known_processes, scale * KNOWN_PROCESSES);
	bpf_map__set_max_entries(capture->skel->maps.mapping_ring, scale * RING_BYTES);
	return 0;
}

bool mt_sampled_mappings__begin(const struct mt_capture *capture)
{
	struct receiver *receiver = mt_capture__module(capture, &mt_module_sampled_mappings);

	if (!receiver)
		return false;
	mt_tasks__follow(receiver->tasks,
			 &(struct mt_tasks_feed){ mt_gather__names_data(capture->gather),
						  apply_records, receiver, apply_before_look_up });
	capture->skel->bss->reports_mappings = true;
	return true;
}

static int open_ring(void *state)
{
	struct receiver *receiver = state;
	const struct mt_capture *capture = receiver->capture;
	const GArray *pids = capture->options->targets.pids;

	receiver->ring =
		mt_capture__ring(capture, capture->skel->maps.mapping_ring, on_record, receiver);
	if (!receiver->ring)
		return -MT_EXIT_CANNOT_SAMPLE;
	if (!mt_sampled_mappings__suffice(capture))
		return 0;
	mt_sampled_mappings__begin(capture);
	/* Either may be too late otherwise for a process that ends right after a sample. */
	mt_opener__start();
	for (unsigned int i = 0; pids && i < pids->len; i++)
		mt_tasks__preload(receiver->tasks, g_array_index(pids, __u32, i));
	return 0;
}

static void free_receiver(void *state)
{
	struct receiver *receiver = state;

	mt_tasks__follow(receiver->tasks, &(struct mt_tasks_feed){});
	g_free(receiver);
}

const struct mt_module mt_module_sampled_mappings = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_ring,
	.read = on_wakeup,
	.refine = apply_records,
	.free = free_receiver,
};
