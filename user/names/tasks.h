/* SPDX-License-Identifier: GPL-2.0 */
/* Processes and their mappings over time, as the kernel's side-band records tell them. */
#ifndef MT_TASKS_H
#define MT_TASKS_H

#include <stdbool.h>
#include <linux/types.h>

struct mt_tasks;

struct mt_mmap {
	__u64 start, length, file_offset;
	__u64 inode; /* 0 if the record does not say */
	__u32 major, minor;
	__u32 prot, flags;    /* as for mmap() */
	const char *name;     /* as the kernel gives it: a path, [heap], //anon */
	const __u8 *build_id; /* or NULL */
	unsigned int build_id_len;
};

/* With @live, what was mapped before the first record is read from /proc when it is needed. */
struct mt_tasks *mt_tasks__new(bool live);
void mt_tasks__free(struct mt_tasks *tasks);

/* Records come in time order. They may run ahead of the samples that are looked up. */
void mt_tasks__fork(struct mt_tasks *tasks, __u64 time_ns, __u32 pid, __u32 parent_pid);
void mt_tasks__exec(struct mt_tasks *tasks, __u64 time_ns, __u32 pid);
void mt_tasks__exit(struct mt_tasks *tasks, __u64 time_ns, __u32 pid);
/* @pid is MT_NO_TASK for the kernel and its modules. */
void mt_tasks__mmap(struct mt_tasks *tasks, __u64 time_ns, __u32 pid, const struct mt_mmap *mmap);
/* From a recording's header: the build-id of the file that its mappings call @name. */
void mt_tasks__build_id(struct mt_tasks *tasks, const char *name, const __u8 *id, unsigned int len);
/* No look-up will be for an earlier time, so what had ended by then can go. */
void mt_tasks__forget(struct mt_tasks *tasks, __u64 before_ns);

#endif
