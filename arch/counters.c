// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <glib.h>
#include "arch/counters.h"

/* What reaches each cache, and the cache. */
static const struct {
	enum mt_level arrivals, cache;
} steps[] = {
	{ MT_COUNTS_ALL, MT_LEVEL_L1 },
	{ MT_LEVEL_L1_MISS, MT_LEVEL_L2 },
	{ MT_LEVEL_L2_MISS, MT_LEVEL_L3 },
	{ MT_LEVEL_L3_MISS },
};

bool mt_counters__suffice(__u32 counted)
{
	return counted & MT_LEVEL_BIT(MT_COUNTS_ALL) && counted & MT_LEVEL_BIT(MT_LEVEL_L1_MISS);
}

static bool is_supplier(enum mt_level level)
{
	return level > MT_LEVEL_L3 && level < MT_LEVEL_L1_MISS;
}

static void share_out_misses(const struct mt_estimate *seen, struct mt_estimate *served)
{
	struct mt_estimate misses = served[MT_LEVEL_L3_MISS];
	double supplied = 0;

	for (enum mt_level level = 0; level < MT_NR_LEVELS; level++)
		if (is_supplier(level))
			supplied += seen[level].events;
	if (supplied <= 0)
		return;
	for (enum mt_level level = 0; level < MT_NR_LEVELS; level++) {
		double share = seen[level].events / supplied, scale = misses.events / supplied;

		if (is_supplier(level))
			served[level] = (struct mt_estimate){
				misses.events * share,
				misses.variance * share * share +
					seen[level].variance * scale * scale,
			};
	}
	served[MT_LEVEL_L3_MISS] = (struct mt_estimate){ 0 };
}

void mt_counters__mix(__u32 counted, const struct mt_estimate seen[MT_NR_LEVELS],
		      struct mt_estimate served[MT_NR_LEVELS])
{
	struct mt_estimate beyond = { 0 };
	bool knows_misses = false;

	memset(served, 0, MT_NR_LEVELS * sizeof(*served));
	for (int i = G_N_ELEMENTS(steps) - 1; i >= 0; i--) {
		enum mt_level arrivals = steps[i].arrivals, cache = steps[i].cache;

		if (!(counted & MT_LEVEL_BIT(arrivals))) {
			knows_misses = false;
			continue;
		}
		/* Prefetches and write-backs can make a cache miss more often than it is asked. */
		if (knows_misses && counted & MT_LEVEL_BIT(cache))
			served[cache] = seen[cache];
		else
			served[knows_misses ? cache : arrivals] = (struct mt_estimate){
				MAX(seen[arrivals].events - beyond.events, 0),
				seen[arrivals].variance + beyond.variance,
			};
		beyond = seen[arrivals];
		knows_misses = true;
	}
	share_out_misses(seen, served);
}
