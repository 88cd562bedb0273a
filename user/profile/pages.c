// SPDX-License-Identifier: GPL-2.0
/* A tally by page would fold just what tells a large set from a small one: the pages seen once. */
#include <math.h>
#include "profile/pages.h"

#define DIMS	    (MT_DIM(OWNER) | MT_DIM(PID) | MT_DIM(COMM) | MT_DIM(OP) | MT_DIM(MAPPING))
#define MAX_SAMPLES 65536

const struct mt_tally_spec mt_page_addresses = {
	.name = "page-addresses",
	.dims = DIMS | MT_DIM(CGROUP),
	.kept = MT_DIM(CGROUP) | MT_DIM(OWNER),
	.required = MT_DIM(PAGE_ID),
	.max_rows = 16384,
	.addresses = { .max = MAX_SAMPLES, .max_a_row = MAX_SAMPLES, .dim = MT_DIM_PAGE_ID },
};

static void add_chosen(struct mt_tally *result, const struct mt_row *row, __u64 threshold)
{
	union mt_label labels[MT_NR_DIMS];

	mt_row__labels(row, labels);
	for (unsigned int i = 0; i < mt_sketch__count(row->cell.addresses); i++) {
		const struct mt_addr_sample *sample = mt_sketch__at(row->cell.addresses, i);
		struct mt_cell *cell;

		if (sample->priority >= threshold)
			continue;
		labels[MT_DIM_ACTIVITY].number =
			sample->inferred ? MT_ACTIVITY_MEMORY_INFERRED : MT_UNKNOWN;
		labels[MT_DIM_PAGE].number = sample->address & -MT_HOT_PAGE_BYTES;
		labels[MT_DIM_PAGE_ID].number = sample->label;
		labels[MT_DIM_MOMENT].number = sample->time_ms;
		cell = mt_tally__cell(result, labels);
		cell->samples++;
		cell->events += llround(
			fmin(sample->cost * (double)MT_PRIORITIES / (double)threshold, 0x1p62));
	}
}

/* Repeats tell a size only if each sample of the owner had the same chance. */
static void choose(const struct mt_profile *profile, const struct mt_tally *addresses,
		   struct mt_tally *result)
{
	g_autoptr(MtTally) owners = mt_tally__group(addresses, MT_DIM(OWNER));

	mt_for_each_row(row, addresses)
		if (row->cell.addresses)
			add_chosen(result, row,
				   mt_tally__find(owners, row)->cell.addresses->threshold);
}

const struct mt_tally_spec mt_page_samples = {
	.name = "page-samples",
	.dims = DIMS | MT_DIM(ACTIVITY) | MT_DIM(PAGE) | MT_DIM(PAGE_ID) | MT_DIM(MOMENT),
	.from = &mt_page_addresses,
	.estimate = choose,
};
