/* SPDX-License-Identifier: GPL-2.0 */
/* Where the timer says that CPU time went. */
#ifndef MT_CPU_TIME_H
#define MT_CPU_TIME_H

#include "view/sizes.h"

/* What mt_cpu_time__add() reads. They take no more from a sample than its op does. */
#define MT_DIMS_CPU_TIME (MT_DIM(ACTIVITY) | MT_DIM(OP) | MT_DIM(LOCK))

/* In nanoseconds. All zeros is no time. */
struct mt_cpu_time {
	double all, activities[MT_NR_ACTIVITIES];
	double memory, plain_stores;
	double fits[MT_FIT_UNKNOWN]; /* what is left of memory was not sized */
	__u64 samples, memory_samples;
};

void mt_cpu_time__add(struct mt_cpu_time *time, const struct mt_row *row);
/* Adds rows with an activity, and rows of mt_set_layers, which say more about that same time. */
void mt_cpu_time__add_rows(struct mt_cpu_time *time, const GPtrArray *rows,
			   const struct mt_caches *caches);

double mt_cpu_time__in(const struct mt_cpu_time *time, enum mt_fit fit);
/* The time in user code that was decoded: nothing is known about the accesses of the rest. */
double mt_cpu_time__decoded(const struct mt_cpu_time *time);
/* @part of all the time, or NAN if none was decoded. */
double mt_cpu_time__share(const struct mt_cpu_time *time, double part);

/* The shares of all the time that are at sets of each fit. Without @caches, they are unknown. */
void mt_put_fits(struct mt_table *table, bool for_people, const struct mt_cpu_time *time,
		 const struct mt_caches *caches);

/* Notes what the timer cannot tell, and how much of @time was not decoded or has no address. */
void mt_cpu_time__note_limits(const struct mt_cpu_time *time, struct mt_report *report);

#endif
