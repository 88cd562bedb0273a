// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "base/error.h"
#include "view/measures.h"
#include "view/stacks.h"

#define CONTEXT_DIMS (MT_DIM(OWNER) | MT_DIM(COMM) | MT_DIM(EVENT) | MT_DIM(OP) | MT_DIM(LEVEL))
#define ACCESSES     ((1U << MT_OP_NONE) - 1)
#define EVERY_OP     ((1U << MT_NR_OPS) - 1)
/* With fewer callers found than this, frame pointers are probably missing. */
#define LEAST_WITH_CALLERS 0.5

static const struct mt_tally_spec stacks_tally = {
	.name = "stacks",
	.dims = MT_DIM(STACK) | MT_DIM(SRCLINE) | CONTEXT_DIMS,
	.kept = CONTEXT_DIMS,
	.max_rows = 16384,
};

/* For a profile that was saved without stacks. */
static const struct mt_tally_spec functions_tally = {
	.dims = MT_DIM(SYM) | MT_DIM(SRCLINE) | (CONTEXT_DIMS & ~MT_DIM(EVENT)),
	.max_rows = 20000,
};

/* A way to weigh stacks. None adds up things of different kinds. */
struct measure {
	const char *name;
	const char *subject; /* what its shares are shares of */
	unsigned int ops;
	bool is_wait;
	bool is_beyond_l1;
	const char *event; /* only this one, if set */
};

static __u64 amount_of(const struct measure *measure, const struct mt_row *row)
{
	__u64 op = MIN(mt_row__number(row, MT_DIM_OP), MT_OP_NONE);

	if (!(measure->ops & 1U << op) ||
	    (measure->is_beyond_l1 && mt_row__number(row, MT_DIM_LEVEL) == MT_LEVEL_L1) ||
	    (measure->event && g_strcmp0(measure->event, mt_row__text(row, MT_DIM_EVENT)) != 0))
		return 0;
	if (measure->is_wait)
		return row->cell.latency ? fmin(round(mt_cell__wait(&row->cell)), 0x1p62) : 0;
	return MIN(row->cell.events, G_MAXINT64);
}

static double total_of(const struct measure *measure, const GPtrArray *rows)
{
	double total = 0;

	mt_for_each(struct mt_row, row, rows)
		total += amount_of(measure, row);
	return total;
}

static void offer(GArray *measures, const struct mt_tally *tally, struct measure measure)
{
	if (total_of(&measure, tally->rows) > 0)
		g_array_append_val(measures, measure);
}

static double events_in(const struct mt_row *row, const void *unused)
{
	return row->cell.events;
}

