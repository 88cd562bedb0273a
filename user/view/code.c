// SPDX-License-Identifier: GPL-2.0
/* memtrace code: functions by the cost of their accesses, each with its hottest instructions. */
#include <math.h>
#include "view/causes/causes.h"
#include "view/cpu_time.h"
#include "view/wait_columns.h"

#define FUNCTION_DIMS (MT_DIM(DSO) | MT_DIM(SYM))
#define SITE_DIMS     (FUNCTION_DIMS | MT_DIM(OFFSET) | MT_DIM(SRCLINE) | MT_DIM(INSN))
#define ACCESS_DIMS   (MT_DIMS_CPU_TIME | MT_DIM(LEVEL))

/* People see this many instructions of a function, if each has this share of all the cost. */
#define SHOWN_SITES 3
#define SHOWN_SHARE 0.01

enum {
	FUNCTIONS,
	SITES,
	NR_TALLIES
};

static const struct mt_tally_spec specs[NR_TALLIES] = {
	[FUNCTIONS] = { .name = "code",
			.dims = FUNCTION_DIMS | ACCESS_DIMS,
			.kept = ACCESS_DIMS,
			.max_rows = 8192 },
	[SITES] = { .name = "code-sites",
		    .dims = SITE_DIMS | MT_DIM(OP) | MT_DIM(LEVEL),
		    .required = MT_DIM(INSN),
		    .max_rows = 8192 },
};

struct code {
	struct mt_report *report;
	const struct mt_request *request;
	struct mt_caches caches;
	struct mt_ranking *functions;
	struct mt_ranking *sites, *layers; /* both by function */
	struct mt_sizes *function_sizes, *site_sizes;
	struct mt_waits *function_waits, *site_waits;
	unsigned int sizings; /* every kind that a function has */
};

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_array_append_vals(wanted->tallies, specs, NR_TALLIES);
	g_array_append_val(wanted->tallies, mt_function_sets);
	g_array_append_val(wanted->tallies, mt_site_sets);
	g_array_append_val(wanted->tallies, mt_set_layers);
	mt_wait_tallies__need(&mt_code_waits, wanted->tallies);
	mt_causes__needs(&mt_view_code, request, wanted);
}

static __u64 accesses_of(const struct mt_group *group)
{
	return group->key->cell.samples - group->sums.ops[MT_OP_NONE].samples;
}

static bool is_other(const struct mt_group *group)
{
	return mt_row__number(group->key, MT_DIM_SYM) == MT_OTHER;
}

static struct mt_size size_of(const struct mt_sizes *sizes, const struct mt_group *group)
{
	return is_other(group) ? (struct mt_size){} :
				 mt_sizes__find(sizes, group->key, accesses_of(group));
}

