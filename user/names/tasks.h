/* SPDX-License-Identifier: GPL-2.0 */
/* Processes and their mappings over time, as the kernel's side-band records tell them. */
#ifndef MT_TASKS_H
#define MT_TASKS_H

#include <stdbool.h>
#include "names/object.h"

struct mt_tasks;

/* With @live, what was mapped before the first record is read from /proc when it is needed. */
struct mt_tasks *mt_tasks__new(bool live);
void mt_tasks__free(struct mt_tasks *tasks);

/* Records come in time order. They may run ahead of the samples that are looked up. */
/* For a new thread, both pids are the same. */
void mt_tasks__fork(struct mt_tasks *tasks, __u64 time_ns, __u32 pid, __u32 parent_pid);
void mt_tasks__exec(struct mt_tasks *tasks, __u64 time_ns, __u32 pid);
void mt_tasks__exit(struct mt_tasks *tasks, __u64 time_ns, __u32 pid);
/* @pid is MT_NO_TASK for the kernel and its modules. Returns whether it replaced a file's code. */
bool mt_tasks__mmap(struct mt_tasks *tasks, __u64 time_ns, __u32 pid, const struct mt_mmap *mmap);
/* From a recording's header: the build-id of the file that its mappings call @name. */
void mt_tasks__build_id(struct mt_tasks *tasks, const char *name, const __u8 *id, unsigned int len);
/*
 * When a recording had ended, in nanoseconds since 1970. A file without a recorded build-id counts
 * only if it has the recorded inode and has not changed since.
 */
void mt_tasks__recorded_by(struct mt_tasks *tasks, __u64 wall_ns);
/* No look-up will be for an earlier time, so what had ended by then can go. */
void mt_tasks__forget(struct mt_tasks *tasks, __u64 before_ns);

/* Live, in place of records: a process, as a sample at that time found it. */
struct mt_sampled_process {
	__u64 time_ns, image, started_ns;
	__u32 pid, parent_pid;
	bool has_threads;
};

/* @program is a file name, or NULL. */
void mt_tasks__sampled(struct mt_tasks *tasks, const struct mt_sampled_process *process,
		       const char *program);
/* A mapping that a sample fell in. Without a name, what is there is unknown. */
void mt_tasks__sampled_in(struct mt_tasks *tasks, const struct mt_sampled_process *process,
			  const struct mt_mmap *mmap, bool is_program);

/* A live feeder. */
struct mt_tasks_feed {
	bool has_data; /* it reports all mappings, not only executable ones */
	/* Delivers every record so far. Only then can what /proc said be trusted. */
	void (*catch_up)(void *context);
	void *context;
	/* Optional. Comes before each look-up in a process, for what it has held back of that. */
	void (*want)(void *context, __u32 pid);
};

void mt_tasks__follow(struct mt_tasks *tasks, const struct mt_tasks_feed *feed);
void mt_tasks__catch_up(struct mt_tasks *tasks);
/* Live: records between these times are missing, so mappings must be checked against /proc. */
void mt_tasks__lost(struct mt_tasks *tasks, __u64 from_ns, __u64 until_ns);
/* The same for one process, or with MT_NO_TASK for each, but only if it has not ended. */
void mt_tasks__doubt(struct mt_tasks *tasks, __u32 pid, __u64 from_ns, __u64 until_ns);
/* Live: reads a process now, in case it ends before its first look-up. False if room is short. */
bool mt_tasks__preload(struct mt_tasks *tasks, __u32 pid);

/* A process, and the times of the first and last sample of a cell. */
struct mt_when {
	__u32 pid;
	__u64 first_ns, last_ns;
};

#define MT_WHEN(key, sums) (&(struct mt_when){ (key)->pid, (sums)->first_ns, (sums)->last_ns })

/* Adjacent mappings that continue each other may come as one. */
struct mt_mapping {
	__u64 start, end, file_offset;
	struct mt_object *object; /* valid until the next call; mt_object__ref() keeps it */
	__u64 space;		  /* differs for each process, and after an exec; never 0 */
	__u32 prot;
	bool shared;
	bool has_threads; /* its process; set by mt_tasks__find_data() */
};

/* What was mapped at @address all that time. False if that is unknown, or if it changed. */
bool mt_tasks__find(struct mt_tasks *tasks, const struct mt_when *when, __u64 address,
		    struct mt_mapping *mapping);
/* The same, but false too where mremap() may have put other memory in a file's place. */
bool mt_tasks__find_data(struct mt_tasks *tasks, const struct mt_when *when, __u64 address,
			 struct mt_mapping *mapping);
/* The code of the program or library that @address may be a global variable of. */
bool mt_tasks__find_code_near(struct mt_tasks *tasks, const struct mt_when *when, __u64 address,
			      struct mt_mapping *code);
/* Every mapping of a file's code, as struct mt_mapping, by address. The caller unrefs it. The
 * objects are good for their names; mt_tasks__find() gives one to read. */
GArray *mt_tasks__code_mappings(struct mt_tasks *tasks, const struct mt_when *when);
/* The perf-PID.map that names the process's generated code; lent. NULL if the process is unknown.
 */
struct mt_object *mt_tasks__jit(struct mt_tasks *tasks, const struct mt_when *when);

/* The file name of the process's executable, valid until the next call; or NULL. */
const char *mt_tasks__program(struct mt_tasks *tasks, const struct mt_when *when);

/* Two addresses mean the same byte of memory exactly if both members are equal. */
struct mt_memory {
	__u64 id;     /* of an address space, or of a shared file; below 1 << 63 */
	__u64 offset; /* the address, or the offset in the shared file */
	bool shared;
};

/* False if the mapping is unknown. Kernel addresses are one memory, with the id 0. */
bool mt_tasks__memory(struct mt_tasks *tasks, const struct mt_when *when, __u64 address,
		      struct mt_memory *memory);

static inline bool mt_is_kernel_address(__u64 address)
{
	return address >> 63;
}

struct mt_objects *mt_tasks__objects(struct mt_tasks *tasks);

#endif
