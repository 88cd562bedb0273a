// SPDX-License-Identifier: GPL-2.0
/* The summary of the timer: time at loads and stores, by the size of the set that they range over.
 */
#include <math.h>
#include "view/cpu_time.h"
#include "view/rank.h"
#include "view/summary.h"

#define FUNCTION_DIMS (MT_DIM(OWNER) | MT_DIM(DSO) | MT_DIM(SYM))
/* The share of its CPU time at which an owner is worth a verdict, and how many get one. */
#define NOTABLE	     0.1
#define MAX_VERDICTS 3

static const struct mt_tally_spec time_tally = {
	.name = "cpu-time",
	.dims = MT_DIMS_CGROUP | MT_DIMS_CPU_TIME,
	.kept = MT_DIMS_CPU_TIME,
	.max_rows = 16384,
	.sources = 1 << MT_SOURCE_TIMER,
};

/* Only samples at memory have an instruction. */
static const struct mt_tally_spec functions_tally = {
	.name = "memory-functions",
	.dims = FUNCTION_DIMS,
	.kept = MT_DIM(OWNER),
	.required = MT_DIM(INSN),
	.max_rows = 8192,
	.sources = 1 << MT_SOURCE_TIMER,
};

static const struct mt_tally_spec sizes_tally = {
	MT_FUNCTION_SETS,
	.sources = 1 << MT_SOURCE_TIMER,
};

struct owner {
	union mt_label name;
	struct mt_cpu_time time;
	const char *function; /* its top one, or NULL */
	struct mt_size function_size;
	double function_score;
};

struct summary {
	struct mt_report *report;
	struct mt_caches caches;
	const char *accesses;
	struct owner machine;
	GPtrArray *owners;   /* in order, once ranked */
	GHashTable *by_name; /* the same, and those beyond the top lead to (other) */
};

static struct owner *owner_of(struct summary *summary, const struct mt_row *row)
{
	union mt_label name = mt_row__label(row, MT_DIM_OWNER);
	struct owner *owner = g_hash_table_lookup(summary->by_name, name.text);

	if (!owner) {
		owner = g_new0(struct owner, 1);
		owner->name = name;
		g_hash_table_insert(summary->by_name, name.text, owner);
		g_ptr_array_add(summary->owners, owner);
	}
	return owner;
}

static const GPtrArray *rows_of(const struct summary *summary, const struct mt_tally_spec *spec)
{
	static const GPtrArray none;
	const struct mt_tally *tally = mt_profile__tally(summary->report->profile, spec->name);

	return tally ? tally->rows : &none;
}

static void add_up(struct summary *summary)
{
	const GPtrArray *times = rows_of(summary, &time_tally),
			*layers = rows_of(summary, &mt_set_layers);

	summary->machine.time = (struct mt_cpu_time){};
	mt_for_each(struct owner, owner, summary->owners)
		owner->time = (struct mt_cpu_time){};
	mt_for_each(struct mt_row, row, times) {
		mt_cpu_time__add(&summary->machine.time, row);
		mt_cpu_time__add(&owner_of(summary, row)->time, row);
	}
	mt_for_each(struct mt_row, row, layers) {
		mt_cpu_time__add_layer(&summary->machine.time, row, &summary->caches);
		mt_cpu_time__add_layer(&owner_of(summary, row)->time, row, &summary->caches);
	}
}

/* Time beyond the caches counts in full; the rest mainly orders those that have none. */
static double waiting(const struct mt_cpu_time *time)
{
	return time->fits[MT_FITS_NO_CACHE] + time->fits[MT_FITS_L3] / 8 +
	       (time->fits[MT_FITS_L2] + mt_cpu_time__in(time, MT_FIT_UNKNOWN)) / 64 +
	       time->memory / 512 + time->all / 4096;
}

static int most_waiting_first(const void *a, const void *b)
{
	const struct owner *one = *(struct owner *const *)a, *other = *(struct owner *const *)b;

	if ((one->name.number == MT_OTHER) != (other->name.number == MT_OTHER))
		return one->name.number == MT_OTHER ? 1 : -1;
	if (waiting(&one->time) != waiting(&other->time))
		return waiting(&one->time) > waiting(&other->time) ? -1 : 1;
	return mt_label__compare(MT_DIM_OWNER, one->name, other->name);
}

static void rank(struct summary *summary, unsigned int top)
{
	struct owner *rest;

	add_up(summary);
	g_ptr_array_sort(summary->owners, most_waiting_first);
	if (!top || summary->owners->len <= top)
		return;
	rest = summary->owners->pdata[top];
	for (unsigned int i = top; i < summary->owners->len; i++)
		g_hash_table_insert(summary->by_name,
				    ((struct owner *)summary->owners->pdata[i])->name.text, rest);
	rest->name.number = MT_OTHER;
	g_ptr_array_set_size(summary->owners, top + 1);
	add_up(summary);
}

static bool waits_for_memory(const struct owner *owner)
{
	return mt_cpu_time__is_much(&owner->time, owner->time.fits[MT_FITS_NO_CACHE], NOTABLE);
}

