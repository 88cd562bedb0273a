// SPDX-License-Identifier: GPL-2.0
/* lines: the cache lines that cores fight over, and whether padding would help. */
#include <math.h>
#include "base/error.h"
#include "profile/region.h"
#include "view/lines/details.h"
#include "view/measures.h"
#include "view/summary.h"

#define MAX_LINES	4000
#define LINES_IN_DETAIL 5
#define OFFSETS_A_LINE	10
/* What the timer needs to suspect a line. */
#define LEAST_FINDS	 3
#define LEAST_SLOW_FINDS 10
#define LEAST_SLOW_SHARE 0.33
#define LEAST_SHARE	 0.01
#define BUSY_SAMPLES	 10

#define OF_LINE \
	(MT_DIM(LINE_SPOT) | MT_DIM(LINE) | MT_DIM(OWNER) | MT_DIM(EVIDENCE) | MT_DIM(CHANGED))
#define OF_USE                                                                            \
	(OF_LINE | MT_DIM(BYTE) | MT_DIM(PID) | MT_DIM(COMM) | MT_DIM(TID) | MT_DIM(OP) | \
	 MT_DIM(LOCK) | MT_DIM(DSO) | MT_DIM(REGION) | MT_DIM(VAR) | MT_DIM(FIELD))

enum {
	TOTALS,
	EVIDENCE, /* apart from the details, so that its counts stay exact when those are folded */
	DETAILS,
	NR_TALLIES
};

static const struct mt_tally_spec specs[NR_TALLIES] = {
	[TOTALS] = { .name = "line-totals",
		     .dims = MT_DIM(PID) | MT_DIM(OP) | MT_DIM(EVIDENCE) | MT_DIM(LINE_KEPT),
		     .kept = MT_DIM(EVIDENCE) | MT_DIM(LINE_KEPT),
		     .max_rows = 20000 },
	[EVIDENCE] = { .name = "line-evidence",
		       .dims = OF_LINE,
		       .kept = OF_LINE & ~MT_DIM(CHANGED),
		       .required = MT_DIM(LINE_SPOT) | MT_DIM(EVIDENCE),
		       .max_rows = 20000 },
	[DETAILS] = { .name = "line-details",
		      .dims = OF_USE | MT_DIM(SYM) | MT_DIM(SRCLINE),
		      .kept = OF_USE,
		      .required = MT_DIM(BYTE),
		      .max_rows = 50000 },
};

struct lines {
	struct mt_report *report;
	const struct mt_request *request;
	const struct mt_tally *gathered[NR_TALLIES];
	unsigned int size;
	bool by_timer, sees_stores;
	__u64 addressed, passed_over; /* samples */
	__u64 counts[MT_NR_EVIDENCES];
	double evidence_events;
	struct mt_tally *process_times;
	GPtrArray *found; /* struct mt_line, worst first */
	unsigned int hidden;
};

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_array_append_vals(wanted->tallies, specs, NR_TALLIES);
}

static int choose_size(struct lines *lines)
{
	const struct mt_profile *profile = lines->report->profile;
	__u64 gathered = json_integer_value(json_object_get(profile->facts, "gathered_line_size"));

	if (!mt_is_line_size(gathered))
		return mt_fail(MT_EXIT_FAILURE,
			       "these runs were gathered with lines of different sizes; read them "
			       "one at a time");
	lines->size = lines->request->line_size ?: gathered;
	if (lines->size < gathered || (lines->by_timer && lines->size != gathered))
		return mt_fail(
			MT_EXIT_FAILURE,
			"this profile was gathered with lines of %llu bytes; give --line-size "
			"%u when saving",
			gathered, lines->size);
	return 0;
}

