// SPDX-License-Identifier: GPL-2.0
/* The summary of CPU time: that at loads and stores, by the size of the set that they range over.
 */
#include <math.h>
#include "view/cpu_time.h"
#include "view/summary.h"

#define FUNCTION_DIMS (MT_DIM(OWNER) | MT_DIM(DSO) | MT_DIM(SYM))
/* The share of its CPU time at which an owner is worth a verdict. */
#define NOTABLE 0.1

static const struct mt_tally_spec time_tally = {
	.name = "cpu-time",
	.dims = MT_DIMS_CGROUP | MT_DIMS_CPU_TIME,
	.kept = MT_DIMS_CPU_TIME,
	.max_rows = 16384,
	.needs = MT_HAS_ACTIVITY,
};

/* Only samples at memory have an instruction. */
static const struct mt_tally_spec functions_tally = {
	.name = "memory-functions",
	.dims = FUNCTION_DIMS,
	.kept = MT_DIM(OWNER),
	.required = MT_DIM(INSN),
	.max_rows = 8192,
	.needs = MT_HAS_ACTIVITY,
};

static const struct mt_tally_spec sizes_tally = {
	MT_FUNCTION_SETS,
	.needs = MT_HAS_ACTIVITY,
};

struct summary {
	struct mt_report *report;
	struct mt_caches caches;
	struct mt_sizes *sizes;
};

void mt_summary__time_needs(struct mt_needs *needs)
{
	g_array_append_val(needs->tallies, time_tally);
	g_array_append_val(needs->tallies, functions_tally);
	g_array_append_val(needs->tallies, sizes_tally);
	g_array_append_val(needs->tallies, mt_set_layers);
}

static struct mt_cpu_time time_of(const struct summary *summary, const GPtrArray *rows)
{
	struct mt_cpu_time time = {};

	mt_cpu_time__add_rows(&time, rows, &summary->caches);
	return time;
}

/* Time beyond the caches counts in full; the rest mainly orders those that have none. */
static double waiting(const GPtrArray *rows, const void *summary)
{
	struct mt_cpu_time time = time_of(summary, rows);

	return time.fits[MT_FITS_NO_CACHE] + time.fits[MT_FITS_L3] / 8 +
	       (time.fits[MT_FITS_L2] + mt_cpu_time__in(&time, MT_FIT_UNKNOWN)) / 64 +
	       time.memory / 512 + time.all / 4096;
}

static bool waits_for_memory(const struct mt_cpu_time *time)
{
	return mt_cpu_time__is_much(time, time->fits[MT_FITS_NO_CACHE], NOTABLE);
}

static bool has_function(const struct mt_row *row, const void *unused)
{
	return mt_label__known(mt_row__label(row, MT_DIM_SYM));
}

/* Puts the one with most time beyond the caches, where that is what stands out; else at memory. */
static const char *put_top_function(const struct summary *summary, struct mt_table *table,
				    const GPtrArray *rows, bool waits)
{
	g_autoptr(GPtrArray) named = mt_rows__where(rows, has_function, NULL);
	g_autoptr(MtRanking) functions =
		mt_ranking__new(summary->report->profile, named, FUNCTION_DIMS, 0);
	const struct mt_row *top = NULL;
	double most = 0;

	mt_for_each(struct mt_row, row, named) {
		double ns = waits ? time_of(summary, mt_ranking__members(functions, row))
					    .fits[MT_FITS_NO_CACHE] :
				    (double)row->cell.events;

		if (row->dims == FUNCTION_DIMS && ns > most) {
			most = ns;
			top = row;
		}
	}
	mt_put_text(table, "top_function", "top function",
		    top ? mt_row__text(top, MT_DIM_SYM) : NULL);
	mt_put_size(table, NULL,
		    top ? mt_sizes__find(summary->sizes, top, top->cell.samples) :
			  (struct mt_size){});
	return top ? mt_row__text(top, MT_DIM_SYM) : NULL;
}

static void add_time_row(struct mt_table *table, const char *what, double ns, double all)
{
	mt_table__add_row(table);
	mt_put_text(table, NULL, "spent at", what);
	mt_put_seconds(table, NULL, "time", ns / MT_NS_PER_S);
	mt_put_share(table, NULL, "share", MIN(ns / all, 1));
	mt_put_bar(table, MIN(ns / all, 1));
}

static const char *fit_words(const struct summary *summary, enum mt_fit fit)
{
	struct mt_report *report = summary->report;

	if (fit == MT_FIT_UNKNOWN)
		return "  too few addresses to size the set";
	if (fit == MT_FITS_NO_CACHE)
		return "  over larger sets: likely waiting for memory";
	return mt_report__printf(report, "  over sets that fit %s",
				 mt_caches__name(report, &summary->caches, fit));
}

static void show_time(const struct summary *summary, const struct mt_cpu_time *time)
{
	static const struct {
		const char *words;
		enum mt_activity activity;
		bool always;
	} others[] = {
		{ "other instructions", MT_ACTIVITY_COMPUTE, true },
		{ "division by an operand in memory", MT_ACTIVITY_DIVISION },
		{ "kernel", MT_ACTIVITY_KERNEL, true },
		{ "virtual machines", MT_ACTIVITY_GUEST },
		{ "code that could not be decoded", MT_ACTIVITY_UNDECODED, true },
	};
	struct mt_table *table =
		mt_report__table(summary->report, NULL, "Where CPU time went, idle left out");

	if (!time->all)
		return;
	add_time_row(table, mt_measures__accesses(summary->report->profile), time->memory,
		     time->all);
	for (enum mt_fit fit = 0; time->memory && fit < MT_NR_FITS; fit++)
		if (mt_caches__have(&summary->caches, fit))
			add_time_row(table, fit_words(summary, fit), mt_cpu_time__in(time, fit),
				     time->all);
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		if (others[i].always || time->activities[others[i].activity])
			add_time_row(table, others[i].words, time->activities[others[i].activity],
				     time->all);
	add_time_row(table, "all", time->all, time->all);
}

