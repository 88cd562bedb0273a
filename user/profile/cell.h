/* SPDX-License-Identifier: GPL-2.0 */
/* The sums of any number of samples. */
#ifndef MT_CELL_H
#define MT_CELL_H

#include "profile/sketch.h"
#include "sample.h"

struct mt_bucket {
	__u64 events;
	double cycles; /* sum of latency times period */
};

/* Covers the buckets of mt_latency_bucket() from first on. */
struct mt_histogram {
	unsigned int first, count;
	struct mt_bucket buckets[];
};

/* Of a gauge. */
struct mt_gauge_sums {
	double sum, seconds, peak;
};

/* All zeros is an empty cell. mt_cell__clear() frees what it holds. */
struct mt_cell {
	__u64 samples;
	__u64 events; /* sum of periods */
	double period_squares;
	__u64 latency_samples;
	__u64 latency_sum;
	struct mt_histogram *latency; /* NULL if no sample had one */
	/* Only in a tally whose spec asks for them. */
	struct mt_sketch *addresses;
	struct mt_gauge_sums *readings;
};

void mt_cell__add_sums(struct mt_cell *cell, const struct mt_sums *sums, unsigned int bucket);
void mt_cell__add(struct mt_cell *cell, const struct mt_cell *more);
/* The same, and leaves @more empty. */
void mt_cell__move(struct mt_cell *cell, struct mt_cell *more);
void mt_cell__clear(struct mt_cell *cell);

static inline void mt_cell__prefetch_bucket(const struct mt_cell *cell, unsigned int bucket)
{
	if (cell->latency && bucket - cell->latency->first < cell->latency->count)
		__builtin_prefetch(&cell->latency->buckets[bucket - cell->latency->first]);
}

/* These weigh by period, and are NAN where there is nothing to go on. */
double mt_cell__mean_latency(const struct mt_cell *cell);
/* The mean of the bucket that holds the quantile @q, from 0 to 1. */
double mt_cell__latency_quantile(const struct mt_cell *cell, double q);
/* Cycles waited: the sum of latency times period. */
double mt_cell__wait(const struct mt_cell *cell);

/* The least latency in a bucket. */
__u64 mt_bucket__floor(unsigned int bucket);

#endif