static void add_totals(struct lines *lines)
{
	mt_for_each_row(row, lines->gathered[TOTALS]) {
		__u64 evidence = mt_row__number(row, MT_DIM_EVIDENCE);
		__u64 kept = mt_row__number(row, MT_DIM_LINE_KEPT);

		lines->sees_stores |= mt_row__number(row, MT_DIM_OP) == MT_OP_STORE;
		lines->addressed += kept != MT_UNKNOWN ? row->cell.samples : 0;
		lines->passed_over += kept ? 0 : row->cell.samples;
		if (evidence >= MT_NR_EVIDENCES)
			continue;
		lines->counts[evidence] += row->cell.samples;
		lines->evidence_events += row->cell.events;
	}
	lines->process_times = mt_tally__group(lines->gathered[TOTALS], MT_DIM(PID));
}

/* The rows that still know their line, by lines of the size that was asked for. */
static struct mt_tally *by_whole_lines(const struct lines *lines, int which)
{
	struct mt_tally *whole =
		mt_tally__new(&(struct mt_tally_spec){ .dims = specs[which].dims });
	union mt_label labels[MT_NR_DIMS];

	mt_for_each_row(row, lines->gathered[which]) {
		mt_row__labels(row, labels);
		if (!mt_label__known(labels[MT_DIM_LINE_SPOT]) ||
		    (which == DETAILS && labels[MT_DIM_BYTE].number >= lines->size))
			continue;
		labels[MT_DIM_BYTE].number =
			(labels[MT_DIM_BYTE].number + labels[MT_DIM_LINE_SPOT].number) %
			lines->size;
		labels[MT_DIM_LINE_SPOT].number &= -(__u64)lines->size;
		if (mt_label__known(labels[MT_DIM_LINE]))
			labels[MT_DIM_LINE].number &= -(__u64)lines->size;
		mt_cell__add(mt_tally__cell(whole, labels), &row->cell);
	}
	return whole;
}

/* Samples from before the line was watched are taken to be like those that were. */
static double contended_time(const struct mt_line *line)
{
	double all = 0, watched = 0, disturbed = 0;

	mt_for_each(struct mt_row, row, line->rows) {
		all += row->cell.events;
		if (!mt_label__known(mt_row__label(row, MT_DIM_CHANGED)))
			continue;
		watched += row->cell.events;
		if (mt_row__number(row, MT_DIM_EVIDENCE) == MT_EVIDENCE_TIMER)
			disturbed += row->cell.events;
	}
	return watched ? all * disturbed / watched : 0;
}

static double time_of_users(const struct lines *lines, const struct mt_line *line)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	double time = 0;

	mt_for_each(struct mt_row, row, line->rows) {
		struct mt_row *process = mt_tally__find(lines->process_times, row);

		if (process && g_hash_table_add(seen, process))
			time += process->cell.events;
	}
	return time;
}

/*
 * Changed bytes prove a writer. Slow reads alone also come from a busy neighbour that evicts the
 * line now and then, so they must be the rule, on a line that two threads were seen to use.
 */
static bool finds_convince(const struct mt_line *line)
{
	__u64 finds = line->counts[MT_EVIDENCE_TIMER], watched = 0, changed = 0;

	mt_for_each(struct mt_row, row, line->rows) {
		union mt_label bytes = mt_row__label(row, MT_DIM_CHANGED);

		watched += mt_label__known(bytes) ? row->cell.samples : 0;
		changed += mt_label__known(bytes) && bytes.number ? row->cell.samples : 0;
	}
	return changed >= LEAST_FINDS || (line->verdict.threads > 1 && finds >= LEAST_SLOW_FINDS &&
					  finds >= LEAST_SLOW_SHARE * watched);
}

/* Returns whether the line is to be reported. */
static bool weigh(struct lines *lines, struct mt_line *line)
{
	mt_for_each(struct mt_row, row, line->evidence)
		if (mt_row__number(row, MT_DIM_EVIDENCE) < MT_NR_EVIDENCES)
			line->counts[mt_row__number(row, MT_DIM_EVIDENCE)] += row->cell.samples;
	if (!lines->by_timer) {
		line->kind = line->counts[MT_EVIDENCE_HITM] >= line->counts[MT_EVIDENCE_PEER] ?
				     MT_EVIDENCE_HITM :
				     MT_EVIDENCE_PEER;
		line->cost = line->found->cell.events;
		line->share = mt_share(line->cost, lines->evidence_events);
		line->verdict = mt_verdict__of_snoops(line->rows, line->counts[MT_EVIDENCE_HITM],
						      lines->sees_stores);
		return true;
	}
	line->kind = MT_EVIDENCE_TIMER;
	line->cost = contended_time(line);
	line->share = line->cost / MAX(time_of_users(lines, line), line->cost);
	line->verdict = mt_verdict__of_watches(line->rows, line->size);
	return finds_convince(line) && line->share >= LEAST_SHARE;
}

