// SPDX-License-Identifier: GPL-2.0
/* memtrace code: functions by the cost of their accesses, each with its hottest instructions. */
#include <math.h>
#include "base/error.h"
#include "view/cpu_time.h"
#include "view/measures.h"
#include "view/view.h"

#define FUNCTION_DIMS (MT_DIM(DSO) | MT_DIM(SYM))
#define SITE_DIMS     (FUNCTION_DIMS | MT_DIM(OFFSET) | MT_DIM(SRCLINE) | MT_DIM(INSN))
#define ACCESS_DIMS   (MT_DIMS_CPU_TIME | MT_DIM(LEVEL))

/* People see this many instructions of a function, if each has this share of all the cost. */
#define SHOWN_SITES 3
#define SHOWN_SHARE 0.01

static const struct mt_tally_spec functions_tally = {
	.name = "code",
	.dims = FUNCTION_DIMS | ACCESS_DIMS,
	.kept = ACCESS_DIMS,
	.max_rows = 8192,
};

static const struct mt_tally_spec sites_tally = {
	.name = "code-sites",
	.dims = SITE_DIMS | MT_DIM(OP) | MT_DIM(LEVEL),
	.required = MT_DIM(INSN),
	.max_rows = 8192,
};

struct code {
	struct mt_report *report;
	const struct mt_request *request;
	bool is_timer;
	struct mt_caches caches;
	struct mt_ranking *functions, *sites;
	GHashTable
		*sites_of; /* from a row of functions->groups to rows of sites->groups, in order */
	GHashTable *layers_of; /* likewise to rows of mt_set_layers; NULL without those */
	struct mt_sizes *function_sizes, *site_sizes;
	double cost;
	double cpu_ns;	      /* with the timer, of all functions */
	unsigned int sizings; /* every kind that a function has */
};

/* What a function or an instruction adds up to. */
struct entry {
	const struct mt_row *row;
	struct mt_breakdown breakdown;
	struct mt_cpu_time time;
	struct mt_cell lead; /* its samples of the op that the ranking goes by */
	__u64 accesses;
	double share;
	struct mt_size size;
};

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_array_append_val(wanted->tallies, functions_tally);
	g_array_append_val(wanted->tallies, sites_tally);
	g_array_append_val(wanted->tallies, mt_function_sets);
	g_array_append_val(wanted->tallies, mt_site_sets);
	g_array_append_val(wanted->tallies, mt_set_layers);
}

static void clear_entry(struct entry *entry)
{
	mt_cell__clear(&entry->lead);
}

typedef struct entry Entry;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entry, clear_entry)

static struct entry entry_of(const struct code *code, const struct mt_ranking *ranking,
			     const struct mt_row *row)
{
	const GPtrArray *members = mt_ranking__members(ranking, row);
	const GPtrArray *layers = code->layers_of && mt_row__number(row, MT_DIM_SYM) != MT_OTHER ?
					  g_hash_table_lookup(code->layers_of, row) :
					  NULL;
	struct entry entry = { row };

	mt_breakdown__of(&entry.breakdown, members);
	mt_for_each(struct mt_row, member, members) {
		mt_cpu_time__add(&entry.time, member);
		if (mt_row__number(member, MT_DIM_OP) == code->functions->lead_op)
			mt_cell__add(&entry.lead, &member->cell);
	}
	if (layers)
		mt_for_each(struct mt_row, layer, layers)
			mt_cpu_time__add_layer(&entry.time, layer, &code->caches);
	entry.accesses = row->cell.samples - entry.breakdown.ops[MT_OP_NONE].samples;
	entry.share = mt_share(mt_ranking__cost(code->functions, &entry.breakdown), code->cost);
	if (mt_row__number(row, MT_DIM_SYM) != MT_OTHER)
		entry.size = mt_sizes__find(ranking == code->sites ? code->site_sizes :
								     code->function_sizes,
					    row, entry.accesses);
	return entry;
}

