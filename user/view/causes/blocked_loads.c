// SPDX-License-Identifier: GPL-2.0
/* split-access and set-conflict, from a PMU that tells why a load waited for an earlier store. */
#include "view/causes/sites.h"

static const struct {
	enum mt_blocked blocked;
	const char *cause, *why, *fix;
} blocks[] = {
	{ MT_BLOCKED_DATA, "split-access",
	  "on data: it lies across the edge of a recent store, which cannot be forwarded to it",
	  "Align the data, and load it with the width and the offset that it was stored with." },
	{ MT_BLOCKED_ADDRESS, "set-conflict",
	  "on the address of an earlier store, as it is when the two lie a multiple of 4 KiB apart",
	  "Pad the arrays or their rows by a few lines, so that what is read and what is written "
	  "differ in the low 12 bits of the address." },
};

/* A load that also missed L1 would have waited anyway. */
static void judge(struct mt_diagnosis *diagnosis, struct mt_hot_site *site)
{
	g_autoptr(GPtrArray) hits = mt_rows__with(site->rows, MT_DIM_LEVEL, MT_LEVEL_L1);

	for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++) {
		g_autoptr(GPtrArray) rows = mt_rows__with(hits, MT_DIM_BLOCKED, blocks[i].blocked);
		double share = mt_share(mt_diagnosis__cost(diagnosis, rows), site->cost);

		if (share > 0)
			mt_hot_site__blame(
				site, diagnosis, share,
				(struct mt_cause){
					.cause = blocks[i].cause,
					.evidence = mt_report__printf(
						diagnosis->report,
						"For %.0f%% of its wait, this load is blocked %s.",
						100 * share, blocks[i].why),
					.fix = blocks[i].fix,
				});
	}
}

const struct mt_rule mt_rule_blocked_loads = { "code", .judge = judge };