static int worst_first(const void *a, const void *b)
{
	const struct mt_line *one = *(struct mt_line **)a, *other = *(struct mt_line **)b;

	return (one->cost < other->cost) - (one->cost > other->cost);
}

static void add_columns(const struct lines *lines, struct mt_table *table)
{
	mt_table__dim_column(table, MT_DIM_LINE, "line");
	mt_table__column(table, "verdict", "verdict", MT_TYPE_TEXT);
	mt_table__column(table, "evidence", NULL, MT_TYPE_TEXT);
	mt_table__column(table, "share", lines->by_timer ? "time" : "share", MT_TYPE_SHARE);
	mt_table__column(table, "hitm", lines->counts[MT_EVIDENCE_HITM] ? "HITM" : NULL,
			 MT_TYPE_COUNT);
	mt_table__column(table, "peer", lines->counts[MT_EVIDENCE_PEER] ? "peer" : NULL,
			 MT_TYPE_COUNT);
	mt_table__column(table, "samples", NULL, MT_TYPE_COUNT);
	mt_table__column(table, "evidence_latency_mean", "cycles", MT_TYPE_REAL);
	mt_table__column(table, "threads", "threads", MT_TYPE_COUNT);
	mt_table__dim_column(table, MT_DIM_VAR, NULL);
	mt_table__dim_column(table, MT_DIM_REGION, NULL);
	mt_table__column(table, NULL, "data", MT_TYPE_TEXT);
	mt_summary__owner_column(table);
	mt_table__column(table, "advice", NULL, MT_TYPE_TEXT);
	if (lines->request->for_people) {
		mt_table__column(table, NULL, "", MT_TYPE_TABLE);
		mt_table__column(table, NULL, "", MT_TYPE_TABLE);
	}
	mt_table__column(table, "offsets", "", MT_TYPE_TABLE);
}

static __u64 samples_of(const struct mt_line *line)
{
	__u64 samples = 0;

	mt_for_each(struct mt_row, row, line->rows)
		samples += row->cell.samples;
	return MAX(samples, line->found->cell.samples);
}

static void add_counts(const struct lines *lines, struct mt_table *table, const __u64 *counts)
{
	mt_table__number(table, lines->by_timer ? MT_UNKNOWN : counts[MT_EVIDENCE_HITM]);
	mt_table__number(table, lines->by_timer ? MT_UNKNOWN : counts[MT_EVIDENCE_PEER]);
}

static void fill_row(struct mt_table *table)
{
	while (table->next_column < table->columns->len)
		mt_table__unknown(table);
}

static const char *commonest(const GPtrArray *rows, enum mt_dim dim)
{
	return mt_label__text(dim, mt_rows__commonest(rows, dim));
}

static void add_line(const struct lines *lines, struct mt_table *table, const struct mt_line *line,
		     bool in_detail)
{
	static const char *const verdicts[] = { NULL, "false-sharing", "true-sharing",
						"read-shared" };
	const char *var = commonest(line->rows, MT_DIM_VAR);
	const char *region = commonest(line->rows, MT_DIM_REGION);
	const char *advice = mt_line__advice(line, lines->report);

	mt_table__number(table, mt_rows__commonest(line->evidence, MT_DIM_LINE).number);
	mt_table__text(table, verdicts[line->verdict.sharing]);
	mt_table__text(table, mt_evidence_names[line->kind]);
	mt_table__real(table, line->share);
	add_counts(lines, table, line->counts);
	mt_table__number(table, samples_of(line));
	mt_table__real(table, mt_cell__mean_latency(&line->found->cell));
	mt_table__number(table, line->verdict.threads ?: MT_UNKNOWN);
	mt_table__text(table, var);
	mt_table__text(table, region);
	mt_table__text(table, var ?: mt_region__short_name(region));
	mt_table__text(table, commonest(line->evidence, MT_DIM_OWNER));
	mt_table__text(table, advice);
	if (!lines->request->for_people) {
		mt_line__offsets(line, mt_table__details(table), 0);
	} else if (in_detail) {
		mt_table__text(table, advice);
		mt_line__byte_map(line, mt_table__details(table));
		mt_line__offsets(line, mt_table__details(table), OFFSETS_A_LINE);
	}
	fill_row(table);
}

