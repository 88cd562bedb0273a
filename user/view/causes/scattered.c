// SPDX-License-Identifier: GPL-2.0
/* dependent-loads and random-access: misses that no prefetcher foresees. */
#include <string.h>
#include "view/causes/sites.h"

/* A line that another core keeps writing is slow too, but is no large set. */
#define LEAST_SET_BYTES (256 << 10)
/* Cycles a second: a twentieth of a slow CPU. Shares of load waits are large in any program. */
#define LEAST_WAIT_RATE 5e7

static bool is_small(const struct mt_hot_site *site)
{
	return site->size.bytes && site->size.bytes < LEAST_SET_BYTES &&
	       !(site->size.sizing & MT_SIZING_LOWER_BOUND);
}

/* NULL unless the site is in a container of the C++ library that allocates each element. */
static const char *fix_for_nodes(const struct mt_hot_site *site, struct mt_report *report)
{
	const char *record = mt_hot_site__record(site) ?: "";

	if (!g_str_has_prefix(record, "std::") || !g_str_has_suffix(record, " node"))
		return NULL;
	return mt_report__printf(report,
				 "Replace the %.*s with a flat container, which keeps its elements "
				 "in one array: a vector, or a hash map with open addressing.",
				 (int)(strlen(record) - strlen(" node")), record);
}

static void judge_chase(struct mt_diagnosis *diagnosis, struct mt_hot_site *site)
{
	struct mt_report *report = diagnosis->report;
	const char *record = mt_hot_site__record(site);

	if (site->wait->pattern != MT_PATTERN_CHASE ||
	    !mt_hot_site__is_sure(site, site->wait->dram_share) || is_small(site))
		return;
	mt_hot_site__blame(
		site, diagnosis, site->wait->wait_share,
		(struct mt_cause){
			.cause = "dependent-loads",
			.evidence = mt_report__printf(
				report,
				"Each address comes from the load before, so its misses%s cannot "
				"overlap. An access takes about %.0f ns.",
				mt_hot_site__extent(site, report), site->wait->latency_ns),
			.fix = fix_for_nodes(site, report) ?:
							     mt_report__printf(
								     report,
								     "Store %s%s contiguously, in the order of the walk; "
											   "or use a "
											   "flatter structure, or interleave several walks.",
						     record ? "each " : "the nodes", record ?: ""),
		});
	site->explained = true;
}

const struct mt_rule mt_rule_dependent_loads = { "code", .judge = judge_chase };

static bool is_from_memory(const struct mt_row *row, const void *unused)
{
	__u64 level = mt_row__number(row, MT_DIM_LEVEL);

	return level == MT_LEVEL_DRAM || level == MT_LEVEL_L3_MISS;
}

static const char *fix_for(const struct mt_hot_site *site, struct mt_report *report)
{
	const char *record = mt_hot_site__record(site);

	if (record && g_str_has_prefix(record, "struct "))
		return mt_report__printf(report,
					 "Keep each %s by value in one array, in the order of use, "
					 "and make it smaller; or prefetch each some steps ahead.",
					 record);
	return fix_for_nodes(site, report) ?:
		       "Make the set smaller, sort or batch the accesses by address, or prefetch "
		       "each some steps ahead.";
}

static void judge_levels(struct mt_diagnosis *diagnosis, const struct mt_hot_site *site)
{
	struct mt_report *report = diagnosis->report;
	g_autoptr(GPtrArray) misses = mt_rows__where(site->rows, is_from_memory, NULL);
	double cycles = mt_diagnosis__cost(diagnosis, misses), share = mt_share(cycles, site->cost);

	if (diagnosis->owners->by_wait && share > 0 &&
	    cycles >= LEAST_WAIT_RATE * report->profile->duration_s)
		mt_hot_site__blame(site, diagnosis, share,
				   (struct mt_cause){
					   .cause = "random-access",
					   .evidence = mt_report__printf(
						   report,
						   "%.0f%% of the wait of its loads%s is for DRAM, "
						   "so no prefetcher foresees them. These samples "
						   "cannot tell whether each depends on the one "
						   "before; --source timer can.",
						   100 * share, mt_hot_site__extent(site, report)),
					   .fix = fix_for(site, report),
				   });
}

static void judge_random(struct mt_diagnosis *diagnosis, struct mt_hot_site *site)
{
	struct mt_report *report = diagnosis->report;

	if (is_small(site))
		return;
	if (!diagnosis->owners->by_time)
		judge_levels(diagnosis, site);
	else if (site->wait->pattern == MT_PATTERN_RANDOM && !site->shape.stride &&
		 mt_hot_site__is_sure(site, site->wait->dram_share))
		mt_hot_site__blame(
			site, diagnosis, site->wait->wait_share,
			(struct mt_cause){
				.cause = "random-access",
				.evidence = mt_report__printf(
					report,
					"Its accesses are scattered%s: %.0f%% of them miss every "
					"cache, and one takes about %.0f ns.",
					mt_hot_site__extent(site, report),
					100 * site->wait->dram_share, site->wait->latency_ns),
				.fix = fix_for(site, report),
			});
}

const struct mt_rule mt_rule_random_access = { "code", .judge = judge_random };
