// SPDX-License-Identifier: GPL-2.0
/* translation: time goes to page walks, on small pages. */
#include "profile/region.h"
#include "view/causes/causes.h"

#define LEAST_MISS_SHARE   0.1
#define LARGEST_SMALL_PAGE (64 << 10)

static const struct mt_tally_spec misses_tally = {
	.name = "cause-misses",
	.dims = MT_DIM(OWNER) | MT_DIM(PROGRAM) | MT_DIM(REGION) | MT_DIM(PAGE_SIZE) | MT_DIM(OP) |
		MT_DIM(LEVEL) | MT_DIM(TLB),
	.max_rows = 8192,
	.needs = MT_HAS_TLB,
};

static bool misses_on_small_page(const struct mt_row *row, const void *unused)
{
	return mt_row__number(row, MT_DIM_TLB) == MT_TLB_MISS &&
	       mt_row__number(row, MT_DIM_PAGE_SIZE) <= LARGEST_SMALL_PAGE;
}

static void check(struct mt_diagnosis *diagnosis, const struct mt_tally **tallies)
{
	struct mt_report *report = diagnosis->report;
	g_autoptr(MtRanking) regions =
		mt_ranking__new(report->profile, tallies[0]->rows,
				MT_DIM(OWNER) | MT_DIM(PROGRAM) | MT_DIM(REGION), 0);

	mt_for_each_group(region, regions, NULL) {
		g_autoptr(GPtrArray) misses =
			mt_rows__where(region.rows, misses_on_small_page, NULL);
		double share = mt_share(mt_ranking__events(regions, misses),
					region.sums.ops[regions->lead_op].tlb_events);

		if (share >= LEAST_MISS_SHARE)
			mt_diagnosis__add(
				diagnosis,
				(struct mt_cause){
					.cause = "translation",
					.cost = mt_diagnosis__cost(diagnosis, misses),
					.data = mt_region__short_name(
						mt_row__text(region.key, MT_DIM_REGION)),
					.evidence = mt_report__printf(
						report,
						"%.0f%% of the %s there miss the TLB, in pages of "
						"%s.",
						100 * share, mt_measures__counted(report, regions),
						mt_report__bytes(
							report,
							mt_rows__commonest(misses, MT_DIM_PAGE_SIZE)
								.number)),
					.fix = "Try huge pages there.",
				},
				misses);
	}
}

const struct mt_rule mt_rule_translation = { "data", MT_TALLIES(&misses_tally), check };