static void add_measure_columns(struct mt_table *table, bool of_function)
{
	mt_table__column(table, "latency_mean", of_function ? "latency" : NULL, MT_TYPE_REAL);
	mt_table__column(table, "latency_p50", NULL, MT_TYPE_REAL);
	mt_table__column(table, "latency_p99", NULL, MT_TYPE_REAL);
	mt_table__column(table, "levels", of_function ? "levels" : NULL, MT_TYPE_MIX);
	mt_size__columns(table, of_function ? "working set" : NULL);
	mt_table__column(table, "samples", NULL, MT_TYPE_COUNT);
	mt_table__column(table, "events", NULL, MT_TYPE_COUNT);
	mt_table__column(table, "latency_sum", NULL, MT_TYPE_COUNT);
	mt_table__column(table, "latency_samples", NULL, MT_TYPE_COUNT);
}

static void add_measures(const struct code *code, struct mt_table *table, const struct entry *entry)
{
	mt_measures__latency(table, &entry->lead);
	mt_op_sums__mix(&entry->breakdown.ops[code->functions->lead_op], table);
	mt_size__values(table, entry->size);
	mt_measures__counts(table, &entry->row->cell);
}

static const char *op_of(const struct entry *entry)
{
	enum mt_op most = 0;

	for (enum mt_op op = 0; op < MT_NR_OPS; op++)
		if (entry->breakdown.ops[op].samples > entry->breakdown.ops[most].samples)
			most = op;
	return mt_op_names[most];
}

/* The source line, or else the offset in the file. */
static const char *where(struct mt_report *report, const struct mt_row *site)
{
	const char *line = mt_row__text(site, MT_DIM_SRCLINE);
	union mt_label offset = mt_row__label(site, MT_DIM_OFFSET);

	if (line)
		return line;
	return mt_label__known(offset) ? mt_report__printf(report, "+0x%llx", offset.number) : NULL;
}

/* Instructions stand under their function without headings, so their numbers need words. */
static const char *describe(struct mt_report *report, const struct entry *site)
{
	double latency = mt_cell__mean_latency(&site->lead);
	const char *size = site->size.bytes ? mt_size__brief(report, site->size) : NULL;

	return mt_report__printf(report, "%s%s%s",
				 isnan(latency) ? "" :
						  mt_report__printf(report, "%.0f cycles%s",
								    latency, size ? ", " : ""),
				 size ? "over " : "", size ?: "");
}

static void add_sites(const struct code *code, struct mt_table *functions,
		      const struct mt_row *function)
{
	const GPtrArray *sites = g_hash_table_lookup(code->sites_of, function);
	struct mt_table *table = mt_table__details(functions);
	bool for_people = code->request->for_people;

	mt_table__column(table, "share", "", MT_TYPE_SHARE);
	mt_table__column(table, NULL, "", MT_TYPE_TEXT);
	mt_table__dim_column(table, MT_DIM_OFFSET, NULL);
	mt_table__dim_column(table, MT_DIM_SRCLINE, NULL);
	mt_table__column(table, "disassembly", "", MT_TYPE_TEXT);
	mt_table__column(table, NULL, "", MT_TYPE_TEXT);
	mt_table__column(table, "op", NULL, MT_TYPE_TEXT);
	add_measure_columns(table, false);
	for (unsigned int i = 0; sites && i < sites->len; i++) {
		g_auto(Entry) site = entry_of(code, code->sites, sites->pdata[i]);

		if (for_people && (i == SHOWN_SITES || !(site.share >= SHOWN_SHARE)))
			break;
		/* Without its file, an instruction is a function of its own, and would repeat the
		 * row. */
		if (for_people && site.row->cell.samples == function->cell.samples &&
		    !mt_row__text(site.row, MT_DIM_INSN) && !mt_row__text(site.row, MT_DIM_SRCLINE))
			break;
		mt_table__real(table, site.share);
		mt_table__text(table, where(code->report, site.row));
		mt_table__label(table, site.row, MT_DIM_OFFSET);
		mt_table__label(table, site.row, MT_DIM_SRCLINE);
		mt_table__label(table, site.row, MT_DIM_INSN);
		mt_table__text(table, describe(code->report, &site));
		mt_table__text(table, op_of(&site));
		add_measures(code, table, &site);
	}
}

