// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include "base/error.h"
#include "base/parse.h"
#include "names/build_id.h"
#include "names/tasks.h"
#include "perfdata/sample.h"
#include "perfdata/sideband.h"

#define MAX_QUEUED_BYTES	(16 << 20)
#define MAX_QUEUED_MIB_OF_FILES 256
#define NODE_BYTES		80 /* what a GSequence and malloc add to each entry */
#define MAX_THREAD_STATES	1000000
#define MAX_THREADS		500000
#define MAX_SWITCHES		4000000
#define MAX_NAME_MIB		128
#define NAME_OVERHEAD		256
#define FORGET_EVERY		16384

#define BUILD_ID_MAX	  20
#define MISC_BUILD_ID_LEN (1 << 15)

struct entry {
	__u64 time_ns;
	__u64 serial; /* records of one time stay in the order of the file */
	__u32 type;
	__u16 misc, size;
	__u32 pid, tid, cpu; /* where the record was written */
	__u8 body[];
};

static bool is_guest(__u16 misc)
{
	return (misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL;
}

static bool follows_mappings(const struct mt_sideband *sideband)
{
	return mt_gather__fields(sideband->gather) & MT_FIELD_IMAGE;
}

static void apply_build_id(struct mt_sideband *sideband, __u16 misc, struct mt_cursor *body)
{
	g_autofree char *name = NULL;
	const __u8 *id;

	mt_cursor__u32(body);
	id = mt_cursor__take(body, 1, BUILD_ID_MAX + 4);
	name = mt_cursor__text(body, mt_cursor__left(body));
	sideband->name_bytes += NAME_OVERHEAD + strlen(name);
	if (id && !is_guest(misc))
		mt_tasks__build_id(mt_gather__tasks(sideband->gather), name, id,
				   misc & MISC_BUILD_ID_LEN ? MIN(id[BUILD_ID_MAX], BUILD_ID_MAX) :
							      BUILD_ID_MAX);
}

/* perf gives the vDSO's mapping no build-id. It is part of the kernel, whose mapping has one. */
static void identify_vdso(struct mt_sideband *sideband, struct mt_mmap *mmap)
{
	if (mmap->build_id_len && g_str_has_prefix(mmap->name, MT_RECORDED_KERNEL)) {
		mt_tasks__build_id(mt_gather__tasks(sideband->gather), MT_RECORDED_KERNEL,
				   mmap->build_id, mmap->build_id_len);
		sideband->is_64_bit = mmap->start > G_MAXUINT32;
	}
	if (sideband->is_64_bit && mmap->start <= G_MAXUINT32 && !strcmp(mmap->name, "[vdso]"))
		mmap->name = "[vdso32]";
}

static void apply_mmap(struct mt_sideband *sideband, const struct entry *entry,
		       struct mt_cursor *body)
{
	struct mt_mmap mmap = { .prot = PROT_READ, .flags = MAP_PRIVATE };
	__u32 pid = mt_cursor__u32(body);
	g_autofree char *name = NULL;

	mt_cursor__u32(body);
	mmap.start = mt_cursor__u64(body);
	mmap.length = mt_cursor__u64(body);
	mmap.file_offset = mt_cursor__u64(body);
	if (entry->type == PERF_RECORD_MMAP) {
		mmap.prot |= entry->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_WRITE : PROT_EXEC;
	} else if (entry->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		unsigned int len = mt_cursor__number(body, 1);

		mt_cursor__take(body, 1, 3);
		mmap.build_id_len = MIN(len, BUILD_ID_MAX);
		mmap.build_id = mt_cursor__take(body, 1, BUILD_ID_MAX);
	} else {
		mmap.major = mt_cursor__u32(body);
		mmap.minor = mt_cursor__u32(body);
		mmap.inode = mt_cursor__u64(body);
		mmap.generation = mt_cursor__u64(body);
	}
	if (entry->type == PERF_RECORD_MMAP2) {
		mmap.prot = mt_cursor__u32(body);
		mmap.flags = mt_cursor__u32(body);
	}
	name = mt_cursor__text(body, mt_cursor__left(body));
	mmap.name = name;
	if (body->overrun || is_guest(entry->misc))
		return;
	identify_vdso(sideband, &mmap);
	/* No image tells the kernel's mappings before from those after. */
	if (pid == MT_NO_TASK)
		mt_gather__flush(sideband->gather);
	mt_threads__mmap(sideband->threads, entry->time_ns, pid);
	mt_tasks__mmap(mt_gather__tasks(sideband->gather), entry->time_ns, pid, &mmap);
}

static void apply_comm(struct mt_sideband *sideband, const struct entry *entry,
		       struct mt_cursor *body)
{
	__u32 pid = mt_cursor__u32(body), tid = mt_cursor__u32(body);
	g_autofree char *comm = mt_cursor__text(body, mt_cursor__left(body));
	bool exec = entry->misc & PERF_RECORD_MISC_COMM_EXEC;

	if (body->overrun)
		return;
	mt_threads__comm(sideband->threads, entry->time_ns, pid, tid, comm, exec);
	if (exec && follows_mappings(sideband))
		mt_tasks__exec(mt_gather__tasks(sideband->gather), entry->time_ns, pid);
}

static void apply_fork_or_exit(struct mt_sideband *sideband, const struct entry *entry,
			       struct mt_cursor *body)
{
	__u32 pid = mt_cursor__u32(body), parent_pid = mt_cursor__u32(body);
	__u32 tid = mt_cursor__u32(body), parent_tid = mt_cursor__u32(body);
	struct mt_tasks *tasks = mt_gather__tasks(sideband->gather);
	/* perf makes up a fork for each task that was already running, with its own mappings. */
	bool made_up = entry->misc & PERF_RECORD_MISC_FORK_EXEC || !entry->time_ns;

	if (body->overrun)
		return;
	if (entry->type == PERF_RECORD_EXIT) {
		if (mt_threads__exit(sideband->threads, entry->time_ns, pid, tid) &&
		    follows_mappings(sideband))
			mt_tasks__exit(tasks, entry->time_ns, pid);
		return;
	}
	mt_threads__fork(sideband->threads, entry->time_ns, pid, tid, parent_tid);
	if ((pid == parent_pid ? pid != tid : !made_up) && follows_mappings(sideband))
		mt_tasks__fork(tasks, entry->time_ns, pid, parent_pid);
}

static void apply_cgroup(struct mt_sideband *sideband, struct mt_cursor *body)
{
	__u64 id = mt_cursor__u64(body);
	g_autofree char *path = mt_cursor__text(body, mt_cursor__left(body));

	sideband->name_bytes += NAME_OVERHEAD + 2 * strlen(path);
	if (!*path)
		return;
	mt_gather__cgroup(sideband->gather, id, false, path);
	if (sideband->filter)
		mt_filter__cgroup(sideband->filter, id, path);
}

static void apply_switch(struct mt_sideband *sideband, const struct entry *entry,
			 struct mt_cursor *body)
{
	__u32 pid = mt_cursor__u32(body), tid = mt_cursor__u32(body);

	/* Leaving, a CPU-wide record names the next task. Arriving, it names the last one. */
	if (entry->type != PERF_RECORD_ITRACE_START &&
	    !(entry->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		pid = entry->pid;
		tid = entry->tid;
	} else if (body->overrun) {
		pid = tid = MT_NO_TASK;
	}
	if (entry->cpu < MT_MAX_CPUS)
		mt_threads__switch(sideband->threads, entry->time_ns, entry->cpu, pid, tid);
}

static void check_limits(struct mt_sideband *sideband)
{
	const char *excess = NULL;

	if (sideband->threads->states > MAX_THREAD_STATES)
		excess = G_STRINGIFY(MAX_THREAD_STATES) " forks, commands and mappings";
	else if (g_hash_table_size(sideband->threads->by_tid) > MAX_THREADS)
		excess = G_STRINGIFY(MAX_THREADS) " threads";
	else if (sideband->threads->nr_switches > MAX_SWITCHES)
		excess = G_STRINGIFY(MAX_SWITCHES) " context switches";
	else if (sideband->name_bytes > MAX_NAME_MIB << 20)
		excess = G_STRINGIFY(MAX_NAME_MIB) " MiB of cgroups and build-ids";
	else if (sideband->queued_bytes > MAX_QUEUED_MIB_OF_FILES << 20)
		excess = G_STRINGIFY(MAX_QUEUED_MIB_OF_FILES) " MiB of tasks and mappings";
	if (excess)
		sideband->failure = mt_fail(MT_EXIT_FAILURE,
					    "%s needs more than %s remembered at once, which is "
					    "the limit; record for less time",
					    sideband->header->name, excess);
}

static void apply(struct mt_sideband *sideband, const struct entry *entry)
{
	struct mt_cursor body = mt_cursor(entry->body, entry->size, sideband->header->big_endian);

	switch (entry->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		apply_mmap(sideband, entry, &body);
		break;
	case PERF_RECORD_COMM:
		apply_comm(sideband, entry, &body);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		apply_fork_or_exit(sideband, entry, &body);
		break;
	case PERF_RECORD_CGROUP:
		apply_cgroup(sideband, &body);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
	case PERF_RECORD_ITRACE_START:
		apply_switch(sideband, entry, &body);
		break;
	default:
		apply_build_id(sideband, entry->misc, &body);
	}
	sideband->applied++;
	check_limits(sideband);
}

static void update_due(struct mt_sideband *sideband)
{
	GSequenceIter *first = g_sequence_get_begin_iter(sideband->queue);

	sideband->due_ns = g_sequence_iter_is_end(first) ?
				   ~0ULL :
				   ((const struct entry *)g_sequence_get(first))->time_ns;
}

static void apply_first(struct mt_sideband *sideband)
{
	GSequenceIter *first = g_sequence_get_begin_iter(sideband->queue);
	const struct entry *entry = g_sequence_get(first);

	if (!sideband->failure)
		apply(sideband, entry);
	sideband->queued_bytes -= NODE_BYTES + entry->size;
	g_sequence_remove(first);
	update_due(sideband);
}

void mt_sideband__advance(struct mt_sideband *sideband, __u64 time_ns)
{
	while (sideband->queued_bytes && sideband->due_ns <= time_ns)
		apply_first(sideband);
}

static int compare_entries(const void *a, const void *b, void *unused)
{
	const struct entry *one = a, *other = b;

	if (one->time_ns != other->time_ns)
		return one->time_ns > other->time_ns ? 1 : -1;
	return (one->serial > other->serial) - (one->serial < other->serial);
}

void mt_sideband__add(struct mt_sideband *sideband, const struct mt_record *record, __u64 time_ns)
{
	struct mt_cursor body = record->body;
	struct entry *entry;
	struct mt_sample_id id = {};

	if (record->type != MT_RECORD_BUILD_ID)
		id = mt_header__take_sample_id(sideband->header, &body);
	entry = g_malloc(sizeof(*entry) + mt_cursor__left(&body));
	*entry = (struct entry){ time_ns ?: id.time_ns,
				 sideband->added++,
				 record->type,
				 record->misc,
				 mt_cursor__left(&body),
				 id.pid,
				 id.tid,
				 id.cpu };
	memcpy(entry->body, body.at, entry->size);
	g_sequence_insert_sorted(sideband->queue, entry, compare_entries, NULL);
	sideband->queued_bytes += NODE_BYTES + entry->size;
	update_due(sideband);
	/* Look-ups go by time, so the oldest may be applied early, unless another file has older.
	 */
	while (!sideband->header->nr_more_files && sideband->queued_bytes > MAX_QUEUED_BYTES)
		apply_first(sideband);
	check_limits(sideband);
}

bool mt_sideband__wants(const struct mt_sideband *sideband, __u32 type)
{
	unsigned int fields = mt_gather__fields(sideband->gather) |
			      (sideband->filter ? MT_FIELD_CGROUP | MT_FIELD_PID : 0);

	switch (type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case MT_RECORD_BUILD_ID:
		return fields & MT_FIELD_IMAGE;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return fields & (MT_FIELD_COMM | MT_FIELD_IMAGE | MT_FIELD_PID);
	case PERF_RECORD_CGROUP:
		return fields & MT_FIELD_CGROUP;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
	case PERF_RECORD_ITRACE_START:
		return sideband->header->auxtrace_info;
	default:
		return false;
	}
}

void mt_sideband__forget(struct mt_sideband *sideband, __u64 before_ns)
{
	if (sideband->applied < MAX(FORGET_EVERY, sideband->threads->states / 2))
		return;
	sideband->applied = 0;
	mt_gather__flush(sideband->gather);
	mt_threads__forget(sideband->threads, before_ns);
	mt_tasks__forget(mt_gather__tasks(sideband->gather), before_ns);
}

void mt_sideband__init(struct mt_sideband *sideband, const struct mt_header *header,
		       struct mt_gather *gather, struct mt_filter *filter)
{
	const GByteArray *ids = header->build_ids;
	struct mt_record record;

	*sideband = (struct mt_sideband){
		header, gather, filter, mt_threads__new(), g_sequence_new(g_free), .due_ns = ~0ULL
	};
	if (ids && ids->len && follows_mappings(sideband)) {
		struct mt_window window = { ids->data, ids->data, ids->data + ids->len };

		while (mt_window__record(&window, header->big_endian, &record))
			apply_build_id(sideband, record.misc, &record.body);
	}
}

void mt_sideband__clear(struct mt_sideband *sideband)
{
	mt_filter__free(sideband->filter);
	mt_threads__free(sideband->threads);
	g_sequence_free(sideband->queue);
}