/* For a recording without memory data. The rarest is last. */
static void offer_each_event(GArray *measures, struct mt_report *report,
			     const struct mt_tally *tally)
{
	g_autoptr(MtTally) events = mt_tally__group(tally, MT_DIM(EVENT));

	mt_tally__sort(events, events_in, NULL);
	mt_for_each_row(row, events) {
		const char *name = mt_row__text(row, MT_DIM_EVENT);
		g_autofree char *safe = g_strcanon(g_strdup(name ?: ""),
						   G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');

		if (name)
			offer(measures, tally,
			      (struct measure){ mt_report__printf(report, "event_%s", safe), name,
						EVERY_OP, .event = name });
	}
}

static void offer_accesses(GArray *measures, struct mt_report *report, const struct mt_tally *tally)
{
	const char *loads = mt_measures__subject(report, MT_OP_LOAD);

	offer(measures, tally, (struct measure){ "stores", "stores", 1U << MT_OP_STORE });
	offer(measures, tally,
	      (struct measure){ mt_profile__ldlat(report->profile) ? "slow_loads" : "loads", loads,
				1U << MT_OP_LOAD });
	offer(measures, tally,
	      (struct measure){ "wait_cycles",
				mt_report__printf(report, "cycles waited for %s", loads),
				1U << MT_OP_LOAD, true });
}

/* Those that the source has. The last is the cost. */
static GArray *measures_of(struct mt_report *report, const struct mt_tally *tally)
{
	static const struct measure times[] = { { "cpu_ns", "CPU time", EVERY_OP },
						{ "memory_ns", "time at memory", ACCESSES } };
	static const struct measure estimates[] = {
		{ "estimated_accesses", "estimated accesses", ACCESSES },
		{ "estimated_l1_misses", "estimated L1 misses", ACCESSES, .is_beyond_l1 = true },
	};
	static const struct measure faults = { "faults", "page faults", EVERY_OP };
	static const struct measure events = { "events", "sampled events", ACCESSES };
	GArray *measures = g_array_new(FALSE, FALSE, sizeof(struct measure));
	const struct mt_source_info *source = &report->profile->info;

	if (source->unit == MT_UNIT_NS)
		g_array_append_vals(measures, times, G_N_ELEMENTS(times));
	else if (source->unit == MT_UNIT_FAULTS)
		g_array_append_val(measures, faults);
	else if (mt_source__has(source, MT_HAS_ESTIMATED_LEVELS))
		g_array_append_vals(measures, estimates, G_N_ELEMENTS(estimates));
	else
		offer_accesses(measures, report, tally);
	if (!measures->len && !mt_source__has(source, MT_HAS_ALL_OPS))
		offer_each_event(measures, report, tally);
	if (!measures->len)
		g_array_append_val(measures, events);
	return measures;
}

/* Levels from counters are differences between events, so no sample is at one. */
static bool counts_samples(const struct mt_report *report)
{
	return !mt_profile__has(report->profile, MT_HAS_ESTIMATED_LEVELS);
}

static double cost_of(const struct mt_row *row, const void *measure)
{
	return amount_of(measure, row);
}

static void add_table_for_programs(struct mt_report *report, struct mt_tally *tally,
				   const struct measure *measures, unsigned int count)
{
	static const enum mt_dim labels[] = { MT_DIM_SRCLINE, MT_DIM_OWNER, MT_DIM_COMM, MT_DIM_OP,
					      MT_DIM_LEVEL };
	struct mt_table *table = mt_report__table(report, MT_STACKS_TABLE, NULL);
	static const struct mt_row blank;

	mt_tally__sort(tally, cost_of, &measures[count - 1]);
	for (unsigned int at = 0; at < MAX(tally->rows->len, 1); at++) {
		const struct mt_row *row = tally->rows->len ? tally->rows->pdata[at] : &blank;

		mt_table__add_row(table);
		mt_put_text(table, "stack", NULL,
			    mt_row__text(row, MT_DIM_STACK) ?: MT_FRAME_UNKNOWN);
		for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
			mt_put_label(table, NULL, row, labels[i]);
		if (counts_samples(report))
			mt_put_count(table, "samples", NULL, row->cell.samples);
		for (unsigned int i = 0; i < count; i++)
			mt_put_count(table, measures[i].name, NULL, amount_of(&measures[i], row));
	}
	if (!tally->rows->len)
		mt_table__drop_rows(table);
}

/* A cell for each stack, whose events are its cost. */
static struct mt_tally *costs_by_stack(const struct mt_tally *tally, const struct measure *cost)
{
	struct mt_tally *stacks = mt_tally__new(&(struct mt_tally_spec){ .dims = MT_DIM(STACK) });
	union mt_label labels[MT_NR_DIMS];

	mt_for_each_row(row, tally) {
		struct mt_cell cell = { row->cell.samples, amount_of(cost, row) };

		mt_row__labels(row, labels);
		if (cell.events)
			mt_cell__add(mt_tally__cell(stacks, labels), &cell);
	}
	mt_tally__sort(stacks, events_in, NULL);
	return stacks;
}

static void add_stack(struct mt_table *table, const char *stack, const struct mt_cell *cell,
		      double total)
{
	g_auto(GStrv) frames = g_strsplit(stack ?: MT_FRAME_UNKNOWN, MT_FRAME_SEPARATOR, -1);
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned int i = g_strv_length(frames); i--;)
		g_string_append_printf(text, "%s%s", frames[i], i ? " ← " : "");
	mt_table__add_row(table);
	mt_put_share(table, NULL, "share", mt_share(cell->events, total));
	mt_put_count(table, NULL, "samples",
		     counts_samples(table->report) ? cell->samples : MT_UNKNOWN);
	mt_put_text(table, NULL, "function ← its callers", text->str);
}

static void add_table_for_people(struct mt_report *report, const struct mt_tally *stacks,
				 const struct measure *cost, double total, unsigned int top)
{
	struct mt_table *table = mt_report__table(
		report, NULL, mt_report__printf(report, "Call stacks by %s", cost->subject));
	struct mt_cell rest = {};

	mt_for_each_row(row, stacks) {
		if (mt_row__number(row, MT_DIM_STACK) == MT_OTHER ||
		    (top && mt_table__rows(table) >= top))
			mt_cell__add(&rest, &row->cell);
		else
			add_stack(table, mt_row__text(row, MT_DIM_STACK), &row->cell, total);
	}
	if (rest.events)
		add_stack(table, "(other)", &rest, total);
}