static void add_function_columns(const struct code *code, struct mt_table *table)
{
	bool has_levels = !code->is_timer && code->report->profile->source != MT_SOURCE_FAULTS;

	mt_table__column(table, "share", "share", MT_TYPE_SHARE);
	mt_table__dim_column(table, MT_DIM_SYM, "function");
	mt_table__dim_column(table, MT_DIM_DSO, has_levels ? NULL : "file");
	mt_table__column(table, "cpu_time_s", "CPU time", MT_TYPE_SECONDS);
	mt_table__column(table, NULL, code->is_timer ? NULL : "samples", MT_TYPE_COUNT);
	mt_table__column(table, "memory_share", code->is_timer ? "at memory" : NULL, MT_TYPE_SHARE);
	mt_table__column(table, "store_share", NULL, MT_TYPE_SHARE);
	mt_table__column(table, "division_share", NULL, MT_TYPE_SHARE);
	add_measure_columns(table, true);
	mt_table__column(table, NULL, "fits", MT_TYPE_TEXT);
	mt_cpu_time__fit_columns(table, false);
	mt_table__column(table, "sites", "", MT_TYPE_TABLE);
}

/* Each size of set that has a good part of the time at memory. */
static const char *fit_words(struct mt_report *report, const struct mt_cpu_time *time)
{
	static const char *const names[] = { "L1", "L2", "L3", "no cache" };
	const char *words = NULL;

	for (enum mt_fit fit = 0; fit < MT_FIT_UNKNOWN; fit++)
		if (time->fits[fit] > time->memory / 4 &&
		    time->fits[fit] >= 5 * time->all / time->samples)
			words = words ? mt_report__printf(report, "%s, %s", words, names[fit]) :
					names[fit];
	return words;
}

static void add_function(struct code *code, struct mt_table *table, const struct entry *entry)
{
	const struct mt_cpu_time *time = &entry->time;
	/* Nothing is known about the accesses of kernel code, say. */
	bool unseen = code->is_timer && !mt_cpu_time__decoded(time);
	/* A counter's sample is an overflow, which is not at the access that caused it. */
	bool overflows = code->report->profile->source == MT_SOURCE_COUNTERS;
	double samples = unseen || overflows ? 0 : entry->row->cell.samples;
	bool knows_ops = code->functions->lead_op != MT_OP_UNKNOWN;

	mt_table__real(table, unseen ? NAN : entry->share);
	mt_table__label(table, entry->row, MT_DIM_SYM);
	mt_table__label(table, entry->row, MT_DIM_DSO);
	mt_table__real(table, code->is_timer ? time->all / MT_NS_PER_S : NAN);
	mt_table__number(table, entry->row->cell.samples);
	mt_table__real(table, mt_share(entry->accesses, samples));
	mt_table__real(table, knows_ops ?
				      mt_share(entry->breakdown.ops[MT_OP_STORE].samples, samples) :
				      NAN);
	mt_table__real(table, mt_cpu_time__share(time, time->activities[MT_ACTIVITY_DIVISION]));
	add_measures(code, table, entry);
	mt_table__text(table, fit_words(code->report, time));
	mt_cpu_time__fits(time, table,
			  mt_row__number(entry->row, MT_DIM_SYM) == MT_OTHER ? NULL :
									       &code->caches);
	add_sites(code, table, entry->row);
	code->sizings |= entry->size.sizing;
}

static const char *hottest_site(const struct code *code, const struct entry *entry)
{
	const GPtrArray *sites = g_hash_table_lookup(code->sites_of, entry->row);
	const char *place = sites && sites->len ? where(code->report, sites->pdata[0]) : NULL;

	return place ? mt_report__printf(code->report, " Its hottest access is at %s.", place) : "";
}

