// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include "profile/function_sets.h"
#include "profile/host.h"

#define LEAST_ADDRESSES 32
#define PROCESS_DIMS	(MT_DIMS_CGROUP | MT_DIM(PID) | MT_DIM(ADDRESS_SPACE))

const struct mt_tally_spec mt_function_addresses = {
	.name = "function-addresses",
	.dims = PROCESS_DIMS | MT_DIM(DSO) | MT_DIM(SYM),
	.kept = PROCESS_DIMS,
	.required = MT_DIM(ADDRESS_SPACE),
	.max_rows = 8192,
	.needs = MT_HAS_ADDRESS,
	.addresses = { .max = 128 << 10, .max_a_row = 8192, .dim = MT_DIM_OFFSET, .by_wait = true },
};

static void estimate(const struct mt_profile *profile, struct mt_working_set *set, void *samples,
		     size_t count)
{
	mt_working_set__estimate(
		set, samples, count,
		profile->info.unit == MT_UNIT_FAULTS ? 4096 : MAX(mt_host__line_size(profile), 64));
}

double mt_cell__working_set(struct mt_cell *sum, const struct mt_profile *profile)
{
	struct mt_working_set set;

	if (mt_sketch__count(sum->addresses) < LEAST_ADDRESSES)
		return NAN;
	estimate(profile, &set, mt_sketch__at(sum->addresses, 0), mt_sketch__count(sum->addresses));
	return set.size.sizing & MT_SIZING_LOWER_BOUND ? NAN : (double)set.size.bytes;
}

/* A copy to reorder, or NULL. A row that mixes address spaces cannot be sized. */
static GArray *samples_of(const struct mt_row *function)
{
	if (!mt_label__known(mt_row__label(function, MT_DIM_ADDRESS_SPACE)) ||
	    !mt_sketch__count(function->cell.addresses))
		return NULL;
	return g_array_copy(function->cell.addresses->samples);
}

/* Adds a share of a function's samples. @offset is that of an instruction, or MT_UNKNOWN. */
static void add_size(const struct mt_profile *profile, struct mt_tally *result,
		     const struct mt_row *function, __u64 offset, struct mt_size size, double share)
{
	const struct mt_cell *whole = &function->cell;
	union mt_label labels[MT_NR_DIMS];
	struct mt_cell *cell;

	/* Each page faults once, so the lack of repeats says nothing. A fault may map more. */
	if (profile->info.unit == MT_UNIT_FAULTS && size.bytes > whole->events * 4096.0)
		size = (struct mt_size){ whole->events * 4096,
					 size.sizing | MT_SIZING_LOWER_BOUND };
	mt_row__labels(function, labels);
	labels[MT_DIM_OFFSET].number = offset;
	labels[MT_DIM_WORKING_SET].number = size.bytes;
	labels[MT_DIM_SIZING].number = size.sizing;
	cell = mt_tally__cell(result, labels);
	cell->samples += llround(MIN(share * (double)whole->samples, 0x1p62));
	cell->events += llround(MIN(share * (double)whole->events, 0x1p62));
}

void mt_function_sets__estimate(const struct mt_profile *profile, const struct mt_tally *addresses,
				struct mt_tally *result)
{
	mt_for_each_row(function, addresses) {
		g_autoptr(GArray) samples = samples_of(function);
		struct mt_working_set set;

		if (!samples)
			continue;
		estimate(profile, &set, samples->data, samples->len);
		add_size(profile, result, function, MT_UNKNOWN, set.size, 1);
	}
}

static int by_label(const void *a, const void *b)
{
	const struct mt_addr_sample *one = a, *other = b;

	return (one->label > other->label) - (one->label < other->label);
}

static void add_sites(const struct mt_profile *profile, struct mt_tally *result,
		      const struct mt_row *function, struct mt_addr_sample *samples, size_t count)
{
	struct mt_working_set set;

	qsort(samples, count, sizeof(*samples), by_label);
	for (size_t first = 0, end = 0; first < count && samples[first].label < MT_OTHER;
	     first = end) {
		while (end < count && samples[end].label == samples[first].label)
			end++;
		estimate(profile, &set, samples + first, end - first);
		add_size(profile, result, function, samples[first].label, set.size,
			 (double)(end - first) / count);
	}
}

void mt_site_sets__estimate(const struct mt_profile *profile, const struct mt_tally *addresses,
			    struct mt_tally *result)
{
	mt_for_each_row(function, addresses) {
		g_autoptr(GArray) samples = samples_of(function);

		if (samples)
			add_sites(profile, result, function, (void *)samples->data, samples->len);
	}
}

/* The samples of a layer with only a lower bound go to @rest, labelled with @index. */
static void add_layers(const struct mt_profile *profile, struct mt_tally *result,
		       const struct mt_row *function, unsigned int index, GArray *rest)
{
	g_autoptr(GArray) samples = samples_of(function);
	struct mt_addr_sample *sample;
	struct mt_working_set set;

	if (!samples)
		return;
	sample = (struct mt_addr_sample *)samples->data;
	estimate(profile, &set, sample, samples->len);
	for (const struct mt_layer *layer = set.layers; layer < set.layers + set.nr_layers;
	     sample += layer++->count) {
		if (!(layer->size.sizing & MT_SIZING_LOWER_BOUND)) {
			add_size(profile, result, function, MT_UNKNOWN, layer->size, layer->share);
			continue;
		}
		for (size_t i = 0; i < layer->count; i++) {
			sample[i].cost = layer->share * (double)MAX(function->cell.events, 1) /
					 (double)layer->count;
			sample[i].label = index;
		}
		g_array_append_vals(rest, sample, layer->count);
	}
}

/* A flat profile has many functions with few samples each. Together, they can be sized. */
static void add_process(const struct mt_profile *profile, struct mt_tally *result,
			const GPtrArray *functions)
{
	g_autoptr(GArray) rest = g_array_new(FALSE, FALSE, sizeof(struct mt_addr_sample));
	const struct mt_addr_sample *sample;
	struct mt_working_set set;

	for (unsigned int i = 0; i < functions->len; i++)
		add_layers(profile, result, functions->pdata[i], i, rest);
	if (!rest->len)
		return;
	estimate(profile, &set, rest->data, rest->len);
	sample = (const struct mt_addr_sample *)rest->data;
	for (unsigned int i = 0; i < set.nr_layers; i++)
		for (size_t left = set.layers[i].count; left; left--, sample++) {
			const struct mt_row *function = functions->pdata[sample->label];

			add_size(profile, result, function, MT_UNKNOWN, set.layers[i].size,
				 sample->cost / (double)MAX(function->cell.events, 1));
		}
}

void mt_set_layers__estimate(const struct mt_profile *profile, const struct mt_tally *addresses,
			     struct mt_tally *result)
{
	g_autoptr(MtTally) processes = mt_tally__group(addresses, MT_DIM(ADDRESS_SPACE));
	g_autoptr(GHashTable) functions_of = mt_tally__members(addresses, processes);

	mt_for_each_row(process, processes)
		add_process(profile, result, g_hash_table_lookup(functions_of, process));
}
