// SPDX-License-Identifier: GPL-2.0
#include "view/advice.h"

#define MIN_SAMPLES  100 /* fewer give a share no better than ten points either way */
#define MAX_OWNERS   3
#define NOTABLE_PART 0.1

#define LEVEL(name) (1U << MT_LEVEL_##name)

static const struct cause {
	unsigned int levels;
	double least_share;
	const char *what, *next_step;
} causes[] = {
	{ LEVEL(REMOTE_DRAM) | LEVEL(REMOTE_CACHE) | LEVEL(REMOTE_PMEM) | LEVEL(REMOTE_CXL), 0.2,
	  "another node's memory", "memtrace numa shows what is misplaced" },
	{ LEVEL(PMEM) | LEVEL(CXL), 0.2, "a slow memory tier", "memtrace heat sizes its hot data" },
	{ LEVEL(DRAM), 0.3, "DRAM", "memtrace code and memtrace data show what misses the caches" },
};

/* IBS has a latency only for L1 misses, so many loads can come with too few of those. */
static bool goes_by_wait(const struct mt_op_sums *sums)
{
	return sums->latency_samples >= MIN_SAMPLES;
}

static double share_in_levels(const struct mt_op_sums *sums, unsigned int levels)
{
	double part = 0;

	for (int level = 0; level < MT_NR_LEVELS; level++)
		if (levels & 1U << level)
			part += goes_by_wait(sums) ? sums->level_wait[level] :
						     (double)sums->level_events[level];
	return mt_share(part, goes_by_wait(sums) ? sums->wait : (double)sums->events);
}

static void advise(struct mt_report *report, const char *owner, const struct mt_op_sums *loads)
{
	const char *basis =
		goes_by_wait(loads) ? "of its load wait is for" : "of its sampled loads go to";
	double hitm = goes_by_wait(loads) ? loads->hitm_wait / loads->wait :
					    mt_share(loads->hitm_events, loads->events);
	double tlb_misses = mt_share(loads->tlb_miss_events, loads->tlb_events);
	unsigned int said = report->findings->len;

	if (hitm >= NOTABLE_PART)
		mt_report__finding(report,
				   "%s: %.0f%% %s lines that another core has just written; "
				   "memtrace lines names them.",
				   owner, 100 * hitm, basis);
	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
		double share = share_in_levels(loads, causes[i].levels);

		if (share >= causes[i].least_share)
			mt_report__finding(report, "%s: %.0f%% %s %s; %s.", owner, 100 * share,
					   basis, causes[i].what, causes[i].next_step);
	}
	if (tlb_misses >= NOTABLE_PART)
		mt_report__finding(
			report,
			"%s: %.0f%% of its sampled loads miss the TLB; huge pages may help.", owner,
			100 * tlb_misses);
	if (said == report->findings->len) {
		double near = share_in_levels(loads, (LEVEL(NODE_CACHE) << 1) - 1);

		if (near >= 0.5)
			mt_report__finding(report, "%s: %.0f%% %s the caches, not main memory.",
					   owner, 100 * near, basis);
	}
}

static __u64 events_from(const struct mt_op_sums *sums, enum mt_level miss)
{
	__u64 events = sums->level_events[miss];

	for (int level = MT_LEVEL_L4; miss == MT_LEVEL_L3_MISS && level < MT_LEVEL_L1_MISS; level++)
		events += sums->level_events[level];
	return events;
}

/* Counters have no latency, and most accesses hit even in code that waits: so, who misses most. */
static void name_worst_misser(struct mt_report *report, const struct mt_ranking *owners)
{
	const struct mt_op_sums *all = &owners->whole.ops[owners->lead_op];
	struct mt_op_sums worst = {};
	enum mt_level miss = MT_LEVEL_L3_MISS;
	const char *name = NULL;

	while (miss > MT_LEVEL_L1_MISS && !events_from(all, miss))
		miss--;
	mt_for_each_row(owner, owners->groups) {
		struct mt_breakdown breakdown;

		mt_breakdown__of(&breakdown, mt_ranking__members(owners, owner));
		if (events_from(&breakdown.ops[owners->lead_op], miss) >
		    events_from(&worst, miss)) {
			worst = breakdown.ops[owners->lead_op];
			name = mt_row__text(owner, MT_DIM_OWNER);
		}
	}
	if (name && worst.samples >= MIN_SAMPLES)
		mt_report__finding(
			report,
			"%s causes about %.0f%% of the L%d misses, %.3g in every 1,000 of its "
			"%s; memtrace --by sym,level shows where.",
			name, 100 * mt_share(events_from(&worst, miss), events_from(all, miss)),
			miss - MT_LEVEL_L1_MISS + 1,
			MIN(1000 * mt_share(events_from(&worst, miss), worst.events), 999),
			owners->lead_op == MT_OP_LOAD ? "loads" : "accesses");
}

void mt_advice__on_owners(struct mt_report *report, const struct mt_ranking *owners)
{
	double all = mt_ranking__cost(owners, &owners->whole);
	__u64 samples = owners->whole.ops[MT_OP_LOAD].samples;

	if (owners->source == MT_SOURCE_COUNTERS) {
		name_worst_misser(report, owners);
		return;
	}
	if (samples && samples < MIN_SAMPLES)
		mt_report__finding(
			report, "%llu load samples are too few for a verdict; sample for longer.",
			samples);
	for (unsigned int i = 0; i < MIN(owners->groups->rows->len, MAX_OWNERS); i++) {
		const struct mt_row *owner = owners->groups->rows->pdata[i];
		struct mt_breakdown breakdown;

		mt_breakdown__of(&breakdown, mt_ranking__members(owners, owner));
		if (mt_label__known(mt_row__label(owner, MT_DIM_OWNER)) &&
		    breakdown.ops[MT_OP_LOAD].samples >= MIN_SAMPLES &&
		    mt_ranking__cost(owners, &breakdown) >= NOTABLE_PART * all)
			advise(report, mt_row__text(owner, MT_DIM_OWNER),
			       &breakdown.ops[MT_OP_LOAD]);
	}
}