static void offer_function(struct owner *owner, const struct mt_row *function, double large_ns,
			   const struct mt_sizes *sizes)
{
	double score = waits_for_memory(owner) ? large_ns : (double)function->cell.events;

	if (score <= owner->function_score || owner->name.number == MT_OTHER)
		return;
	owner->function_score = score;
	owner->function = mt_row__text(function, MT_DIM_SYM);
	owner->function_size = mt_sizes__find(sizes, function, function->cell.samples);
}

/* The one with most time beyond the caches, where that is what stands out; else at memory. */
static void find_top_functions(struct summary *summary)
{
	const struct mt_profile *profile = summary->report->profile;
	const GPtrArray *layers = rows_of(summary, &mt_set_layers);
	const GPtrArray *functions = rows_of(summary, &functions_tally);
	g_autoptr(MtSizes) sizes = mt_sizes__new(profile, &mt_function_sets, FUNCTION_DIMS);
	g_autoptr(MtTally) large = mt_tally__new(&(struct mt_tally_spec){ .dims = FUNCTION_DIMS });
	union mt_label labels[MT_NR_DIMS];

	mt_for_each(struct mt_row, layer, layers) {
		mt_row__labels(layer, labels);
		if (mt_caches__fit(&summary->caches, mt_size__of_row(layer)) == MT_FITS_NO_CACHE)
			mt_cell__add(mt_tally__cell(large, labels), &layer->cell);
	}
	mt_for_each(struct mt_row, function, functions) {
		const struct mt_row *beyond = mt_tally__find(large, function);
		double large_ns = beyond ? beyond->cell.events : 0;

		if (!mt_label__known(mt_row__label(function, MT_DIM_SYM)))
			continue;
		offer_function(&summary->machine, function, large_ns, sizes);
		offer_function(owner_of(summary, function), function, large_ns, sizes);
	}
}