static void tell_of_waiting(const struct code *code, const struct entry *entry, const char *name)
{
	struct mt_report *report = code->report;
	const char *size = "With too few samples to be sized alone, it was sized with the rest of "
			   "its process.";

	if (mt_caches__fit(&code->caches, entry->size) != MT_FIT_UNKNOWN)
		size = mt_report__printf(report, "Its working set is %s.",
					 mt_size__phrase(report, entry->size));
	mt_report__finding(report,
			   "%s likely waits for memory: %.0f%% of its time is at %s over more than "
			   "%s holds. %s%s",
			   name, 100 * entry->time.fits[MT_FITS_NO_CACHE] / entry->time.all,
			   mt_cpu_time__accesses(report->profile),
			   mt_caches__name(report, &code->caches, code->caches.last), size,
			   hottest_site(code, entry));
}

static void tell_of_time(const struct code *code, const struct entry *entry, const char *name,
			 bool first)
{
	enum mt_fit fit = mt_caches__fit(&code->caches, entry->size);
	const struct mt_cpu_time *time = &entry->time;
	struct mt_report *report = code->report;

	if (entry->share >= 0.1 && mt_cpu_time__is_much(time, time->fits[MT_FITS_NO_CACHE], 0.1))
		tell_of_waiting(code, entry, name);
	else if (entry->share >= 0.03 && mt_cpu_time__stores_dominate(time))
		mt_report__finding(report,
				   "%s spends its memory time mostly at stores. A store waits for "
				   "those before it, so an earlier store may be the cause, also in "
				   "another function.",
				   name);
	else if (first && fit < MT_FITS_NO_CACHE && mt_cpu_time__is_much(time, time->memory, 0.1))
		mt_report__finding(report, "%s has the most time at %s, over %s, which fits %s.",
				   name, mt_cpu_time__accesses(report->profile),
				   mt_size__phrase(report, entry->size),
				   mt_caches__name(report, &code->caches, fit));
	else if (first && mt_cpu_time__in(time, MT_FIT_UNKNOWN) > time->all / 4 &&
		 time->all >= code->cpu_ns / 20)
		mt_report__finding(
			report,
			"%s has the most time at %s, but too few addresses to tell whether it "
			"waits for memory. A longer run or a higher -F gives more.",
			name, mt_cpu_time__accesses(report->profile));
	if (mt_cpu_time__is_much(time, time->activities[MT_ACTIVITY_DIVISION], 0.25))
		mt_report__finding(
			report,
			"%s spends %.0f%% of its time dividing by an operand in memory. Division "
			"is slow in itself, so the timer cannot tell whether it also waits for the "
			"operand, and does not count that as time at memory.",
			name, 100 * time->activities[MT_ACTIVITY_DIVISION] / time->all);
}

static const char *cost_words(const struct code *code)
{
	const struct mt_ranking *ranking = code->functions;
	const char *subject = mt_measures__subject(code->report, ranking->lead_op);

	if (code->is_timer)
		return mt_report__printf(code->report, "time at %s",
					 mt_cpu_time__accesses(code->report->profile));
	if (ranking->whole.ops[ranking->lead_op].wait > 0)
		return mt_report__printf(code->report, "cycles waited for %s", subject);
	return subject;
}

static void tell_of_cost(const struct code *code, const struct entry *entry, const char *name)
{
	struct mt_report *report = code->report;
	const char *size = "";

	if (entry->accesses < 20) {
		mt_report__finding(report, "The first function has too few samples to rely on. "
					   "Sample for longer, or faster.");
		return;
	}
	if (mt_size__is_telling(entry->size))
		size = mt_report__printf(report, ", over %s", mt_size__phrase(report, entry->size));
	mt_report__finding(report, "%s has %.0f%% of the %s%s.%s", name, 100 * entry->share,
			   cost_words(code), size, hottest_site(code, entry));
}

static void tell_of(const struct code *code, const struct entry *entry, bool first)
{
	union mt_label name = mt_row__label(entry->row, MT_DIM_SYM);

	if (!mt_label__known(name))
		return;
	if (code->is_timer)
		tell_of_time(code, entry, name.text, first);
	else if (first && entry->share > 0)
		tell_of_cost(code, entry, name.text);
}

