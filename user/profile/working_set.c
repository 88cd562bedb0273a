// SPDX-License-Identifier: GPL-2.0
/*
 * Repeats tell the size of a set only if it is used evenly. So what is far hotter than the rest is
 * peeled off first, and each layer is sized alone.
 */
#include <math.h>
#include <stdlib.h>
#include "profile/working_set.h"

#define PAGE  4096ULL
#define BLOCK (2ULL << 20)
/* Fewer samples than this give a lower bound, whatever they show. */
#define MIN_SAMPLES 5

/* Samples in order of address. */
struct run {
	struct mt_addr_sample *samples;
	size_t count;
};

/* How many units of some size were seen at all, just once and just twice. */
struct census {
	double samples, distinct, once, twice;
};

static int by_address(const void *a, const void *b)
{
	const struct mt_addr_sample *one = a, *other = b;

	return (one->address > other->address) - (one->address < other->address);
}

static size_t in_same_unit(struct run run, size_t first, __u64 unit)
{
	__u64 start = run.samples[first].address & -unit;
	size_t end = first + 1;

	while (end < run.count && run.samples[end].address - start < unit)
		end++;
	return end - first;
}

static struct census take_census(struct run run, __u64 unit)
{
	struct census census = { run.count };

	for (size_t i = 0, seen; i < run.count; i += seen) {
		seen = in_same_unit(run, i, unit);
		census.distinct++;
		census.once += seen == 1;
		census.twice += seen == 2;
	}
	return census;
}

/* The share of units seen once is the chance that the next sample finds a new one (Good, Turing).
 */
static bool has_seen_most(const struct census *census)
{
	return census->samples >= MIN_SAMPLES && census->once * 10 <= census->samples;
}

/*
 * Chao's estimate: the units not seen, times those seen twice, is about this. It rests on the
 * rarest units alone, so that a few warm ones do not spoil it.
 */
static double chao_product(const struct census *census)
{
	return census->once * (census->once - 1) / 2;
}

/* With fewer units than this, more would have been seen twice, 19 times in 20. */
static double fewest_units(const struct census *census)
{
	return census->distinct +
	       chao_product(census) / (census->twice + 1.65 * sqrt(census->twice) + 3);
}

/*
 * Lowers *@bytes if the repeats of that unit show that only a part of it is in use. Returns
 * whether they are enough to rely on, either way.
 */
static bool narrow(double *bytes, const struct census *census, __u64 unit, int min_repeats)
{
	double unseen = *bytes / unit - census->distinct;
	double expected = chao_product(census) / MAX(unseen, 0.25);

	if (has_seen_most(census)) {
		*bytes = MIN(*bytes, census->distinct * unit);
		return true;
	}
	if (census->twice <= expected + 2 * sqrt(expected) + 1)
		return census->samples >= MIN_SAMPLES &&
		       (expected >= min_repeats / 2.0 || unseen < census->distinct);
	if (census->twice < min_repeats)
		return false;
	*bytes =
		MIN(*bytes, (census->distinct + chao_product(census) / (census->twice + 1)) * unit);
	return true;
}

/*
 * Whether more units were seen often than even use explains, while much is still unseen. Then the
 * repeats are of warm units, as with Zipf's law, and the cold ones may be any number.
 */
static bool has_long_tail(const struct census *census)
{
	double often = census->distinct - census->once - census->twice, rate, expected;

	if (census->once * 3 <= census->samples)
		return false;
	rate = 2 * (census->twice + 1) / census->once;
	expected = census->once * (expm1(rate) - rate - rate * rate / 2) / rate;
	return often > 1.25 * expected + 2 * sqrt(expected) + 1;
}

/* A count that chance does not reach among units that are used alike. */
static size_t hot_threshold(const size_t *counts, size_t nr_counts)
{
	size_t quartile = 0, bits = 0;

	for (size_t i = 0; i < nr_counts; i++)
		bits |= counts[i];
	/* A bit at a time, as counts are small. */
	for (size_t bit = 1UL << (g_bit_storage(bits) - 1); bit; bit /= 2) {
		size_t below = 0;

		for (size_t i = 0; i < nr_counts; i++)
			below += counts[i] < (quartile | bit);
		quartile |= below <= nr_counts / 4 ? bit : 0;
	}
	return 4 * quartile + 4;
}

/*
 * A scan waits longest at the first lines of each page, where the prefetcher starts afresh. Those
 * repeat as if they were all that it reads, so the other lines judge, unless they hardly count.
 */
static struct census take_line_census(struct run run, unsigned int line_size)
{
	size_t lines = PAGE / line_size, threshold;
	g_autofree size_t *counts = g_new0(size_t, lines);
	g_autofree struct mt_addr_sample *samples = g_new(struct mt_addr_sample, run.count);
	struct census all = take_census(run, line_size);
	struct run rest = { samples };

	if (has_seen_most(&all))
		return all;
	for (size_t i = 0; i < run.count; i++)
		counts[run.samples[i].address % PAGE / line_size]++;
	threshold = hot_threshold(counts, lines);
	for (size_t i = 0; i < run.count; i++)
		if (counts[run.samples[i].address % PAGE / line_size] <= threshold)
			samples[rest.count++] = run.samples[i];
	return rest.count * 10 < run.count ? all : take_census(rest, line_size);
}