static void add_rest(const struct lines *lines, struct mt_table *table, unsigned int first)
{
	__u64 counts[MT_NR_EVIDENCES] = {}, samples = 0;
	double share = 0;

	for (unsigned int i = first; i < lines->found->len; i++) {
		const struct mt_line *line = lines->found->pdata[i];

		for (int kind = 0; kind < MT_NR_EVIDENCES; kind++)
			counts[kind] += line->counts[kind];
		samples += samples_of(line);
		share += line->share;
	}
	mt_table__text(table, "(other)");
	mt_table__unknown(table);
	mt_table__unknown(table);
	/* The timer's shares are each of other processes. */
	mt_table__real(table, lines->by_timer ? NAN : share);
	add_counts(lines, table, counts);
	mt_table__number(table, samples);
	fill_row(table);
}

static void add_table(const struct lines *lines)
{
	const char *title = mt_report__printf(
		lines->report,
		lines->by_timer ?
			"Suspected cache lines (%u bytes), with their share of their "
			"processes' CPU time" :
			"Contended cache lines (%u bytes), by accesses that another core's "
			"cache served",
		lines->size);
	struct mt_table *table = mt_report__table(lines->report, "rows", title);
	unsigned int shown =
		MIN(MIN(lines->request->top ?: MAX_LINES, MAX_LINES), lines->found->len);

	add_columns(lines, table);
	for (unsigned int i = 0; i < shown; i++)
		add_line(lines, table, lines->found->pdata[i], i < LINES_IN_DETAIL);
	if (shown < lines->found->len)
		add_rest(lines, table, shown);
}

static void explain_none(const struct lines *lines)
{
	struct mt_report *report = lines->report;
	enum mt_source source = report->profile->source;

	if (source == MT_SOURCE_FAULTS)
		mt_report__finding(report, "Page faults do not show which cores use a line. Try "
					   "--source timer, or precise.");
	else if (!lines->addressed)
		mt_report__finding(report,
				   "No sample has a data address, so no line can be judged.");
	else if (lines->by_timer)
		mt_report__finding(
			report, "No line is suspected: none was seen to take 1%% of its process's "
				"time while "
				"another CPU kept writing it. Sharing through plain stores can be "
				"missed, because the timer seldom lands on them. So can a "
				"contended mutex.");
	else
		mt_report__finding(
			report,
			"No contended line was seen: none of the %s samples with an address "
			"reports a HITM or a peer snoop.",
			mt_report__count(report, lines->addressed));
}

/* A line can be judged only from when it is on the list of those to watch. */
static void account_for_watches(const struct lines *lines)
{
	g_autoptr(MtTally) spots = mt_tally__group(lines->gathered[DETAILS], MT_DIM(LINE_SPOT));
	g_autoptr(GHashTable) members = mt_tally__members(lines->gathered[DETAILS], spots);
	__u64 watched = 0, missed = 0;

	mt_for_each_row(spot, spots) {
		__u64 before = watched;

		mt_for_each(struct mt_row, row, (GPtrArray *)g_hash_table_lookup(members, spot))
			if (mt_label__known(mt_row__label(row, MT_DIM_CHANGED)))
				watched += row->cell.samples;
		if (watched - before < LEAST_FINDS && spot->cell.samples >= BUSY_SAMPLES &&
		    spot->cell.samples >= LEAST_SHARE * lines->addressed &&
		    mt_label__known(mt_row__label(spot, MT_DIM_LINE_SPOT)))
			missed += spot->cell.samples;
	}
	json_object_set_new(lines->report->fields, "watched_samples", json_integer(watched));
	if (missed)
		mt_report__finding(lines->report,
				   "Busy lines with %s samples were not judged: they were used too "
				   "briefly, or are a device's memory. Sample for longer.",
				   mt_report__count(lines->report, missed));
}

