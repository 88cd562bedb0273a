/* SPDX-License-Identifier: GPL-2.0 */
/* Which thread a CPU ran at some time, and what that thread then was. */
#ifndef MT_THREAD_HISTORY_H
#define MT_THREAD_HISTORY_H

#include <stdbool.h>
#include "slice.h"

struct mt_thread_history;

struct mt_thread_history *mt_thread_history__new(void);
void mt_thread_history__free(struct mt_thread_history *history);

/* The slices of one CPU, and those of one thread, come in order. */
void mt_thread_history__add(struct mt_thread_history *history, const struct mt_slice *slice);
/* MT_NO_TASK if no slice covers that time. */
__u32 mt_thread_history__thread(const struct mt_thread_history *history, unsigned int cpu,
				__u64 time_ns);
/* NULL for a thread that was never described. Its cgroups may be those of a later time. */
const struct mt_identity *mt_thread_history__identity(const struct mt_thread_history *history,
						      __u32 thread, __u64 time_ns,
						      bool *knows_cgroups);

/* No look-up will be for a time before @ns. */
void mt_thread_history__trim(struct mt_thread_history *history, __u64 ns);
/* Drops the threads that were last described before @ns. */
void mt_thread_history__forget_threads(struct mt_thread_history *history, __u64 ns);

#endif