static struct mt_size size_of(struct run run, unsigned int line_size)
{
	struct census blocks = take_census(run, BLOCK), pages = take_census(run, PAGE);
	struct census lines = take_line_census(run, line_size);
	double bytes = (double)((run.samples[run.count - 1].address & -(__u64)line_size) -
				(run.samples[0].address & -(__u64)line_size)) +
		       line_size;
	unsigned int sizing = MT_SIZING_BY_PAGE;
	size_t inferred = 0;
	double at_most;

	narrow(&bytes, &blocks, BLOCK, 4);
	at_most = bytes;
	if (!narrow(&bytes, &pages, PAGE, 4)) {
		sizing |= MT_SIZING_LOWER_BOUND;
		bytes = MIN(bytes, fewest_units(&pages) * PAGE);
	} else {
		if (!has_long_tail(&pages))
			at_most = bytes;
		if (line_size < PAGE && narrow(&bytes, &lines, line_size, 10))
			sizing = 0;
		if (bytes < at_most / 2 && (sizing || has_long_tail(&lines)))
			sizing |= MT_SIZING_LOWER_BOUND;
	}

	for (size_t i = 0; i < run.count; i++)
		inferred += run.samples[i].inferred;
	if (2 * inferred > run.count)
		sizing |= MT_SIZING_INFERRED;
	return (struct mt_size){ bytes, sizing };
}

/* Moves the samples of hot units to the front, keeping both parts in order. Returns how many. */
static size_t peel(struct run run, __u64 unit)
{
	g_autofree struct mt_addr_sample *cold = g_new(struct mt_addr_sample, run.count);
	g_autofree size_t *counts = g_new(size_t, run.count);
	size_t nr_units = 0, nr_hot = 0, nr_cold = 0, threshold;

	for (size_t i = 0; i < run.count; i += counts[nr_units++])
		counts[nr_units] = in_same_unit(run, i, unit);
	threshold = hot_threshold(counts, nr_units);

	for (size_t i = 0, seen; i < run.count; i += seen) {
		seen = in_same_unit(run, i, unit);
		memmove(seen > threshold ? run.samples + nr_hot : cold + nr_cold, run.samples + i,
			seen * sizeof(*cold));
		*(seen > threshold ? &nr_hot : &nr_cold) += seen;
	}
	memcpy(run.samples + nr_hot, cold, nr_cold * sizeof(*cold));
	return nr_hot;
}

static double cost_of(struct run run)
{
	double cost = 0;

	for (size_t i = 0; i < run.count; i++)
		cost += run.samples[i].cost;
	return cost;
}

/* Takes the coldest layer off the end of @run. */
static struct run split_off_coldest(struct run *run, unsigned int line_size)
{
	const __u64 units[] = { BLOCK, PAGE, line_size };
	struct run cold = *run;

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		size_t nr_hot = peel(cold, units[i]);

		cold.samples += nr_hot;
		cold.count -= nr_hot;
	}
	run->count -= cold.count;
	qsort(run->samples, run->count, sizeof(*run->samples), by_address);
	return cold;
}

/* From layers that are sized alone, coldest first. */
static void add_up(struct mt_working_set *set, const struct mt_layer *alone)
{
	struct mt_size below = {};
	double wanted = 0.9;

	for (unsigned int i = 0; i < set->nr_layers; i++) {
		struct mt_layer layer = alone[set->nr_layers - 1 - i];
		struct mt_size size = { below.bytes + layer.size.bytes,
					layer.size.bytes >= below.bytes ? layer.size.sizing :
									  below.sizing };

		size.sizing |= layer.size.sizing & MT_SIZING_LOWER_BOUND;
		if (wanted > 0) {
			set->size.bytes =
				below.bytes + MIN(wanted / layer.share, 1) * layer.size.bytes;
			set->size.sizing = size.sizing;
		}
		wanted -= layer.share;
		set->layers[i] = (struct mt_layer){ size, layer.share, layer.count };
		below = size;
	}
}

void mt_working_set__estimate(struct mt_working_set *set, struct mt_addr_sample *samples,
			      size_t count, unsigned int line_size)
{
	struct mt_layer layers[MT_MAX_LAYERS];
	struct run rest = { samples, count };
	double cost = cost_of(rest);

	line_size = MIN(line_size, PAGE);
	qsort(samples, count, sizeof(*samples), by_address);
	for (set->nr_layers = 0; rest.count; set->nr_layers++) {
		struct run layer = rest;

		if (set->nr_layers < MT_MAX_LAYERS - 1)
			layer = split_off_coldest(&rest, line_size);
		else
			rest.count = 0;
		layers[set->nr_layers] = (struct mt_layer){ size_of(layer, line_size),
							    cost_of(layer) / cost, layer.count };
	}
	add_up(set, layers);
	set->size.bytes = (set->size.bytes + line_size - 1) / line_size * line_size;
}
