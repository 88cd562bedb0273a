// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "profile/counter_levels.h"
#include "serve/totals.h"

#define DEFAULT_SHOWN 500
/* The rest of a MiB is for the series of the machine. */
#define BYTES_FOR_CGROUPS    (400 << 10)
#define BYTES_FOR_CONTAINERS (590 << 10)
#define LINES_A_CONTAINER    8
#define SUM_DIMS	     (MT_DIM(EVENT) | MT_DIM(OP) | MT_DIM(LEVEL) | MT_DIM(ACTIVITY))

const struct mt_tally_spec mt_totals_tally = {
	.name = "serve",
	.dims = MT_DIMS_CGROUP | SUM_DIMS,
	.kept = MT_DIM(ACTIVITY),
	.max_rows = 32768,
};

static unsigned int lines_a_cgroup(const struct mt_source_info *source)
{
	if (mt_source__has(source, MT_HAS_LATENCY))
		return 36;
	return mt_source__has(source, MT_HAS_LEVEL) ? 8 : source->unit == MT_UNIT_NS ? 4 : 2;
}

struct mt_totals *mt_totals__new(const struct mt_source_info *source, unsigned int max_shown,
				 __u64 expiry_ns)
{
	struct mt_totals *totals = g_new0(struct mt_totals, 1);

	totals->containers = totals->cgroups = (struct mt_series){
		.sums.dims = SUM_DIMS,
		.max_shown = max_shown ?: DEFAULT_SHOWN,
		.max_bytes = max_shown ? G_MAXSIZE : BYTES_FOR_CGROUPS,
		.lines = lines_a_cgroup(source),
		.expiry_ns = expiry_ns,
	};
	totals->containers.by_container = true;
	totals->containers.max_bytes = max_shown ? G_MAXSIZE : BYTES_FOR_CONTAINERS;
	totals->containers.lines = LINES_A_CONTAINER;
	totals->levels =
		mt_tally__new(&(struct mt_tally_spec){ .dims = MT_DIM(OP) | MT_DIM(LEVEL) });
	totals->containers.sums.dims = 0;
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
	g_ptr_array_unref(totals->causes);
	g_free(totals);
}

void mt_totals__add(struct mt_totals *totals, struct mt_profile *profile, __u64 now_ns)
{
	double overhead_s = profile->overhead * profile->duration_s * profile->cpus_covered;
	const struct mt_tally *tally;

	/* A report shows shares, but a counter of accesses would fall short. */
	if (mt_profile__has(profile, MT_HAS_LATENCY))
		mt_counter_levels__scale(profile, mt_profile__observed(profile, &mt_totals_tally));
	tally = mt_profile__get(profile, &mt_totals_tally);
	mt_series__add(&totals->cgroups, tally, now_ns);
	mt_series__add(&totals->containers, tally, now_ns);
	mt_tally__add(totals->levels, tally);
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
