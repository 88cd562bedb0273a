// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "profile/host.h"
#include "view/timeline.h"

#define FUNCTION (MT_DIM(OWNER) | MT_DIM(MOMENT) | MT_DIM(DSO) | MT_DIM(SYM))

const struct mt_wait_tallies mt_timeline_waits = MT_WAIT_TALLIES(
	"timeline", FUNCTION | MT_DIM(OFFSET), MT_DIM(OWNER) | MT_DIM(MOMENT), MT_HAS_CLOCK);

const struct mt_tally_spec mt_timeline_levels = {
	.name = "timeline-levels",
	.dims = FUNCTION | MT_DIM(OP) | MT_DIM(LEVEL),
	.kept = MT_DIM(OWNER) | MT_DIM(MOMENT),
	.max_rows = 20000,
	.needs = MT_HAS_CLOCK | MT_HAS_LATENCY,
};

void mt_timeline__needs(struct mt_needs *needs)
{
	g_array_append_val(needs->tallies, mt_timeline_waits.ticks);
	g_array_append_val(needs->tallies, mt_timeline_waits.probes);
	g_array_append_val(needs->tallies, mt_timeline_levels);
}

bool mt_timeline__exists(const struct mt_profile *profile)
{
	return mt_profile__get(profile, &mt_timeline_waits.ticks) ||
	       mt_profile__get(profile, &mt_timeline_levels);
}

static void add_point(struct mt_timeline *timeline, struct mt_point point)
{
	g_ptr_array_add(timeline->points, g_memdup2(&point, sizeof(point)));
}

static void add_waits(struct mt_timeline *timeline, const struct mt_profile *profile,
		      const struct mt_waits *waits)
{
	mt_for_each_row(key, timeline->keys) {
		const struct mt_wait *wait = mt_waits__find(waits, key);

		add_point(
			timeline,
			(struct mt_point){ key, wait->cpu_ns, wait->wait_share * wait->cpu_ns,
					   wait->latency_ns,
					   wait->bytes_per_s * profile->duration_s, wait->probes,
					   wait->pattern == MT_PATTERN_STREAM ||
						   wait->pattern == MT_PATTERN_STRIDE,
					   wait->dram_share * wait->cpu_ns,
					   wait->latency_ns - fmax(wait->translation_ns, 0),
					   (wait->bytes_are_at_least ? 1 : wait->unmeasured_share) *
						   wait->cpu_ns });
	}
}

static bool is_memory(__u64 level)
{
	return (level >= MT_LEVEL_DRAM && level <= MT_LEVEL_REMOTE_CXL) ||
	       level == MT_LEVEL_L3_MISS;
}

bool mt_level__is_beyond_the_core(__u64 level)
{
	return (level >= MT_LEVEL_L3 && level <= MT_LEVEL_REMOTE_CXL) ||
	       level == MT_LEVEL_L2_MISS || level == MT_LEVEL_L3_MISS;
}

static struct mt_point point_of(const struct mt_row *key, const GPtrArray *rows,
				unsigned int line_size)
{
	struct mt_point point = { key };
	struct mt_cell loads = {};
	bool has_levels = false;

	mt_for_each(struct mt_row, row, rows) {
		__u64 level = mt_row__number(row, MT_DIM_LEVEL);

		has_levels |= level < MT_LEVEL_UNKNOWN;
		point.bytes += mt_level__is_beyond_the_core(level) ?
				       (double)row->cell.events * line_size :
				       0;
		if (mt_row__number(row, MT_DIM_OP) != MT_OP_LOAD || !row->cell.latency)
			continue;
		mt_cell__add(&loads, &row->cell);
		point.wait += is_memory(level) ? mt_cell__wait(&row->cell) : 0;
	}
	point.cost = mt_cell__wait(&loads);
	point.latency = mt_cell__mean_latency(&loads);
	point.measurements = loads.latency_samples;
	if (!has_levels)
		point.bytes = NAN;
	if (!has_levels || !loads.latency)
		point.wait = NAN;
	point.data_wait = point.wait;
	point.data_latency = point.latency;
	mt_cell__clear(&loads);
	return point;
}

struct mt_timeline *mt_timeline__new(const struct mt_profile *profile, __u64 dims)
{
	g_autoptr(MtWaits) waits = mt_waits__new(profile, &mt_timeline_waits, dims);
	const struct mt_tally *levels = mt_profile__get(profile, &mt_timeline_levels);
	struct mt_timeline *timeline = g_new0(struct mt_timeline, 1);
	g_autoptr(GHashTable) rows_of = NULL;

	timeline->points = g_ptr_array_new_with_free_func(g_free);
	if (!waits && !levels)
		return timeline;
	timeline->keys = mt_tally__group(mt_waits__groups(waits) ?: levels, dims);
	if (waits) {
		add_waits(timeline, profile, waits);
		return timeline;
	}
	rows_of = mt_tally__members(levels, timeline->keys);
	mt_for_each_row(key, timeline->keys)
		add_point(timeline, point_of(key, g_hash_table_lookup(rows_of, key),
					     mt_host__line_size(profile)));
	return timeline;
}

void mt_timeline__free(struct mt_timeline *timeline)
{
	g_ptr_array_unref(timeline->points);
	mt_tally__free(timeline->keys);
	g_free(timeline);
}
