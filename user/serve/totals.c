// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "profile/counter_levels.h"
#include "serve/totals.h"

#define DEFAULT_SHOWN	     500
#define SCRAPE_BYTES	     (1 << 20)
#define BYTES_FOR_CONTAINERS (SCRAPE_BYTES / 4 * 3)
/* For the headings and the series of the machine, and for each of its histograms. */
#define MACHINE_BYTES (8 << 10)
#define BYTES_A_LEVEL 2400
/* The metric's name, further labels and the value. */
#define REST_OF_A_LINE	       64
#define REST_OF_A_PRECISE_LINE 80
#define LINES_A_HISTOGRAM      10
#define SUM_DIMS	       (MT_DIM(EVENT) | MT_DIM(OP) | MT_DIM(LEVEL) | MT_DIM(ACTIVITY))

const struct mt_tally_spec mt_totals_tally = {
	.name = "serve",
	.dims = MT_DIMS_CGROUP | SUM_DIMS,
	.kept = MT_DIM(ACTIVITY),
	.max_rows = 32768,
};

static unsigned int lines_of_faults(const GPtrArray *rows)
{
	return 2;
}

static unsigned int lines_of_times(const GPtrArray *rows)
{
	bool has_prefetches = false;

	mt_for_each(struct mt_row, row, rows)
		has_prefetches |= mt_row__number(row, MT_DIM_OP) == MT_OP_PREFETCH;
	return 4 + has_prefetches;
}

static unsigned int lines_of_accesses(const GPtrArray *rows)
{
	__u64 ops_with_latency = 0;

	mt_for_each(struct mt_row, row, rows)
		ops_with_latency |= (__u64) !!row->cell.latency
				    << mt_row__number(row, MT_DIM_OP) % 64;
	return rows->len + LINES_A_HISTOGRAM * __builtin_popcountll(ops_with_latency);
}

struct mt_totals *mt_totals__new(const struct mt_source_info *source, unsigned int max_shown,
				 __u64 expiry_ns)
{
	struct mt_totals *totals = g_new0(struct mt_totals, 1);

	totals->containers = totals->cgroups = (struct mt_series){
		.line_bytes = REST_OF_A_LINE,
		.max_shown = max_shown ?: DEFAULT_SHOWN,
		.max_bytes = max_shown ? G_MAXSIZE : BYTES_FOR_CONTAINERS,
		.expiry_ns = expiry_ns,
	};
	totals->containers.by_container = true;
	totals->cgroups.sums.dims = SUM_DIMS;
	if (source->unit == MT_UNIT_NS) {
		totals->cgroups.count_lines = lines_of_times;
	} else if (source->unit == MT_UNIT_FAULTS) {
		totals->cgroups.count_lines = lines_of_faults;
	} else {
		totals->cgroups.count_lines = lines_of_accesses;
		totals->cgroups.line_bytes = REST_OF_A_PRECISE_LINE;
	}
	totals->levels =
		mt_tally__new(&(struct mt_tally_spec){ .dims = MT_DIM(OP) | MT_DIM(LEVEL) });
	mt_series__init(&totals->cgroups);
	mt_series__init(&totals->containers);
	totals->causes = g_ptr_array_new();
	totals->overhead_s = NAN;
	memset(totals->counts, 0xff, sizeof(totals->counts));
	return totals;
}

void mt_totals__free(struct mt_totals *totals)
{
	if (!totals)
		return;
	mt_series__clear(&totals->cgroups);
	mt_series__clear(&totals->containers);
	mt_tally__free(totals->levels);
	mt_profile__free(totals->latest);
	mt_profile__free(totals->window);
	mt_profile__free(totals->uncounted);
	g_ptr_array_unref(totals->causes);
	g_free(totals);
}

/* The containers' figures come first. */
static size_t bytes_for_cgroups(const struct mt_totals *totals)
{
	size_t taken = MACHINE_BYTES + totals->containers.bytes;

	mt_for_each_row(level, totals->levels)
		taken += level->cell.latency ? BYTES_A_LEVEL : 0;
	return SCRAPE_BYTES - MIN(taken, SCRAPE_BYTES);
}

void mt_totals__add(struct mt_totals *totals, struct mt_profile *profile, __u64 now_ns)
{
	double overhead_s = profile->overhead * profile->duration_s * profile->cpus_covered;
	const struct mt_tally *tally;

	/* A report shows shares, but a counter of accesses would fall short. */
	if (mt_profile__has(profile, MT_HAS_LATENCY))
		mt_counter_levels__scale(profile, mt_profile__observed(profile, &mt_totals_tally));
	tally = mt_profile__get(profile, &mt_totals_tally);
	mt_tally__add(totals->levels, tally);
	mt_series__add(&totals->containers, tally, now_ns);
	if (totals->cgroups.max_bytes != G_MAXSIZE)
		totals->cgroups.max_bytes = bytes_for_cgroups(totals);
	mt_series__add(&totals->cgroups, tally, now_ns);
	g_ptr_array_set_size(profile->estimates, 0);
	g_ptr_array_set_size(profile->tallies, 0);
	mt_profile__free(totals->latest);
	totals->latest = profile;

	for (enum mt_count count = 0; count < MT_NR_COUNTS; count++)
		if (totals->counts[count] == MT_UNKNOWN)
			totals->counts[count] = profile->counts[count];
		else if (profile->counts[count] != MT_UNKNOWN)
			totals->counts[count] += profile->counts[count];
	if (isfinite(overhead_s))
		totals->overhead_s = fmax(totals->overhead_s, 0) + overhead_s;
}

void mt_totals__expire(struct mt_totals *totals, __u64 now_ns,
		       bool (*exists)(void *context, const char *path), void *context)
{
	mt_series__expire(&totals->cgroups, now_ns, exists, context);
	mt_series__expire(&totals->containers, now_ns, exists, context);
}
