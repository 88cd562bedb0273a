/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MT_UTIL_H
#define MT_UTIL_H

#include <sys/resource.h>
#include <time.h>
#include <glib.h>
#include <linux/types.h>

#define MT_NS_PER_MS 1000000ULL
#define MT_NS_PER_S  1000000000ULL

/* Visits each pointer of a GPtrArray: mt_for_each(struct mt_row, row, rows) { ... } */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define mt_for_each(type, item, array)                                                \
	for (type * item, **item##_at = (type **)(array)->pdata,                      \
			  **item##_end = item##_at ? item##_at + (array)->len : NULL; \
	     item##_at != item##_end && (item = *item##_at, 1); item##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The clock of bpf_ktime_get_ns(), and of our perf events. */
static inline __u64 mt_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * MT_NS_PER_S + now.tv_nsec;
}

/* What this process has used. */
static inline __u64 mt_cpu_time_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return used.tv_sec * MT_NS_PER_S + used.tv_nsec;
}

/* In user mode and in the kernel. */
static inline __u64 mt_rusage_ns(const struct rusage *used)
{
	return (used->ru_utime.tv_sec + used->ru_stime.tv_sec) * MT_NS_PER_S +
	       (used->ru_utime.tv_usec + used->ru_stime.tv_usec) * 1000;
}

#endif
