// SPDX-License-Identifier: GPL-2.0
/* The summary's table of where CPU time went, by what the probes measured. */
#include <math.h>
#include "view/summary.h"
#include "view/wait_columns.h"

/* Rows for less than this are left out, unless they are the point of the table. */
#define VISIBLE 0.0005

void mt_summary__time_row(struct mt_table *table, const char *what, double ns, double all)
{
	mt_table__add_row(table);
	mt_put_text(table, NULL, "spent at", what);
	mt_put_seconds(table, NULL, "time", ns / MT_NS_PER_S);
	mt_put_share(table, NULL, "share", ns / all > 1 ? 1 : ns / all);
	mt_put_bar(table, ns / all > 1 ? 1 : ns / all);
}

void mt_summary__wait_rows(struct mt_table *table, const struct mt_wait *wait, double memory_ns)
{
	double all = wait->cpu_ns;

	if (isnan(wait->wait_share)) {
		mt_summary__time_row(table, "  whose wait was not measured", memory_ns, all);
		return;
	}
	mt_summary__time_row(table, "  waiting for DRAM", wait->dram_share * all, all);
	if (wait->wait_share - wait->dram_share >= VISIBLE)
		mt_summary__time_row(table, "  waiting for page walks alone",
				     (wait->wait_share - wait->dram_share) * all, all);
	if (wait->first_touch_share >= VISIBLE)
		mt_summary__time_row(table, "  first touches of data that is then reused",
				     wait->first_touch_share * all, all);
	mt_summary__time_row(
		table, "  served by the caches",
		(wait->probed_share - wait->wait_share - wait->first_touch_share) * all, all);
	if (memory_ns / all - wait->probed_share >= VISIBLE)
		mt_summary__time_row(table, "  not measured", memory_ns - wait->probed_share * all,
				     all);
}

void mt_summary__kernel_rows(struct mt_table *table, const struct mt_wait *wait)
{
	for (enum mt_kernel_work work = 0; work < MT_WORK_OTHER; work++)
		if (wait->work_shares[work] >= VISIBLE)
			mt_summary__time_row(table,
					     mt_report__printf(table->report, "  %s",
							       mt_kernel_work__words(work)),
					     wait->work_shares[work] * wait->cpu_ns, wait->cpu_ns);
}
