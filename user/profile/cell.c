// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include <glib.h>
#include "profile/cell.h"

static void widen(struct mt_cell *cell, unsigned int first, unsigned int end)
{
	struct mt_histogram *old = cell->latency, *wider;

	if (old) {
		first = MIN(first, old->first);
		end = MAX(end, old->first + old->count);
	}
	wider = g_malloc0(sizeof(*wider) + (end - first) * sizeof(wider->buckets[0]));
	wider->first = first;
	wider->count = end - first;
	if (old)
		memcpy(wider->buckets + (old->first - first), old->buckets,
		       old->count * sizeof(old->buckets[0]));
	g_free(old);
	cell->latency = wider;
}

static inline void add_buckets(struct mt_cell *cell, unsigned int first, unsigned int count,
			       const struct mt_bucket *more)
{
	struct mt_bucket *sums;

	if (!cell->latency || first < cell->latency->first ||
	    first + count > cell->latency->first + cell->latency->count)
		widen(cell, first, first + count);
	sums = &cell->latency->buckets[first - cell->latency->first];
	for (unsigned int i = 0; i < count; i++) {
		sums[i].events += more[i].events;
		sums[i].cycles += more[i].cycles;
	}
}

void mt_cell__add_sums(struct mt_cell *cell, const struct mt_sums *sums, unsigned int bucket)
{
	cell->samples += sums->samples;
	cell->events += sums->events;
	cell->period_squares += (double)sums->squares_high * 0x1p32 + (double)sums->squares_low;
	if (!bucket)
		return;
	cell->latency_samples += sums->samples;
	cell->latency_sum += sums->latency_sum;
	add_buckets(cell, bucket, 1, &(struct mt_bucket){ sums->events, sums->latency_by_period });
}

void mt_cell__add(struct mt_cell *cell, const struct mt_cell *more)
{
	cell->samples += more->samples;
	cell->events += more->events;
	cell->period_squares += more->period_squares;
	cell->latency_samples += more->latency_samples;
	cell->latency_sum += more->latency_sum;
	if (more->latency)
		add_buckets(cell, more->latency->first, more->latency->count,
			    more->latency->buckets);
	if (more->addresses)
		mt_sketch__add(&cell->addresses, more->addresses);
	if (!more->readings)
		return;
	if (!cell->readings)
		cell->readings = g_new0(struct mt_gauge_sums, 1);
	cell->readings->sum += more->readings->sum;
	cell->readings->seconds += more->readings->seconds;
	cell->readings->peak = fmax(cell->readings->peak, more->readings->peak);
}

void mt_cell__move(struct mt_cell *cell, struct mt_cell *more)
{
	if (!cell->latency)
		cell->latency = g_steal_pointer(&more->latency);
	if (!cell->addresses)
		cell->addresses = g_steal_pointer(&more->addresses);
	mt_cell__add(cell, more);
	mt_cell__clear(more);
}

void mt_cell__clear(struct mt_cell *cell)
{
	g_free(cell->latency);
	g_free(cell->readings);
	mt_sketch__free(cell->addresses);
	*cell = (struct mt_cell){};
}

static struct mt_bucket all_buckets(const struct mt_cell *cell)
{
	struct mt_bucket all = {};

	for (unsigned int i = 0; cell->latency && i < cell->latency->count; i++) {
		all.events += cell->latency->buckets[i].events;
		all.cycles += cell->latency->buckets[i].cycles;
	}
	return all;
}

double mt_cell__mean_latency(const struct mt_cell *cell)
{
	struct mt_bucket all = all_buckets(cell);

	return all.events ? all.cycles / all.events : NAN;
}

double mt_cell__latency_quantile(const struct mt_cell *cell, double q)
{
	double wanted = q * all_buckets(cell).events;
	__u64 below = 0;

	for (unsigned int i = 0; cell->latency && i < cell->latency->count; i++) {
		const struct mt_bucket *bucket = &cell->latency->buckets[i];

		below += bucket->events;
		if (bucket->events && (double)below >= wanted)
			return bucket->cycles / bucket->events;
	}
	return NAN;
}

double mt_cell__wait(const struct mt_cell *cell)
{
	return cell->latency ? all_buckets(cell).cycles : NAN;
}

__u64 mt_bucket__floor(unsigned int bucket)
{
	return bucket < 8 ? bucket : (4ULL + bucket % 4) << (bucket / 4 - 1);
}