static void add_notes(const struct lines *lines)
{
	struct mt_report *report = lines->report;
	__u64 folded =
		lines->passed_over + mt_tally__folded(lines->gathered[DETAILS], MT_DIM(LINE_SPOT));
	__u64 unplaced = lines->counts[MT_EVIDENCE_HITM] + lines->counts[MT_EVIDENCE_PEER];

	mt_for_each(struct mt_line, line, lines->found)
		unplaced -= MIN(unplaced, line->found->cell.samples);
	json_object_set_new(report->fields, "line_size", json_integer(lines->size));
	json_object_set_new(report->fields, "folded_samples", json_integer(folded));
	if (lines->found->len && lines->by_timer)
		mt_report__note(
			report,
			"The timer cannot count HITMs. It suspects a line that others kept writing "
			"while a tick held its user still. A fix may save less than its share.");
	if (lines->found->len && !lines->by_timer && !lines->sees_stores)
		mt_report__note(report,
				"No store was sampled, so writers are inferred from loads.");
	if (lines->found->len > MAX_LINES && (lines->request->top ?: G_MAXUINT) > MAX_LINES)
		mt_report__note(
			report,
			"To bound memory, all but the %d worst lines were folded into (other).",
			MAX_LINES);
	if (lines->hidden)
		mt_report__note(report,
				"Hidden, with under 1%% of the time or too few samples: %u %s.",
				lines->hidden, lines->hidden > 1 ? "lines" : "line");
	if (unplaced)
		mt_report__note(
			report,
			"%s HITMs or peer snoops are in no row: they have no address, or were "
			"folded.",
			mt_report__count(report, unplaced));
	if (folded)
		mt_report__note(
			report,
			"To bound memory, %s samples of rarely seen lines were folded, and have "
			"no offsets. Lines that are shown may lack a few of them.",
			mt_report__count(report, folded));
}

static void report_lines(struct lines *lines)
{
	g_autoptr(MtTally) evidence = by_whole_lines(lines, EVIDENCE);
	g_autoptr(MtTally) details = by_whole_lines(lines, DETAILS);
	g_autoptr(MtTally) spots = mt_tally__group(evidence, MT_DIM(LINE_SPOT));
	g_autoptr(GHashTable) evidence_of = mt_tally__members(evidence, spots);
	g_autoptr(GHashTable) details_of = mt_tally__members(details, spots);
	g_autoptr(GPtrArray) found = lines->found = g_ptr_array_new_with_free_func(g_free);

	mt_tally__sort(spots, NULL, NULL);
	mt_for_each_row(spot, spots) {
		struct mt_line line = { spot, g_hash_table_lookup(evidence_of, spot),
					g_hash_table_lookup(details_of, spot), lines->size };

		if (weigh(lines, &line))
			g_ptr_array_add(found, g_memdup2(&line, sizeof(line)));
		else
			lines->hidden++;
	}
	g_ptr_array_sort(found, worst_first);
	add_table(lines);
	if (!found->len)
		explain_none(lines);
	if (lines->by_timer)
		account_for_watches(lines);
	add_notes(lines);
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	struct lines lines = { report, request };
	int err = mt_view__find_tallies(report, specs, NR_TALLIES, lines.gathered);

	lines.by_timer = report->profile->source == MT_SOURCE_TIMER;
	err = err ?: choose_size(&lines);
	if (err)
		return err;
	add_totals(&lines);
	report_lines(&lines);
	mt_tally__free(lines.process_times);
	return 0;
}

const struct mt_view mt_view_lines = {
	.name = "lines",
	.question = "Which cache lines do cores fight over, and is the sharing false?",
	.needs_addresses = true,
	.needs = needs,
	.build = build,
};
