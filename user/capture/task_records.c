// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include "base/memory.h"
#include "base/util.h"
#include "capture/task_records.h"

#define MAX_HELD_BYTES	  (4 << 20)
#define MAX_PROGRAM_BYTES (16 << 10)
#define FILE_SLOTS	  256
/* Less than the time for which the tasks keep a file that nobody maps. */
#define FAMILIAR_NS (200 * MT_NS_PER_MS)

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

struct program {
	__u64 began_ns, ended_ns;
	GByteArray *records;
};

struct mt_task_records {
	struct mt_tasks *tasks;
	GHashTable *held; /* by pid */
	size_t bytes;
	/* The files of code that the tasks were lately told of. */
	struct file {
		__u64 inode, device, told_ns;
	} files[FILE_SLOTS];
};

static void free_program(void *program)
{
	g_byte_array_unref(((struct program *)program)->records);
	g_free(program);
}

struct mt_task_records *mt_task_records__new(struct mt_tasks *tasks)
{
	struct mt_task_records *records = g_new0(struct mt_task_records, 1);

	records->tasks = tasks;
	records->held = g_hash_table_new_full(NULL, NULL, NULL, free_program);
	return records;
}

void mt_task_records__free(struct mt_task_records *records)
{
	g_hash_table_unref(records->held);
	g_free(records);
}

/* The tasks must hear of a file of code at once, since a process takes its files with it. */
static bool is_news(struct mt_task_records *records, const struct mmap_record *record, bool tells)
{
	struct file seen = { record->inode, (__u64)record->major << 32 | record->minor,
			     mt_record__time(&record->header) };
	struct file *file = &records->files[(seen.inode + seen.device) % FILE_SLOTS];

	if (!seen.inode || !(record->prot & PROT_EXEC) ||
	    (file->inode == seen.inode && file->device == seen.device &&
	     file->told_ns + FAMILIAR_NS > seen.told_ns))
		return false;
	if (tells)
		*file = seen;
	return true;
}

static bool apply_mmap(struct mt_task_records *records, const struct mmap_record *record)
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

	is_news(records, record, true);
	return mt_tasks__mmap(records->tasks, mt_record__time(&record->header), record->pid, &mmap);
}

static bool is_exec(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
}

static bool apply(struct mt_task_records *records, const struct perf_event_header *record)
{
	const struct task_record *task = (const void *)record;
	__u64 time_ns = mt_record__time(record);

	if (record->type == PERF_RECORD_MMAP2)
		return apply_mmap(records, (const void *)record);
	if (is_exec(record))
		mt_tasks__exec(records->tasks, time_ns, task->pid);
	else if (record->type == PERF_RECORD_FORK)
		mt_tasks__fork(records->tasks, time_ns, task->pid, task->parent_pid);
	else if (record->type == PERF_RECORD_EXIT && task->pid == task->tid)
		mt_tasks__exit(records->tasks, time_ns, task->pid);
	return false;
}

/* Without @with_mappings, a late sample still cannot get the names of the program before. */
static void release(struct mt_task_records *records, __u32 pid, bool with_mappings)
{
	const struct perf_event_header *record;
	struct program *program;

	if (!g_hash_table_steal_extended(records->held, GUINT_TO_POINTER(pid), NULL,
					 (void **)&program))
		return;
	for (size_t at = 0; at < program->records->len; at += record->size) {
		record = (const void *)(program->records->data + at);
		if (with_mappings || record->type != PERF_RECORD_MMAP2)
			apply(records, record);
	}
	records->bytes -= program->records->len;
	free_program(program);
}

void mt_task_records__release(struct mt_task_records *records, __u32 pid)
{
	release(records, pid, true);
}

static bool hold(struct mt_task_records *records, const struct perf_event_header *record)
{
	const struct task_record *task = (const void *)record;
	struct program *program = g_hash_table_lookup(records->held, GUINT_TO_POINTER(task->pid));

	if (records->bytes > MAX_HELD_BYTES ||
	    !mt_memory__has_room(MT_SHARE_RECORDS, records->bytes) ||
	    record->type == PERF_RECORD_FORK ||
	    (program ? program->records->len > MAX_PROGRAM_BYTES : !is_exec(record)) ||
	    (record->type == PERF_RECORD_MMAP2 && is_news(records, (const void *)record, false)))
		return false;
	if (!program) {
		program = g_new(struct program, 1);
		*program =
			(struct program){ mt_record__time(record), 0, g_byte_array_sized_new(768) };
		g_hash_table_insert(records->held, GUINT_TO_POINTER(task->pid), program);
	}
	if (record->type == PERF_RECORD_EXIT && task->pid == task->tid)
		program->ended_ns = mt_record__time(record);
	g_byte_array_append(program->records, (const __u8 *)record, record->size);
	records->bytes += record->size;
	return true;
}

bool mt_task_records__add(struct mt_task_records *records, const struct perf_event_header *record,
			  bool may_hold)
{
	const struct task_record *task = (const void *)record;

	if (may_hold && hold(records, record))
		return false;
	/* A child inherits its parent's mappings. */
	if (record->type == PERF_RECORD_FORK)
		release(records, task->parent_pid, true);
	release(records, task->pid, true);
	return apply(records, record);
}

static void release_before(struct mt_task_records *records, __u64 ns, bool may_drop)
{
	g_autoptr(GList) pids = g_hash_table_get_keys(records->held);

	for (const GList *pid = pids; pid; pid = pid->next) {
		const struct program *program = g_hash_table_lookup(records->held, pid->data);

		if (MAX(program->began_ns, program->ended_ns) < ns)
			release(records, GPOINTER_TO_UINT(pid->data),
				!may_drop || !program->ended_ns);
	}
}

void mt_task_records__expire(struct mt_task_records *records, __u64 ns)
{
	release_before(records, ns, true);
}

void mt_task_records__release_all(struct mt_task_records *records)
{
	release_before(records, G_MAXUINT64, false);
}
