/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hands the kernel's records of forks, execs and mappings to the tasks. Under churn, those of a new
 * program are held back until it is sampled: most programs end before that.
 */
#ifndef MT_TASK_RECORDS_H
#define MT_TASK_RECORDS_H

#include <linux/perf_event.h>
#include "names/tasks.h"

struct mt_task_records;

struct mt_task_records *mt_task_records__new(struct mt_tasks *tasks);
void mt_task_records__free(struct mt_task_records *records);

/* They come in time order. Returns whether it replaced a file's code. */
bool mt_task_records__add(struct mt_task_records *records, const struct perf_event_header *record,
			  bool may_hold);
/* Hands over what is held of that process. */
void mt_task_records__release(struct mt_task_records *records, __u32 pid);
/* No sample will be from before @ns. Drops the programs that had ended, and releases the older. */
void mt_task_records__expire(struct mt_task_records *records, __u64 ns);
void mt_task_records__release_all(struct mt_task_records *records);

/* For the records of an event with sample_id_all, and no sample type but the time. */
static inline __u64 mt_record__time(const struct perf_event_header *record)
{
	return ((const __u64 *)record)[record->size / sizeof(__u64) - 1];
}

static inline __u32 mt_record__pid(const struct perf_event_header *record)
{
	return *(const __u32 *)(record + 1);
}

/* Of a fork. */
static inline __u32 mt_record__parent_pid(const struct perf_event_header *record)
{
	return ((const __u32 *)(record + 1))[1];
}

#endif