static void add_time_row(struct mt_table *table, const char *what, double ns, double all)
{
	mt_table__text(table, what);
	mt_table__real(table, ns / MT_NS_PER_S);
	mt_table__real(table, MIN(ns / all, 1));
	mt_table__real(table, MIN(ns / all, 1));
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

static void show_time(const struct summary *summary)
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
	const struct mt_cpu_time *time = &summary->machine.time;
	struct mt_table *table =
		mt_report__table(summary->report, NULL, "Where CPU time went, idle left out");

	mt_table__column(table, NULL, "spent at", MT_TYPE_TEXT);
	mt_table__column(table, NULL, "time", MT_TYPE_SECONDS);
	mt_table__column(table, NULL, "share", MT_TYPE_SHARE);
	mt_table__column(table, NULL, "", MT_TYPE_BAR);
	if (!time->all)
		return;
	add_time_row(table, summary->accesses, time->memory, time->all);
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

static void add_owner_columns(struct mt_table *table)
{
	mt_table__column(table, "cpu_time_s", "CPU time", MT_TYPE_SECONDS);
	mt_table__column(table, "samples", NULL, MT_TYPE_COUNT);
	mt_table__column(table, "memory_share", "memory", MT_TYPE_SHARE);
	mt_cpu_time__fit_columns(table, true);
	mt_table__column(table, "kernel_share", "kernel", MT_TYPE_SHARE);
	mt_table__column(table, "division_share", NULL, MT_TYPE_SHARE);
	mt_table__column(table, "top_function", "top function", MT_TYPE_TEXT);
	mt_size__columns(table, NULL);
}

static void add_owner_values(const struct summary *summary, struct mt_table *table,
			     const struct owner *owner)
{
	const struct mt_cpu_time *time = &owner->time;

	mt_table__real(table, time->all / MT_NS_PER_S);
	mt_table__number(table, time->samples);
	mt_table__real(table, mt_cpu_time__share(time, time->memory));
	mt_cpu_time__fits(time, table, &summary->caches);
	mt_table__real(table, mt_share(time->activities[MT_ACTIVITY_KERNEL], time->all));
	mt_table__real(table, mt_cpu_time__share(time, time->activities[MT_ACTIVITY_DIVISION]));
	mt_table__text(table, owner->function);
	mt_size__values(table, owner->function_size);
}

static void show_owners(const struct summary *summary)
{
	struct mt_report *report = summary->report;
	struct mt_table *machine = mt_report__table(report, "total", NULL);
	struct mt_table *table = mt_report__table(
		report, "containers",
		mt_report__printf(
			report,
			"%s, most likely to wait for memory first; shares of each one's CPU time",
			mt_summary__owners(report->profile)));

	add_owner_columns(machine);
	if (summary->machine.time.all)
		add_owner_values(summary, machine, &summary->machine);
	mt_summary__owner_column(table);
	add_owner_columns(table);
	mt_for_each(struct owner, owner, summary->owners) {
		mt_table__text(table, mt_label__text(MT_DIM_OWNER, owner->name));
		add_owner_values(summary, table, owner);
	}
}

static const char *name_of(const struct owner *owner)
{
	const char *name = mt_label__text(MT_DIM_OWNER, owner->name) ?: "An unnamed cgroup";

	return strcmp(name, "/") ? name : "The root cgroup (/)";
}

static const char *led_by(struct mt_report *report, const struct owner *owner)
{
	if (!owner->function)
		return "";
	if (!mt_size__is_telling(owner->function_size))
		return mt_report__printf(report, " The top function is %s.", owner->function);
	return mt_report__printf(report, " The top function is %s, over %s.", owner->function,
				 mt_size__phrase(report, owner->function_size));
}

static bool tell_of_sets(const struct summary *summary, const struct owner *owner)
{
	const struct mt_cpu_time *time = &owner->time;
	struct mt_report *report = summary->report;
	enum mt_fit last = summary->caches.last;
	const char *cache = mt_caches__name(report, &summary->caches, last);

	if (waits_for_memory(owner))
		mt_report__finding(report,
				   "%s likely waits for memory: %.0f%% of its CPU time is at %s "
				   "over more than %s holds.%s",
				   name_of(owner), 100 * time->fits[MT_FITS_NO_CACHE] / time->all,
				   summary->accesses, cache, led_by(report, owner));
	else if (last == MT_FITS_L3 && mt_cpu_time__is_much(time, time->fits[last], 2 * NOTABLE))
		mt_report__finding(report,
				   "%s depends on %s, which other cores share: %.0f%% of its CPU "
				   "time is at sets that no nearer cache holds.%s",
				   name_of(owner), cache, 100 * time->fits[last] / time->all,
				   led_by(report, owner));
	else
		return false;
	return true;
}

static bool tell_of_atomics(const struct summary *summary, const struct owner *owner)
{
	const struct mt_cpu_time *time = &owner->time;

	if (!mt_cpu_time__is_much(time, time->atomics, NOTABLE))
		return false;
	mt_report__finding(summary->report,
			   "%s spends %.0f%% of its CPU time at atomic instructions. \"memtrace "
			   "lines\" shows whether threads contend for them.",
			   name_of(owner), 100 * time->atomics / time->all);
	return true;
}

static bool tell_of_stores(const struct summary *summary, const struct owner *owner)
{
	if (!mt_cpu_time__stores_dominate(&owner->time))
		return false;
	mt_report__finding(
		summary->report,
		"%s spends most of its memory time at stores. A store waits for those before it, "
		"so an earlier store may be the cause, in another function or a larger set.",
		name_of(owner));
	return true;
}

static unsigned int tell_each(const struct summary *summary,
			      bool (*tell)(const struct summary *, const struct owner *))
{
	unsigned int told = 0;

	mt_for_each(struct owner, owner, summary->owners)
		if (told < MAX_VERDICTS && owner->name.number != MT_OTHER)
			told += tell(summary, owner);
	return told;
}

static void tell_of_machine(const struct summary *summary)
{
	const struct mt_cpu_time *time = &summary->machine.time;
	double decoded = mt_cpu_time__decoded(time);
	double cached = time->fits[MT_FITS_L1] + time->fits[MT_FITS_L2] + time->fits[MT_FITS_L3];
	struct mt_report *report = summary->report;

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
			"is "
			"slow in itself, so the timer cannot tell whether it also waits for the "
			"operand.",
			100 * time->activities[MT_ACTIVITY_DIVISION] / time->all);
	else if (time->memory < NOTABLE * time->all)
		mt_report__finding(report, "Little CPU time is at %s, so they are not the limit.",
				   summary->accesses);
	else if (mt_cpu_time__in(time, MT_FIT_UNKNOWN) > time->memory / 2)
		mt_report__finding(
			report,
			"Most of the time at memory could not be sized, so whether it waits is "
			"unknown. A longer run or a higher -F gives more addresses.");
	else
		mt_report__finding(report,
				   "Nothing was seen to wait much for memory: %.0f%% of the time "
				   "at %s is over sets that fit the caches.",
				   100 * cached / time->memory, summary->accesses);
}

static void build(struct mt_report *report, const struct mt_tally *tally,
		  const struct mt_request *request)
{
	g_autoptr(GPtrArray) owners = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
	struct summary summary = { report, mt_caches__of(report->profile),
				   mt_cpu_time__accesses(report->profile), .owners = owners,
				   .by_name = by_name };

	rank(&summary, request->top);
	find_top_functions(&summary);
	show_time(&summary);
	show_owners(&summary);
	if (!(tell_each(&summary, tell_of_sets) + tell_each(&summary, tell_of_atomics) +
	      tell_each(&summary, tell_of_stores)))
		tell_of_machine(&summary);
	else
		mt_report__finding(report,
				   "\"memtrace code\" shows the instructions and source lines.");
	mt_cpu_time__note_limits(&summary.machine.time, report);
	json_object_set_new(report->fields, "working_set_basis", json_string("time"));
}

const struct mt_summary_form mt_summary_timer = {
	.sources = 1 << MT_SOURCE_TIMER,
	.tallies = (const struct mt_tally_spec *const[]){ &time_tally, &functions_tally,
							  &sizes_tally, &mt_set_layers, NULL },
	.build = build,
};
