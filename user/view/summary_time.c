// SPDX-License-Identifier: GPL-2.0
/* The summary of CPU time: who waits for memory, and the sizes of the sets that they range over. */
#include <math.h>
#include "view/cpu_time.h"
#include "view/summary.h"
#include "view/wait_columns.h"

#define FUNCTION_DIMS (MT_DIM(OWNER) | MT_DIM(DSO) | MT_DIM(SYM))
/* The share of its CPU time at which an owner's wait stands out. */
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
	struct mt_waits *whole, *owners, *functions;
};

void mt_summary__time_needs(struct mt_needs *needs)
{
	g_array_append_val(needs->tallies, time_tally);
	g_array_append_val(needs->tallies, functions_tally);
	g_array_append_val(needs->tallies, sizes_tally);
	g_array_append_val(needs->tallies, mt_set_layers);
	mt_wait_tallies__need(&mt_code_waits, needs->tallies);
}

static struct mt_cpu_time time_of(const struct summary *summary, const GPtrArray *rows)
{
	struct mt_cpu_time time = {};

	mt_cpu_time__add_rows(&time, rows, &summary->caches);
	return time;
}

/* The measured wait. The time at memory orders those that have none, or none that is known. */
static double waiting(const GPtrArray *rows, const void *context)
{
	const struct summary *summary = context;
	const struct mt_wait *wait = mt_waits__find(summary->owners, rows->pdata[0]);
	struct mt_cpu_time time = time_of(summary, rows);

	return fmax(wait->wait_share * wait->cpu_ns, 0) + time.memory / 512 + time.all / 4096;
}

static bool has_function(const struct mt_row *row, const void *unused)
{
	return mt_label__known(mt_row__label(row, MT_DIM_SYM));
}

/* Puts the one with the longest wait, where that is what stands out; else at memory. */
static void put_top_function(const struct summary *summary, struct mt_table *table,
			     const GPtrArray *rows, bool waits)
{
	g_autoptr(GPtrArray) named = mt_rows__where(rows, has_function, NULL);
	const struct mt_row *top = NULL;
	double most = 0;

	mt_for_each(struct mt_row, row, named) {
		const struct mt_wait *wait = mt_waits__find(summary->functions, row);
		double ns = waits ? wait->wait_share * wait->cpu_ns : (double)row->cell.events;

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
}

static const char *fit_words(const struct summary *summary, enum mt_fit fit)
{
	struct mt_report *report = summary->report;

	if (fit == MT_FIT_UNKNOWN)
		return "too few addresses to size the set";
	if (fit == MT_FITS_NO_CACHE)
		return "sets that fit no cache";
	return mt_report__printf(report, "sets that fit %s",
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
	const struct mt_wait *wait = mt_waits__find(summary->whole, NULL);

	if (!time->all)
		return;
	mt_summary__time_row(table, mt_measures__accesses(summary->report->profile), time->memory,
			     time->all);
	if (summary->whole && time->memory)
		mt_summary__wait_rows(table, wait, time->memory);
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
		if (others[i].always || time->activities[others[i].activity])
			mt_summary__time_row(table, others[i].words,
					     time->activities[others[i].activity], time->all);
		if (others[i].activity == MT_ACTIVITY_KERNEL)
			mt_summary__kernel_rows(table, wait);
	}
	mt_summary__time_row(table, "all", time->all, time->all);
}

static void show_sizes(const struct summary *summary, const struct mt_cpu_time *time)
{
	struct mt_report *report = summary->report;
	struct mt_table *table;

	if (!time->memory)
		return;
	table = mt_report__table(
		report, NULL,
		mt_report__printf(report,
				  "The %s by size; a set that fits a cache may still miss it",
				  mt_measures__accesses(report->profile)));
	for (enum mt_fit fit = 0; fit < MT_NR_FITS; fit++)
		if (mt_caches__have(&summary->caches, fit) && mt_cpu_time__in(time, fit))
			mt_summary__time_row(table, fit_words(summary, fit),
					     mt_cpu_time__in(time, fit), time->all);
}

/* @owner is NULL for the whole machine. */
static void put_times(const struct summary *summary, struct mt_table *table, const char *owner,
		      const GPtrArray *rows, const struct mt_wait *wait)
{
	struct mt_cpu_time time = time_of(summary, rows);

	mt_put_seconds(table, "cpu_time_s", "CPU time", time.all / MT_NS_PER_S);
	mt_put_count(table, "samples", NULL, time.samples);
	mt_put_share(table, "memory_share", summary->whole ? NULL : "memory",
		     mt_cpu_time__share(&time, time.memory));
	mt_put_wait(table, true, wait);
	mt_put_fits(table, !summary->whole, &time, &summary->caches);
	mt_put_share(table, "kernel_share", "kernel",
		     mt_share(time.activities[MT_ACTIVITY_KERNEL], time.all));
	mt_put_kernel_work(table, false, wait);
	mt_put_share(table, "division_share", NULL,
		     mt_cpu_time__share(&time, time.activities[MT_ACTIVITY_DIVISION]));
	if (g_strcmp0(owner, "(other)") != 0)
		put_top_function(summary, table, rows, wait->wait_share >= NOTABLE);
}

void mt_summary__time(struct mt_report *report, const struct mt_request *request)
{
	static const struct mt_tally_spec *const specs[] = { &time_tally, &functions_tally,
							     &mt_set_layers };
	const struct mt_profile *profile = report->profile;
	g_autoptr(MtSizes) sizes = mt_sizes__new(profile, &mt_function_sets, FUNCTION_DIMS);
	g_autoptr(MtWaits) whole = mt_waits__new(profile, &mt_code_waits, 0);
	g_autoptr(MtWaits) by_owner = mt_waits__new(profile, &mt_code_waits, MT_DIM(OWNER));
	g_autoptr(MtWaits) by_function = mt_waits__new(profile, &mt_code_waits, FUNCTION_DIMS);
	struct summary summary = { report,     mt_caches__of(profile), sizes, whole, by_owner,
				   by_function };
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	g_autoptr(MtRanking) owners = NULL;
	struct mt_table *table;
	struct mt_cpu_time time;

	for (size_t i = 0; i < G_N_ELEMENTS(specs); i++)
		if (mt_profile__get(profile, specs[i]))
			g_ptr_array_extend(rows, mt_profile__get(profile, specs[i])->rows, NULL,
					   NULL);
	time = time_of(&summary, rows);
	table = mt_report__table(report, "total", NULL);
	if (time.all) {
		mt_table__add_row(table);
		put_times(&summary, table, NULL, rows, mt_waits__find(whole, NULL));
	}
	table = mt_report__table(
		report, "containers",
		mt_report__printf(
			report, "%s, longest wait for memory first; shares of each one's CPU time",
			mt_summary__owners(profile)));
	owners = mt_ranking__new_by(profile, rows, MT_DIM(OWNER), request->top, waiting, &summary);
	mt_for_each_group(owner, owners, table) {
		mt_put_owner(table, mt_row__text(owner.key, MT_DIM_OWNER));
		put_times(&summary, table, mt_row__text(owner.key, MT_DIM_OWNER), owner.rows,
			  mt_waits__find(by_owner, owner.key));
	}
	show_time(&summary, &time);
	mt_report__add_kernel_callers(report, request->top);
	show_sizes(&summary, &time);
	mt_cpu_time__note_limits(&time, report);
	json_object_set_new(report->fields, "working_set_basis", json_string("time"));
}