static const char *basis_of(const struct mt_profile *profile)
{
	if (profile->source == MT_SOURCE_TIMER)
		return "time";
	if (profile->source == MT_SOURCE_FAULTS)
		return "faults";
	return mt_profile__ldlat(profile) ? "slow loads" : "accesses";
}

static void add_notes(const struct code *code, const struct mt_table *table,
		      const struct mt_tally *tally)
{
	struct mt_report *report = code->report;
	struct mt_cpu_time time = {};

	json_object_set_new(report->fields, "working_set_basis",
			    json_string(basis_of(report->profile)));
	if (!mt_table__column_is_empty(table, mt_table__find(table, "working_set_bytes")))
		mt_report__note(report,
				"A working set is the memory behind nine tenths of the sampled %s, "
				"in one process. ≥ marks a lower bound, from too few addresses%s.",
				basis_of(report->profile),
				code->sizings & MT_SIZING_INFERRED ?
					", and ~ a size from inferred ones" :
					"");
	if (code->is_timer) {
		mt_for_each_row(row, tally)
			mt_cpu_time__add(&time, row);
		mt_cpu_time__note_limits(&time, report);
	}
	mt_measures__note_folding(report, tally, MT_DIM(SYM));
}

static void show(struct code *code, const struct mt_tally *tally)
{
	struct mt_report *report = code->report;
	bool has_latency = code->functions->whole.ops[code->functions->lead_op].wait > 0;
	struct mt_table *table = mt_report__table(
		report, "rows",
		mt_report__printf(report, "Functions and instructions by %s%s", cost_words(code),
				  has_latency ? "; latency in cycles" : ""));

	add_function_columns(code, table);
	mt_for_each_row(row, code->functions->groups) {
		g_auto(Entry) entry = entry_of(code, code->functions, row);

		if (mt_table__rows(table) < 10)
			tell_of(code, &entry, !mt_table__rows(table));
		add_function(code, table, &entry);
	}
	if (code->is_timer && !report->findings->len)
		mt_report__finding(report,
				   "No function was seen to spend much time waiting for memory.");
	add_notes(code, table, tally);
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	const struct mt_profile *profile = report->profile;
	const struct mt_tally *functions = mt_profile__tally(profile, functions_tally.name);
	const struct mt_tally *sites = mt_profile__tally(profile, sites_tally.name);
	const struct mt_tally *layers = mt_profile__tally(profile, mt_set_layers.name);
	struct code code = { report, request, profile->source == MT_SOURCE_TIMER,
			     mt_caches__of(profile) };

	if (!functions || !sites)
		return mt_fail(MT_EXIT_FAILURE,
			       "this profile holds no table of code; save it again");
	code.functions = mt_ranking__new(functions, FUNCTION_DIMS, profile->source, request->top);
	code.sites = mt_ranking__new(sites, SITE_DIMS, profile->source, 0);
	code.sites_of = mt_tally__members(code.sites->groups, code.functions->groups);
	code.layers_of = layers ? mt_tally__members(layers, code.functions->groups) : NULL;
	code.function_sizes = mt_sizes__new(profile, &mt_function_sets, FUNCTION_DIMS);
	code.site_sizes = mt_sizes__new(profile, &mt_site_sets, FUNCTION_DIMS | MT_DIM(OFFSET));
	code.cost = mt_ranking__cost(code.functions, &code.functions->whole);
	mt_for_each_row(row, functions)
		code.cpu_ns += row->cell.events;
	show(&code, functions);

	mt_sizes__free(code.site_sizes);
	mt_sizes__free(code.function_sizes);
	g_clear_pointer(&code.layers_of, g_hash_table_unref);
	g_hash_table_unref(code.sites_of);
	mt_ranking__free(code.sites);
	mt_ranking__free(code.functions);
	return 0;
}

const struct mt_view mt_view_code = {
	.name = "code",
	.question = "Which functions and lines wait for memory, over how large a set?",
	.needs = needs,
	.build = build,
};
