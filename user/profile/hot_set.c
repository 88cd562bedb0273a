// SPDX-License-Identifier: GPL-2.0
/*
 * Sorting the sampled pages by their counts would give far too small a set, because most pages of a
 * large one are never sampled. But a sample's page gets a Poisson number of further samples, whose
 * mean is that page's rate. So a mixture of rates is fitted to how often pages repeat, and a part
 * with s samples at the rate r stands for s / r pages.
 *
 * Low rates are hard to tell apart. The estimate is the smallest set that fits; if one much larger
 * fits too, and there is room for it, the estimate is a lower bound.
 */
#include <math.h>
#include "profile/hot_set.h"

#define PAGES_A_BLOCK 512
/* A page with this many samples speaks for itself. */
#define MANY 32
/* Rates fall from MANY by halves of an octave. */
#define RATES  48
#define ROUNDS 300
/* Blocks are fitted in classes of like density, which keeps a hot range from hiding a cool one. */
#define CLASSES	     8
#define SPARSE_BLOCK 16
/* A point of the curve needs this many samples beyond it. */
#define SAMPLES_IN_TAIL 5

/* Pages that are used alike. */
struct layer {
	double pages, events;
};

struct mt_hot_set {
	GArray *least, *most; /* struct layer, hottest first */
	double samples, events;
	bool is_census;
};

struct class
{
	double samples_at[MANY]; /* the samples in pages that have that many */
	double samples, events;
	double room; /* how many pages there can be */
	double blocks, blocks_once, blocks_twice;
};

struct fit {
	double shares[RATES];
	double likelihood; /* its logarithm */
};

static double rate_of(int index)
{
	return MANY * exp2(-index / 2.0);
}

/* Expectation-maximisation, among the rates whose bits are in @allowed. */
static struct fit fit_rates(const struct class *class, __u64 allowed)
{
	double chances[MANY][RATES];
	struct fit fit = {};

	for (int rate = 0; rate < RATES; rate++) {
		fit.shares[rate] = allowed >> rate & 1;
		chances[1][rate] = exp(-rate_of(rate));
		for (int count = 2; count < MANY; count++)
			chances[count][rate] =
				chances[count - 1][rate] * rate_of(rate) / (count - 1);
	}
	for (int round = 0; round < ROUNDS; round++) {
		struct fit next = {};

		for (int count = 1; count < MANY; count++) {
			double weight = class->samples_at[count] / class->samples,
			       chance = G_MINDOUBLE;

			if (!weight)
				continue;
			for (int rate = 0; rate < RATES; rate++)
				chance += fit.shares[rate] * chances[count][rate];
			weight /= chance;
			for (int rate = 0; rate < RATES; rate++)
				next.shares[rate] +=
					fit.shares[rate] * chances[count][rate] * weight;
			next.likelihood += class->samples_at[count] * log(chance);
		}
		for (int rate = 0; rate < RATES; rate++)
			next.shares[rate] *= next.shares[rate] > 1e-12;
		if (round > 1 && next.likelihood - fit.likelihood < 1e-4)
			return next;
		fit = next;
	}
	return fit;
}

static __u64 rates_down_to(int lowest)
{
	return (2ULL << lowest) - 1;
}

/* How much less likely a fit may be and still count. The samples of one page are not independent.
 */
static double tolerance(const struct class *class)
{
	double mean_count = 0;

	for (int count = 1; count < MANY; count++)
		mean_count += count * class->samples_at[count] / class->samples;
	/* With hardly a repeat the result is a bound, which should hold 19 times in 20. */
	return class->samples - class->samples_at[1] < 10 ? 6 : mean_count / 2;
}

static double pages_of(const struct class *class, const struct fit *fit, double least_rate)
{
	double pages = 0;

	for (int rate = 0; rate < RATES; rate++)
		pages += fit->shares[rate] * class->samples / fmax(rate_of(rate), least_rate);
	return pages;
}

static void add_layers(GArray *layers, const struct class *class, const struct fit *fit)
{
	double least_rate = rate_of(RATES - 1);

	while (least_rate < MANY && pages_of(class, fit, least_rate) > class->room)
		least_rate *= 1.02;
	for (int rate = 0; rate < RATES; rate++) {
		struct layer layer = {
			fit->shares[rate] * class->samples / fmax(rate_of(rate), least_rate),
			fit->shares[rate] * class->events,
		};

		if (layer.events > 0)
			g_array_append_val(layers, layer);
	}
}

