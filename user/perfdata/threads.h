/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording says about each thread over time: its command and its process's image. */
#ifndef MT_PERFDATA_THREADS_H
#define MT_PERFDATA_THREADS_H

#include <stdbool.h>
#include <glib.h>
#include "sample.h"

#define MT_THREAD_CACHE 256

/* True from since_ns until just before until_ns. */
struct mt_thread_span {
	__u64 since_ns, until_ns;
	__u32 pid, tid;
	__u64 image;
	char comm[MT_COMM_LEN];
	__u64 changes; /* of the table, when this was looked up */
};

struct mt_threads {
	GHashTable *by_tid;
	GHashTable *switches; /* by CPU, which only Arm SPE needs */
	size_t nr_switches;
	__u64 changes;
	size_t states; /* in all threads together */
	struct mt_thread_span cache[MT_THREAD_CACHE];
};

struct mt_threads *mt_threads__new(void);
void mt_threads__free(struct mt_threads *threads);

/* These come in time order. */
void mt_threads__fork(struct mt_threads *threads, __u64 time_ns, __u32 pid, __u32 tid,
		      __u32 parent_tid);
void mt_threads__comm(struct mt_threads *threads, __u64 time_ns, __u32 pid, __u32 tid,
		      const char *comm, bool exec);
/* A new image, so that no cell has samples from both before and after a change of mappings. */
void mt_threads__mmap(struct mt_threads *threads, __u64 time_ns, __u32 pid);
/* From then on that task runs on the CPU. */
void mt_threads__switch(struct mt_threads *threads, __u64 time_ns, __u32 cpu, __u32 pid, __u32 tid);
/* Returns whether it was the last known thread of its process. */
bool mt_threads__exit(struct mt_threads *threads, __u64 time_ns, __u32 pid, __u32 tid);
/* No look-up will be for an earlier time. */
void mt_threads__forget(struct mt_threads *threads, __u64 before_ns);
void mt_threads__forget_switches(struct mt_threads *threads, __u32 cpu, __u64 before_ns);

/* Sets the key's pid and tid, if it is known who ran on that CPU then. */
void mt_threads__running(struct mt_threads *threads, __u64 time_ns, __u32 cpu, struct mt_key *key);
/* Or MT_NO_TASK. */
__u32 mt_threads__pid(struct mt_threads *threads, __u64 time_ns, __u32 tid);
void mt_threads__look_up(struct mt_threads *threads, __u64 time_ns, __u32 pid, __u32 tid,
			 struct mt_thread_span *span);

/* Fills in the key's pid, tid, comm and image. */
static inline void mt_threads__describe(struct mt_threads *threads, __u64 time_ns, __u32 pid,
					__u32 tid, struct mt_key *key)
{
	struct mt_thread_span *span = &threads->cache[tid % MT_THREAD_CACHE];

	if (G_UNLIKELY(span->tid != tid || span->pid != pid || span->changes != threads->changes ||
		       time_ns < span->since_ns || time_ns >= span->until_ns))
		mt_threads__look_up(threads, time_ns, pid, tid, span);
	key->pid = pid;
	key->tid = tid;
	key->image = span->image;
	memcpy(key->comm, span->comm, MT_COMM_LEN);
}

#endif