static void put_measures(const struct code *code, struct mt_table *table,
			 const struct mt_group *group, struct mt_size size, bool for_people)
{
	mt_put_real(table, "latency_mean", for_people ? "latency" : NULL,
		    mt_cell__mean_latency(&group->lead));
	mt_put_real(table, "latency_p50", NULL, mt_cell__latency_quantile(&group->lead, 0.5));
	mt_put_real(table, "latency_p99", NULL, mt_cell__latency_quantile(&group->lead, 0.99));
	mt_put_levels(table, for_people, code->functions,
		      &group->sums.ops[code->functions->lead_op]);
	mt_put_size(table, for_people ? "working set" : NULL, size);
	mt_put_counts(table, &group->key->cell, false);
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
static const char *describe(struct mt_report *report, const struct mt_group *site,
			    struct mt_size size, const struct mt_wait *wait)
{
	double latency = mt_cell__mean_latency(&site->lead);
	const char *cost = isnan(latency) ? mt_wait__brief(report, wait) :
					    mt_report__printf(report, "%.0f cycles", latency);

	return mt_report__printf(report, "%s%s%s%s", cost ?: "", cost && size.bytes ? ", " : "",
				 size.bytes ? "over " : "",
				 size.bytes ? mt_size__brief(report, size) : "");
}

static double cost_of(const GPtrArray *rows, const void *functions)
{
	return mt_ranking__cost(functions, rows);
}

static void add_sites(const struct code *code, struct mt_table *table,
		      const struct mt_row *function)
{
	g_autoptr(MtRanking) sites = mt_ranking__new_by(code->report->profile,
							mt_ranking__members(code->sites, function),
							SITE_DIMS, 0, cost_of, code->functions);

	sites->lead_op = code->functions->lead_op;
	mt_for_each_group(site, sites, NULL) {
		double share = mt_share(cost_of(site.rows, code->functions), code->functions->cost);
		struct mt_size size = size_of(code->site_sizes, &site);
		const struct mt_wait *wait = mt_waits__find(code->site_waits, site.key);
		/* Without its file, an instruction is a function of its own. */
		bool repeats = site.key->cell.samples == function->cell.samples &&
			       !mt_row__text(site.key, MT_DIM_INSN) &&
			       !mt_row__text(site.key, MT_DIM_SRCLINE);

		if (code->request->for_people &&
		    (site.place > SHOWN_SITES || !(share >= SHOWN_SHARE) || repeats))
			break;
		mt_table__add_row(table);
		mt_put_share(table, "share", "", share);
		mt_put_text(table, NULL, "", where(code->report, site.key));
		mt_put_label(table, NULL, site.key, MT_DIM_OFFSET);
		mt_put_label(table, NULL, site.key, MT_DIM_SRCLINE);
		mt_put_text(table, "disassembly", "", mt_row__text(site.key, MT_DIM_INSN));
		mt_put_text(table, NULL, "", describe(code->report, &site, size, wait));
		mt_put_text(table, "op", NULL, mt_rows__text(site.rows, MT_DIM_OP));
		mt_put_wait(table, false, wait);
		put_measures(code, table, &site, size, false);
	}
}

static void put_function(struct code *code, struct mt_table *table, const struct mt_group *function)
{
	const struct mt_profile *profile = code->report->profile;
	bool by_time = code->functions->by_time, unseen;
	struct mt_size size = size_of(code->function_sizes, function);
	struct mt_cpu_time time = {};
	double samples;

	mt_cpu_time__add_rows(&time, function->rows, &code->caches);
	if (code->layers && !is_other(function))
		mt_cpu_time__add_rows(&time, mt_ranking__members(code->layers, function->key),
				      &code->caches);
	/* Profiles without waits are from before the kernel's code was decoded. */
	unseen = code->function_waits ? mt_breakdown__is_undecoded(&function->sums) :
					by_time && !mt_cpu_time__decoded(&time);
	samples = unseen || mt_profile__has(profile, MT_HAS_ESTIMATED_LEVELS) ?
			  0 :
			  function->key->cell.samples;

	mt_put_share(table, "share", "share", unseen ? NAN : function->share);
	mt_put_label(table, "function", function->key, MT_DIM_SYM);
	mt_put_label(table, mt_profile__has(profile, MT_HAS_LEVEL) ? NULL : "file", function->key,
		     MT_DIM_DSO);
	mt_put_seconds(table, "cpu_time_s", "CPU time", by_time ? time.all / MT_NS_PER_S : NAN);
	mt_put_count(table, NULL, by_time ? NULL : "samples", function->key->cell.samples);
	mt_put_share(table, "memory_share", by_time && !code->function_waits ? "at memory" : NULL,
		     mt_share(accesses_of(function), samples));
	mt_put_share(table, "store_share", NULL,
		     code->functions->lead_op == MT_OP_UNKNOWN ?
			     NAN :
			     mt_share(function->sums.ops[MT_OP_STORE].samples, samples));
	mt_put_share(table, "division_share", NULL,
		     mt_cpu_time__share(&time, time.activities[MT_ACTIVITY_DIVISION]));
	mt_put_wait(table, true, mt_waits__find(code->function_waits, function->key));
	put_measures(code, table, function, size, true);
	mt_put_fits(table, false, &time, is_other(function) ? NULL : &code->caches);
	add_sites(code, mt_put_table(table, "sites", ""), function->key);
	code->sizings |= size.sizing;
}

static const char *basis_of(const struct mt_profile *profile)
{
	if (profile->info.unit == MT_UNIT_NS)
		return "time";
	if (profile->info.unit == MT_UNIT_FAULTS)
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
	if (code->functions->by_time) {
		mt_cpu_time__add_rows(&time, tally->rows, &code->caches);
		mt_cpu_time__note_limits(&time, report);
	}
	mt_measures__note_folding(report, tally, MT_DIM(SYM));
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	const struct mt_profile *profile = report->profile;
	const struct mt_tally *tallies[NR_TALLIES],
		*layers = mt_profile__get(profile, &mt_set_layers);
	struct code code = { report, request, mt_caches__of(profile) };
	int err = mt_view__find_tallies(report, specs, NR_TALLIES, tallies);
	struct mt_table *table;

	if (err)
		return err;
	code.functions =
		mt_ranking__new(profile, tallies[FUNCTIONS]->rows, FUNCTION_DIMS, request->top);
	code.sites = mt_ranking__new(profile, tallies[SITES]->rows, FUNCTION_DIMS, 0);
	code.layers = layers ? mt_ranking__new(profile, layers->rows, FUNCTION_DIMS, 0) : NULL;
	code.function_sizes = mt_sizes__new(profile, &mt_function_sets, FUNCTION_DIMS);
	code.function_waits = mt_waits__new(profile, &mt_code_waits, FUNCTION_DIMS);
	code.site_waits = mt_waits__new(profile, &mt_code_waits, FUNCTION_DIMS | MT_DIM(OFFSET));
	code.site_sizes = mt_sizes__new(profile, &mt_site_sets, FUNCTION_DIMS | MT_DIM(OFFSET));
	table = mt_report__table(
		report, "rows",
		mt_report__printf(report, "Functions and instructions by %s%s",
				  mt_measures__cost(report, code.functions),
				  code.functions->by_wait ? "; latency in cycles" : ""));
	mt_for_each_group(function, code.functions, table)
		put_function(&code, table, &function);
	mt_report__add_kernel_callers(report, request->top);
	add_notes(&code, table, tallies[FUNCTIONS]);

	mt_waits__free(code.site_waits);
	mt_waits__free(code.function_waits);
	mt_sizes__free(code.site_sizes);
	mt_sizes__free(code.function_sizes);
	mt_ranking__free(code.layers);
	mt_ranking__free(code.sites);
	mt_ranking__free(code.functions);
	return 0;
}

const struct mt_view mt_view_code = {
	.name = "code",
	.question = "Which functions and lines wait for memory, over how large a set?",
	.has_all_causes = true,
	.needs = needs,
	.build = build,
};