/* @owner is NULL for the whole machine. */
static void put_times(const struct summary *summary, struct mt_table *table, const char *owner,
		      const GPtrArray *rows)
{
	struct mt_report *report = summary->report;
	struct mt_cpu_time time = time_of(summary, rows);
	const char *function;

	mt_put_seconds(table, "cpu_time_s", "CPU time", time.all / MT_NS_PER_S);
	mt_put_count(table, "samples", NULL, time.samples);
	mt_put_share(table, "memory_share", "memory", mt_cpu_time__share(&time, time.memory));
	mt_put_fits(table, true, &time, &summary->caches);
	mt_put_share(table, "kernel_share", "kernel",
		     mt_share(time.activities[MT_ACTIVITY_KERNEL], time.all));
	mt_put_share(table, "division_share", NULL,
		     mt_cpu_time__share(&time, time.activities[MT_ACTIVITY_DIVISION]));
	if (!g_strcmp0(owner, "(other)"))
		return;
	function = put_top_function(summary, table, rows, waits_for_memory(&time));
	if (owner && waits_for_memory(&time))
		mt_report__finding(report,
				   "%s likely waits for memory: %.0f%% of its CPU time is at %s "
				   "over more than %s holds, most in %s.",
				   owner, 100 * time.fits[MT_FITS_NO_CACHE] / time.all,
				   mt_measures__accesses(report->profile),
				   mt_caches__name(report, &summary->caches, summary->caches.last),
				   function ?: "unnamed code");
}

static void add_verdict(struct mt_report *report, const struct mt_cpu_time *time)
{
	double decoded = mt_cpu_time__decoded(time);
	double cached = time->fits[MT_FITS_L1] + time->fits[MT_FITS_L2] + time->fits[MT_FITS_L3];
	const char *accesses = mt_measures__accesses(report->profile);

	if (time->samples < 100)
		mt_report__finding(report, "With so few samples there is too little to judge. "
					   "Sample for longer, or while there is work to see.");
	else if (decoded < time->all / 2)
		mt_report__finding(
			report,
			"%.0f%% of the CPU time was in the kernel or in other code whose accesses "
			"the timer cannot see. The rest was not seen to wait much for memory.",
			100 - 100 * decoded / time->all);
	else if (time->activities[MT_ACTIVITY_DIVISION] > MAX(time->memory, NOTABLE * time->all))
		mt_report__finding(
			report,
			"%.0f%% of the CPU time is at division by an operand in memory. Division "
			"is slow in itself, so the timer cannot tell whether it also waits for the "
			"operand.",
			100 * time->activities[MT_ACTIVITY_DIVISION] / time->all);
	else if (time->memory < NOTABLE * time->all)
		mt_report__finding(report, "Little CPU time is at %s, so they are not the limit.",
				   accesses);
	else if (mt_cpu_time__in(time, MT_FIT_UNKNOWN) > time->memory / 2)
		mt_report__finding(
			report,
			"Most of the time at memory could not be sized, so whether it waits is "
			"unknown. A longer run or a higher -F gives more addresses.");
	else
		mt_report__finding(report,
				   "Nothing was seen to wait much for memory: %.0f%% of the time "
				   "at %s is over sets that fit the caches.",
				   100 * cached / time->memory, accesses);
}

void mt_summary__time(struct mt_report *report, const struct mt_request *request)
{
	static const struct mt_tally_spec *const specs[] = { &time_tally, &functions_tally,
							     &mt_set_layers };
	const struct mt_profile *profile = report->profile;
	g_autoptr(MtSizes) sizes = mt_sizes__new(profile, &mt_function_sets, FUNCTION_DIMS);
	struct summary summary = { report, mt_caches__of(profile), sizes };
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	g_autoptr(MtRanking) owners = NULL;
	struct mt_table *table;
	struct mt_cpu_time time;

	for (size_t i = 0; i < G_N_ELEMENTS(specs); i++)
		if (mt_profile__get(profile, specs[i]))
			g_ptr_array_extend(rows, mt_profile__get(profile, specs[i])->rows, NULL,
					   NULL);
	time = time_of(&summary, rows);
	show_time(&summary, &time);
	table = mt_report__table(report, "total", NULL);
	if (time.all) {
		mt_table__add_row(table);
		put_times(&summary, table, NULL, rows);
	}
	table = mt_report__table(
		report, "containers",
		mt_report__printf(
			report,
			"%s, most likely to wait for memory first; shares of each one's CPU time",
			mt_summary__owners(profile)));
	owners = mt_ranking__new_by(profile, rows, MT_DIM(OWNER), request->top, waiting, &summary);
	mt_for_each_group(owner, owners, table) {
		mt_put_owner(table, mt_row__text(owner.key, MT_DIM_OWNER));
		put_times(&summary, table,
			  mt_row__text(owner.key, MT_DIM_OWNER) ?: "An unnamed cgroup", owner.rows);
	}
	if (!report->findings->len && !report->causes->len)
		add_verdict(report, &time);
	mt_cpu_time__note_limits(&time, report);
	json_object_set_new(report->fields, "working_set_basis", json_string("time"));
}
