// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "profile/sketch.h"

struct mt_sketch *mt_sketch__new(__u64 threshold)
{
	struct mt_sketch sketch = { threshold,
				    g_array_new(FALSE, FALSE, sizeof(struct mt_addr_sample)) };

	return g_memdup2(&sketch, sizeof(sketch));
}

void mt_sketch__free(struct mt_sketch *sketch)
{
	if (sketch)
		g_array_unref(sketch->samples);
	g_free(sketch);
}

/* Those of @more that are below the threshold of @sketch. */
static void append(struct mt_sketch *sketch, const GArray *more)
{
	const struct mt_addr_sample *samples = (struct mt_addr_sample *)more->data;
	unsigned int count = 0, at = sketch->samples->len;

	for (unsigned int i = 0; i < more->len; i++)
		count += samples[i].priority < sketch->threshold;
	g_array_set_size(sketch->samples, at + count);
	for (unsigned int i = 0; at < sketch->samples->len; i++) {
		*mt_sketch__at(sketch, at) = samples[i];
		at += samples[i].priority < sketch->threshold;
	}
}

/* Copies them, because an array never gives memory back. */
static void lower_threshold(struct mt_sketch *sketch, __u64 threshold)
{
	g_autoptr(GArray) old = NULL;

	if (threshold >= sketch->threshold)
		return;
	old = sketch->samples;
	*sketch = (struct mt_sketch){ threshold,
				      g_array_new(FALSE, FALSE, sizeof(struct mt_addr_sample)) };
	append(sketch, old);
}

/* Draws their priorities in rising order, so that the work goes by the samples that are kept. */
unsigned int mt_sketch__offer(struct mt_sketch **sketch, const struct mt_addr_sample *like,
			      __u64 count, __u64 span_ms, unsigned int limit, GRand *random)
{
	unsigned int kept = 0;
	double above = 1;

	if (!*sketch)
		*sketch = mt_sketch__new(MT_PRIORITIES);
	for (; kept < count; kept++) {
		double draw = (g_rand_int(random) + 0.5) / MT_PRIORITIES;
		struct mt_addr_sample *sample;
		__u32 priority;

		above *= count - kept == 1 ? draw : pow(draw, 1.0 / (double)(count - kept));
		priority = (1 - above) * (MT_PRIORITIES - 1);
		if (kept == limit)
			lower_threshold(*sketch, priority);
		if (priority >= (*sketch)->threshold)
			break;
		g_array_append_vals((*sketch)->samples, like, 1);
		sample = mt_sketch__at(*sketch, mt_sketch__count(*sketch) - 1);
		sample->priority = priority;
		if (span_ms)
			sample->time_ms += (__u64)(g_rand_double(random) * (double)(span_ms + 1));
	}
	return kept;
}

void mt_sketch__add(struct mt_sketch **sketch, const struct mt_sketch *more)
{
	if (!more)
		return;
	if (!*sketch)
		*sketch = mt_sketch__new(more->threshold);
	lower_threshold(*sketch, more->threshold);
	append(*sketch, more->samples);
}

/* The one that would be at @rank if they were sorted, worked out a byte at a time. */
static __u32 priority_at(const struct mt_sketch *sketch, unsigned int rank)
{
	__u32 priority = 0;

	for (int shift = 24; shift >= 0; shift -= 8) {
		unsigned int counts[256] = {}, byte = 0;

		for (unsigned int i = 0; i < sketch->samples->len; i++) {
			__u32 rest = (mt_sketch__at(sketch, i)->priority ^ priority) >> shift;

			if (rest < G_N_ELEMENTS(counts))
				counts[rest]++;
		}
		while (rank >= counts[byte])
			rank -= counts[byte++];
		priority |= byte << shift;
	}
	return priority;
}

void mt_sketch__limit(struct mt_sketch *sketch, unsigned int limit)
{
	if (mt_sketch__count(sketch) > limit)
		lower_threshold(sketch, priority_at(sketch, limit));
}