static void note_missing_callers(struct mt_report *report, const struct mt_tally *stacks,
				 double total)
{
	double with_callers = 0;

	mt_for_each_row(row, stacks)
		if (!mt_label__known(mt_row__label(row, MT_DIM_STACK)) ||
		    strstr(mt_row__text(row, MT_DIM_STACK), MT_FRAME_SEPARATOR))
			with_callers += row->cell.events;
	if (!mt_profile__has(report->profile, MT_HAS_CALLERS))
		mt_report__note(report, "This source records no callers; --source timer does.");
	else if (mt_share(with_callers, total) < LEAST_WITH_CALLERS)
		mt_report__note(
			report,
			"Most stacks have no callers. A recording needs perf's -g, and code built "
			"with -fno-omit-frame-pointer; live, .eh_frame does too.");
}

static void note_lost_callers(struct mt_report *report, const struct mt_tally *tally)
{
	__u64 lost = 0;

	mt_for_each_row(row, tally)
		if (g_str_has_prefix(mt_row__text(row, MT_DIM_STACK) ?: "", MT_FRAME_LOST))
			lost += row->cell.samples;
	if (lost)
		mt_report__note(
			report,
			"The callers of %s samples were lost, because new stacks came faster "
			"than they were read. A lower rate helps.",
			mt_report__count(report, lost));
}

/* Each function as a stack of one frame. */
static struct mt_tally *from_functions(const struct mt_tally *functions)
{
	struct mt_tally *stacks =
		mt_tally__new(&(struct mt_tally_spec){ .dims = stacks_tally.dims });
	union mt_label labels[MT_NR_DIMS];

	mt_for_each_row(row, functions) {
		g_autofree char *frame = mt_frame__name(mt_row__text(row, MT_DIM_SYM));

		mt_row__labels(row, labels);
		labels[MT_DIM_STACK] = mt_label__new(frame);
		mt_cell__add(mt_tally__cell(stacks, labels), &row->cell);
		mt_label__unref(labels[MT_DIM_STACK]);
	}
	return stacks;
}

/* A copy that can be sorted, or NULL. */
static struct mt_tally *stacks_in(struct mt_report *report)
{
	const struct mt_profile *profile = report->profile;
	const struct mt_tally *tally = mt_profile__get(profile, &stacks_tally);

	if (tally)
		return mt_tally__group(tally, stacks_tally.dims);
	tally = mt_profile__get(profile, &functions_tally);
	if (!tally)
		return NULL;
	mt_report__note(report, "This profile was saved without --stacks, so it has no callers.");
	return from_functions(tally);
}

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_array_append_val(wanted->tallies, stacks_tally);
	g_array_append_val(wanted->tallies, functions_tally);
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	g_autoptr(MtTally) tally = stacks_in(report), stacks = NULL;
	g_autoptr(GArray) measures = NULL;
	const struct measure *cost;
	double total;

	if (!tally)
		return mt_fail(MT_EXIT_FAILURE,
			       "this profile holds no call stacks; save it again with --stacks");
	measures = measures_of(report, tally);
	cost = &g_array_index(measures, struct measure, measures->len - 1);
	total = total_of(cost, tally->rows);
	stacks = costs_by_stack(tally, cost);
	if (request->for_people)
		add_table_for_people(report, stacks, cost, total, request->top);
	else
		add_table_for_programs(report, tally, (struct measure *)measures->data,
				       measures->len);
	if (mt_profile__get(report->profile, &stacks_tally))
		note_missing_callers(report, stacks, total);
	note_lost_callers(report, tally);
	mt_measures__note_folding(report, tally, MT_DIM(STACK));
	return 0;
}

const struct mt_view mt_view_stacks = { .name = "stacks", .needs = needs, .build = build };

static void needs_both(const struct mt_request *request, struct mt_needs *wanted)
{
	mt_view_code.needs(request, wanted);
	needs(request, wanted);
}

static int build_both(struct mt_report *report, const struct mt_request *request)
{
	return mt_view_code.build(report, request) ?: build(report, request);
}

const struct mt_view mt_view_code_and_stacks = {
	.name = "code",
	.has_all_causes = true,
	.needs = needs_both,
	.build = build_both,
};
