// SPDX-License-Identifier: GPL-2.0
/* What a report says beside its causes: how much could not be judged, or that all is well. */
#include <math.h>
#include "view/causes/causes.h"
#include "view/cpu_time.h"
#include "view/wait_columns.h"

/* Fewer give a share no better than ten points either way. */
#define LEAST_SAMPLES	100
#define NOTABLE_SHARE	0.05
#define MUCH_WAITING	0.15
#define MUCH_UNMEASURED 0.2

static void add_gap(GString *gaps, double share, const char *what)
{
	if (share >= NOTABLE_SHARE)
		g_string_append_printf(gaps, "%s%.0f%% %s", gaps->len ? ", " : "", 100 * share,
				       what);
}

/* Where the time went that no rule could judge, or NULL if that is little. */
static const char *gaps_in(struct mt_report *report, const struct mt_wait *wait,
			   const GPtrArray *summary)
{
	const struct mt_tally *ticks = mt_profile__get(report->profile, &mt_code_waits.ticks);
	g_autoptr(GString) gaps = g_string_new(NULL), works = g_string_new(NULL);
	double kernel = wait->kernel_share, storms = 0, division, undecoded, unprobed, atomics;
	g_autoptr(GPtrArray) locked = mt_rows__with(summary, MT_DIM_LOCK, MT_LOCK_LOCKED);
	struct mt_cpu_time time = {};

	mt_for_each_row(row, ticks)
		mt_cpu_time__add(&time, row);
	/* A fence waits for earlier stores, to lines that no watch knows of. */
	atomics = mt_rows__sum(locked).events / time.all;
	mt_for_each(struct mt_cause, cause, report->causes) {
		storms += g_str_equal(cause->cause, "fault-storm") ? cause->cost / time.all : 0;
		atomics = g_str_has_suffix(cause->cause, "-sharing") ? 0 : atomics;
	}
	division = time.activities[MT_ACTIVITY_DIVISION] / time.all;
	undecoded = (time.activities[MT_ACTIVITY_UNDECODED] + time.activities[MT_ACTIVITY_GUEST]) /
		    time.all;
	unprobed = time.memory / time.all - wait->probed_share;
	if (kernel - storms + division + undecoded + unprobed + atomics < MUCH_UNMEASURED)
		return NULL;
	for (int work = 0; work < MT_NR_KERNEL_WORKS; work++)
		if (work != MT_WORK_OTHER)
			add_gap(works, wait->work_shares[work], mt_kernel_work__words(work));
	add_gap(gaps, kernel,
		works->len ? mt_report__printf(report, "in the kernel (%s)", works->str) :
			     "in the kernel");
	add_gap(gaps, unprobed, "at accesses whose wait was not measured");
	add_gap(gaps, undecoded, "in virtual machines or code that could not be decoded");
	add_gap(gaps, atomics, "at atomic instructions and fences, where no contention was seen");
	add_gap(gaps, division, "at division by an operand in memory");
	return mt_report__printf(report, " Of the CPU time, this could not be judged: %s.",
				 gaps->str);
}

static const char *judge_time(struct mt_report *report, const GPtrArray *summary)
{
	g_autoptr(MtWaits) waits = mt_waits__new(report->profile, &mt_code_waits, 0);
	const struct mt_wait *wait = mt_waits__find(waits, NULL);
	const char *gaps = wait->cpu_ns ? gaps_in(report, wait, summary) :
					  " This profile has no measured waits.";

	if (report->causes->len)
		return gaps ? mt_report__printf(report, "There may be more causes.%s", gaps) : NULL;
	if (wait->wait_share >= MUCH_WAITING)
		return mt_report__printf(report,
					 "About %.0f%% of the CPU time waits for memory, but no "
					 "one cause in one function takes 5%%.%s",
					 100 * wait->wait_share, gaps ?: "");
	if (gaps)
		return mt_report__printf(report, "No cause was found, but that is no all-clear.%s",
					 gaps);
	return mt_report__printf(
		report, "No cause was found: about %.0f%% of the CPU time waits for %s.",
		100 * fmax(wait->wait_share, 0),
		report->profile->info.ops ? mt_measures__accesses(report->profile) : "memory");
}

/* IBS has a latency only for L1 misses, so many loads can come with too few of those. */
static const char *judge_levels(const struct mt_diagnosis *diagnosis, const GPtrArray *rows)
{
	struct mt_report *report = diagnosis->report;
	g_autoptr(MtRanking) all = mt_ranking__new(report->profile, rows, 0, 0);
	double cached = 0, contended = 0, in_flight = 0, beyond = 0, whole = 0;

	all->by_wait = all->whole.ops[all->lead_op].latency_samples >= LEAST_SAMPLES;
	mt_for_each(struct mt_row, row, rows) {
		__u64 level = mt_row__number(row, MT_DIM_LEVEL);
		double cost = mt_ranking__row_cost(all, row);

		whole += cost;
		if (mt_row__number(row, MT_DIM_SNOOP) == MT_SNOOP_HITM)
			contended += cost;
		else if (level == MT_LEVEL_LFB || level == MT_LEVEL_L2_MHB)
			in_flight += cost;
		else if (level <= MT_LEVEL_NODE_CACHE)
			cached += cost;
		else if (level <= MT_LEVEL_REMOTE_CXL || level == MT_LEVEL_L3_MISS)
			beyond += cost;
	}
	if (!(cached + contended + in_flight + beyond))
		return NULL;
	return mt_report__printf(
		report, "%sOf the %s, %.0f%% go to the caches%s%s, and %.0f%% to main memory%s.",
		diagnosis->request->is_hurried ?
			"This recording is large, so causes were left to memtrace code. " :
		diagnosis->sites->len ? "No cause was found. " :
					"These samples cannot tell causes apart. ",
		mt_measures__cost(report, all), 100 * cached / whole,
		contended ? mt_report__printf(
				    report, ", %.0f%% to lines that another core has just written",
				    100 * contended / whole) :
			    "",
		in_flight ?
			mt_report__printf(
				report, ", %.0f%% wait behind an earlier miss that may go anywhere",
				100 * in_flight / whole) :
			"",
		100 * beyond / whole,
		cached + contended + in_flight + beyond < (1 - NOTABLE_SHARE) * whole ?
			"; the rest is not known" :
			"");
}

const char *mt_diagnosis__verdict(const struct mt_diagnosis *diagnosis, const GPtrArray *summary)
{
	struct mt_report *report = diagnosis->report;
	const struct mt_ranking *owners = diagnosis->owners;
	__u64 samples = owners->by_time ? mt_rows__sum(summary).samples :
					  owners->whole.ops[owners->lead_op].samples;

	if (samples < LEAST_SAMPLES && !report->causes->len)
		return samples ? "With so few samples there is too little to judge. Sample for "
				 "longer, or while there is work to see." :
				 NULL;
	if (owners->by_time)
		return judge_time(report, summary);
	return report->causes->len ? NULL : judge_levels(diagnosis, summary);
}