static void fit_class(struct mt_hot_set *set, const struct class *class)
{
	double best = -INFINITY, slack = tolerance(class);
	struct fit fits[RATES], cooler;
	int lowest = 0, idle = 0;

	for (int rate = 0; rate < RATES && idle < 3; rate++) {
		fits[rate] = fit_rates(class, rates_down_to(rate));
		idle = fits[rate].likelihood > best + 0.05 ? 0 : idle + 1;
		best = fmax(best, fits[rate].likelihood);
	}
	while (fits[lowest].likelihood < best - slack)
		lowest++;
	add_layers(set->least, class, &fits[lowest]);

	/* Could the coolest part be eight times as cool? */
	cooler = fit_rates(class,
			   rates_down_to(MAX(lowest - 3, 0)) | 1ULL << MIN(lowest + 6, RATES - 1));
	add_layers(set->most, class,
		   cooler.likelihood >= best - 4 * slack ? &cooler : &fits[lowest]);
}

/* The pages that a block can have in use: those between its first and last, and a gap beyond. */
static double room_of_block(const struct mt_hot_page *pages, size_t count, double samples)
{
	double span = (double)(pages[count - 1].address - pages[0].address) / MT_HOT_PAGE_BYTES;

	if (count < 4 && samples < SPARSE_BLOCK)
		return PAGES_A_BLOCK;
	return count == 1 ? 1 : fmin(PAGES_A_BLOCK, span * (count + 1) / (count - 1));
}

static void add_block(struct mt_hot_set *set, struct class *classes,
		      const struct mt_hot_page *pages, size_t count)
{
	struct class *class = classes;
	double samples = 0;

	for (size_t i = 0; i < count; i++)
		samples += pages[i].samples;
	if (samples >= SPARSE_BLOCK)
		class += (int)fmin(1 + log2(samples / SPARSE_BLOCK) / 2, CLASSES - 1);
	class->room += room_of_block(pages, count, samples);
	class->blocks++;
	class->blocks_once += samples == 1;
	class->blocks_twice += samples == 2;
	for (const struct mt_hot_page *page = pages; page < pages + count; page++) {
		struct layer alone = { 1, page->events };

		set->samples += page->samples;
		set->events += page->events;
		if (page->samples >= MANY || set->is_census) {
			g_array_append_val(set->least, alone);
			g_array_append_val(set->most, alone);
			class->room--;
			continue;
		}
		class->samples_at[(int)page->samples] += page->samples;
		class->samples += page->samples;
		class->events += page->events;
	}
}

/* Whole blocks may be unseen too. Chao's estimate counts them, if enough were seen twice. */
static void add_unseen_blocks(struct class *class)
{
	double once = class->blocks_once;

	if (once * 10 > class->samples && class->blocks_twice < 4)
		class->room = INFINITY;
	else
		class->room += PAGES_A_BLOCK * once * (once - 1) / (2 * (class->blocks_twice + 1));
}

static int hottest_first(const void *a, const void *b)
{
	const struct layer *one = a, *other = b;
	double difference = other->events * one->pages - one->events * other->pages;

	return (difference > 0) - (difference < 0);
}

struct mt_hot_set *mt_hot_set__new(const struct mt_hot_page *pages, size_t count, bool is_census)
{
	const __u64 block_bytes = PAGES_A_BLOCK * MT_HOT_PAGE_BYTES;
	struct mt_hot_set *set = g_new0(struct mt_hot_set, 1);
	struct class classes[CLASSES] = {};

	set->least = g_array_new(FALSE, FALSE, sizeof(struct layer));
	set->most = g_array_new(FALSE, FALSE, sizeof(struct layer));
	set->is_census = is_census;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count &&
		       pages[end].address / block_bytes == pages[first].address / block_bytes)
			end++;
		add_block(set, classes, pages + first, end - first);
	}
	add_unseen_blocks(&classes[0]);
	for (int i = 0; i < CLASSES; i++)
		if (classes[i].samples && set->samples >= 2 * SAMPLES_IN_TAIL)
			fit_class(set, &classes[i]);
	g_array_sort(set->least, hottest_first);
	g_array_sort(set->most, hottest_first);
	return set;
}

void mt_hot_set__free(struct mt_hot_set *set)
{
	if (!set)
		return;
	g_array_unref(set->least);
	g_array_unref(set->most);
	g_free(set);
}

static double pages_for(const GArray *layers, double events)
{
	double pages = 0;

	for (unsigned int i = 0; i < layers->len && events > 0; i++) {
		const struct layer *layer = &g_array_index(layers, struct layer, i);

		pages += fmin(events / layer->events, 1) * layer->pages;
		events -= layer->events;
	}
	return pages;
}

struct mt_size mt_hot_set__size(const struct mt_hot_set *set, double share)
{
	double events = share * set->events * (1 - 1e-9), pages = pages_for(set->least, events);
	struct mt_size size = { .sizing = MT_SIZING_BY_PAGE };

	if (!set->is_census && (set->samples < 2 * SAMPLES_IN_TAIL ||
				round(set->samples * (1 - share)) < SAMPLES_IN_TAIL))
		return size;
	size.bytes = (__u64)fmin(ceil(pages), 0x1p50) * MT_HOT_PAGE_BYTES;
	if (pages_for(set->most, events) > 2 * pages)
		size.sizing |= MT_SIZING_LOWER_BOUND;
	return size;
}
