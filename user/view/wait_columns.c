// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "view/wait_columns.h"

#define CALLER_DIMS (MT_DIM(OWNER) | MT_DIM(PROGRAM) | MT_DIM(CALLER))
/* People see this many callers, if each one's kernel time is this share of all the CPU time. */
#define SHOWN_CALLERS 5
#define SHOWN_SHARE   0.02

static const struct {
	const char *field, *heading, *words;
} works[MT_NR_KERNEL_WORKS] = {
	[MT_WORK_COPY] = { "kernel_copy_share", "copies", "copying data" },
	[MT_WORK_FAULT] = { "kernel_fault_share", "faults", "page faults" },
	[MT_WORK_CLEAR] = { "kernel_clear_share", "clearing", "clearing pages" },
	[MT_WORK_RECLAIM] = { "kernel_reclaim_share", "reclaim", "reclaiming memory" },
	[MT_WORK_MAPPING] = { "kernel_mapping_share", "mapping", "mapping and unmapping" },
	[MT_WORK_OTHER] = { "kernel_other_share", "other", "other work" },
};

void mt_wait_tallies__need(const struct mt_wait_tallies *tallies, GArray *specs)
{
	g_array_append_vals(specs, &tallies->ticks, 1);
	g_array_append_vals(specs, &tallies->probes, 1);
}

static bool has_stride(const struct mt_wait *wait)
{
	return wait->pattern >= MT_PATTERN_STREAM && !isnan(wait->stride_bytes);
}

static const char *latency_words(struct mt_report *report, const struct mt_wait *wait)
{
	return isnan(wait->latency_ns) ? NULL :
					 mt_report__printf(report, "%.0f ns", wait->latency_ns);
}

static const char *pattern_words(struct mt_report *report, const struct mt_wait *wait)
{
	if (wait->pattern == MT_PATTERN_STRIDE && has_stride(wait))
		return mt_report__printf(report, "stride %.0f B", wait->stride_bytes);
	return mt_pattern_names[wait->pattern];
}

static const char *traffic_words(struct mt_report *report, const struct mt_wait *wait)
{
	int power = wait->bytes_per_s >= 1e9 ? 3 : wait->bytes_per_s >= 1e6 ? 2 : 1;

	if (isnan(wait->bytes_per_s))
		return NULL;
	return mt_report__printf(report, "%s%.*f %cB/s", wait->bytes_are_at_least ? "≥" : "",
				 power == 3, wait->bytes_per_s / pow(1000, power), " kMG"[power]);
}

void mt_put_wait(struct mt_table *table, bool for_people, const struct mt_wait *wait)
{
	struct mt_report *report = table->report;
	bool is_missing = wait->cpu_ns && isnan(wait->wait_share);

	mt_put_share(table, "wait_share", NULL, wait->wait_share);
	mt_put_share(table, "dram_share", NULL, wait->dram_share);
	mt_put_share(table, "translation_share", NULL, wait->translation_share);
	mt_put_share(table, "first_touch_share", NULL, wait->first_touch_share);
	mt_put_share(table, "unmeasured_share", NULL, wait->unmeasured_share);
	mt_put_real(table, "latency_ns", NULL, wait->latency_ns);
	mt_put_real(table, "translation_ns", NULL, wait->translation_ns);
	mt_put_text(table, "pattern", NULL, mt_pattern_names[wait->pattern]);
	mt_put_bytes(table, "stride_bytes", NULL,
		     has_stride(wait) ? (__u64)wait->stride_bytes : MT_UNKNOWN);
	mt_put_real(table, "bytes_per_s", NULL, round(wait->bytes_per_s));
	mt_put_flag(table, "bytes_per_s_is_lower_bound", NULL,
		    isnan(wait->bytes_per_s) ? MT_UNKNOWN : wait->bytes_are_at_least);
	mt_put_count(table, "probes", NULL, wait->cpu_ns ? wait->probes : MT_UNKNOWN);
	if (!for_people)
		return;
	mt_put_share(table, NULL, "waits", wait->wait_share);
	mt_put_text_as(table, NULL, "latency", MT_TYPE_REAL, latency_words(report, wait));
	mt_put_text(table, NULL, "pattern",
		    is_missing ? "not measured" : pattern_words(report, wait));
	mt_put_text_as(table, NULL, "traffic", MT_TYPE_REAL, traffic_words(report, wait));
}

void mt_put_kernel_work(struct mt_table *table, bool for_people, const struct mt_wait *wait)
{
	for (int work = 0; work < MT_NR_KERNEL_WORKS; work++)
		mt_put_share(table, works[work].field, for_people ? works[work].heading : NULL,
			     wait->work_shares[work]);
}

const char *mt_wait__brief(struct mt_report *report, const struct mt_wait *wait)
{
	const char *cost =
		isnan(wait->speed) ? latency_words(report, wait) : traffic_words(report, wait);

	if (!wait->pattern)
		return NULL;
	return mt_report__printf(report, "%s%s%s", cost ?: "", cost ? ", " : "",
				 pattern_words(report, wait));
}

const char *mt_kernel_work__words(enum mt_kernel_work work)
{
	return works[work].words;
}

static double kernel_ns(const struct mt_row *row, const void *waits)
{
	const struct mt_wait *wait = mt_waits__find(waits, row);

	return wait->cpu_ns * wait->kernel_share;
}

static void put_caller(struct mt_table *table, const struct mt_row *row, struct mt_wait wait)
{
	mt_table__add_row(table);
	mt_put_seconds(table, "kernel_time_s", "kernel time",
		       wait.cpu_ns * wait.kernel_share / MT_NS_PER_S);
	mt_put_label(table, NULL, row, MT_DIM_OWNER);
	mt_put_label(table, "program", row, MT_DIM_PROGRAM);
	mt_put_label(table, "caller", row, MT_DIM_CALLER);
	for (int work = 0; work < MT_NR_KERNEL_WORKS; work++)
		wait.work_shares[work] /= wait.kernel_share;
	mt_put_kernel_work(table, true, &wait);
}

void mt_report__add_kernel_callers(struct mt_report *report, unsigned int top)
{
	g_autoptr(MtWaits) waits = mt_waits__new(report->profile, &mt_code_waits, CALLER_DIMS);
	g_autoptr(MtTally) callers = NULL;
	struct mt_table *all, *shown = NULL;
	double cpu_ns = 0;

	if (!waits)
		return;
	callers = mt_tally__group(mt_waits__groups(waits), CALLER_DIMS);
	mt_tally__sort(callers, kernel_ns, waits);
	all = mt_report__table(report, "kernel_callers", NULL);
	mt_for_each_row(row, callers)
		cpu_ns += (double)row->cell.events;
	mt_for_each_row(row, callers) {
		if (!kernel_ns(row, waits) || (top && mt_table__rows(all) == top))
			break;
		put_caller(all, row, *mt_waits__find(waits, row));
		if (mt_table__rows(all) > SHOWN_CALLERS ||
		    kernel_ns(row, waits) < SHOWN_SHARE * cpu_ns)
			continue;
		shown = shown ?:
				mt_report__table(
					report, NULL,
					"The kernel's time, by the function that led to it");
		put_caller(shown, row, *mt_waits__find(waits, row));
	}
}
