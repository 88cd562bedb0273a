// SPDX-License-Identifier: GPL-2.0
/* fault-storm: the same memory is faulted in again and again. */
#include <string.h>
#include "profile/gauge.h"
#include "view/causes/sites.h"

#define PROGRAM		      (MT_DIM(OWNER) | MT_DIM(PROGRAM))
#define LEAST_REFAULTED_BYTES (32 << 20)
/* Of the time in faults. Without it they are not for memory that was given back. */
#define LEAST_RELEASE_SHARE 0.02

static bool is_fault(const struct mt_row *row, const void *unused)
{
	__u64 work = mt_row__number(row, MT_DIM_KERNEL_WORK);

	return work == MT_WORK_FAULT || work == MT_WORK_CLEAR;
}

static double gauged(const struct mt_profile *profile, const struct mt_gauge *gauge,
		     const struct mt_row *program)
{
	const struct mt_tally *tally = mt_profile__get(profile, &gauge->spec);
	g_autoptr(MtTally) programs = tally ? mt_tally__group(tally, PROGRAM) : NULL;
	const struct mt_row *row = programs ? mt_tally__find(programs, program) : NULL;

	return row ? mt_gauge__value(gauge, &row->cell) : 0;
}

/* @rows are all of the program's. Those of the function in user code tell which memory it is. */
static const char *mapping_of(const GPtrArray *rows, const GPtrArray *faults)
{
	g_autoptr(GPtrArray) own = mt_rows__with(rows, MT_DIM_CALLER,
						 mt_rows__commonest(faults, MT_DIM_CALLER).number);

	return mt_rows__text(own, MT_DIM_MAPPING);
}

static const char *fix_for(struct mt_report *report, const char *mapping, const GPtrArray *releases,
			   bool by_reclaim)
{
	const char *releaser = mt_rows__text(releases, MT_DIM_CALLER);

	if (by_reclaim)
		return "The kernel keeps reclaiming memory that is in use: raise the memory limit, "
		       "or use less.";
	if (!g_strcmp0(mapping, "[heap]"))
		return "Each free() gives the top of the heap back. Keep it with "
		       "GLIBC_TUNABLES=glibc.malloc.trim_threshold=268435456:glibc.malloc.mmap_"
		       "threshold=33554432, or with mallopt(M_TRIM_THRESHOLD); or reuse the "
		       "buffers.";
	if (releaser && g_str_has_prefix(releaser, "runtime."))
		return "Let Go keep its heap, with a higher GOGC or GOMEMLIMIT, or reuse the "
		       "buffers through a sync.Pool.";
	return mt_report__printf(report,
				 "Keep the memory and reuse it, where %s now gives it back each "
				 "time. If it comes from malloc, raise glibc's mmap_threshold and "
				 "trim_threshold, or jemalloc's dirty_decay_ms.",
				 releaser ?: "the program");
}

static void judge_program(struct mt_diagnosis *diagnosis, const struct mt_group *program)
{
	struct mt_report *report = diagnosis->report;
	g_autoptr(GPtrArray) faults = mt_rows__where(program->rows, is_fault, NULL);
	g_autoptr(GPtrArray) releases =
		mt_rows__with(program->rows, MT_DIM_KERNEL_WORK, MT_WORK_MAPPING);
	g_autoptr(GPtrArray) reclaims =
		mt_rows__with(program->rows, MT_DIM_KERNEL_WORK, MT_WORK_RECLAIM);
	double fault_ns = mt_rows__sum(faults).events, release_ns = mt_rows__sum(releases).events,
	       reclaim_ns = mt_rows__sum(reclaims).events;
	double all, again;

	if (!fault_ns || release_ns + reclaim_ns < LEAST_RELEASE_SHARE * fault_ns)
		return;
	all = gauged(report->profile, &mt_gauge_faulted, program->key);
	again = gauged(report->profile, &mt_gauge_refaulted, program->key);
	if (again >= MAX(LEAST_REFAULTED_BYTES, all / 2))
		mt_diagnosis__add(
			diagnosis,
			(struct mt_cause){
				.cause = "fault-storm",
				.cost = (fault_ns + release_ns + reclaim_ns) * MIN(again / all, 1),
				.sym = mt_rows__text(faults, MT_DIM_CALLER),
				.data = mapping_of(program->rows, faults),
				.evidence = mt_report__printf(
					report,
					"It faulted in at least %s without growing: the kernel "
					"spent %.1f s on faults and fresh pages, and %.1f s on "
					"taking the pages back.",
					mt_report__bytes(report, again), fault_ns / MT_NS_PER_S,
					(release_ns + reclaim_ns) / MT_NS_PER_S),
				.fix = fix_for(report, mapping_of(program->rows, faults), releases,
					       reclaim_ns > release_ns),
			},
			faults);
}

static void check(struct mt_diagnosis *diagnosis, const struct mt_tally **tallies)
{
	g_autoptr(MtRanking) programs =
		mt_ranking__new(diagnosis->report->profile, tallies[0]->rows, PROGRAM, 0);

	mt_for_each_group(program, programs, NULL)
		judge_program(diagnosis, &program);
}

const struct mt_rule mt_rule_fault_storm = {
	"code", MT_TALLIES(&mt_hot_sites_tally, &mt_gauge_faulted.spec, &mt_gauge_refaulted.spec),
	check
};
