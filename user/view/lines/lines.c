// SPDX-License-Identifier: GPL-2.0
/* lines: the cache lines that cores fight over, and whether padding would help. */
#include <math.h>
#include "view/causes/causes.h"
#include "view/lines/advice.h"
#include "view/lines/details.h"
#include "view/lines/pairs.h"
#include "view/summary.h"

#define MAX_LINES	 4000
#define LINES_IN_DETAIL	 5
#define OFFSETS_A_LINE	 10
#define PAIRS_FOR_PEOPLE 10
#define BUSY_SAMPLES	 10

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_array_append_vals(wanted->tallies, mt_line_tallies, MT_NR_LINE_TALLIES);
	mt_causes__needs(&mt_view_lines, request, wanted);
}

static __u64 samples_of(const struct mt_line *line)
{
	return MAX(mt_rows__sum(line->rows).samples, line->found->cell.samples);
}

static void put_counts(const struct mt_contention *contention, struct mt_table *table, double share,
		       const __u64 *counts, __u64 samples)
{
	mt_put_share(table, "share", contention->by_watches ? "time" : "share", share);
	mt_put_count(table, "hitm", contention->counts[MT_EVIDENCE_HITM] ? "HITM" : NULL,
		     contention->tells_hitms ? counts[MT_EVIDENCE_HITM] : MT_UNKNOWN);
	mt_put_count(table, "peer", contention->counts[MT_EVIDENCE_PEER] ? "peer" : NULL,
		     contention->by_watches ? MT_UNKNOWN : counts[MT_EVIDENCE_PEER]);
	if (contention->counts[MT_EVIDENCE_REMOTE])
		mt_put_count(table, "remote", "remote", counts[MT_EVIDENCE_REMOTE]);
	mt_put_count(table, "samples", NULL, samples);
}

/* Then the report has opened with that advice. */
static bool is_a_cause(const struct mt_report *report, const char *advice)
{
	mt_for_each(struct mt_cause, cause, report->causes)
		if (g_str_has_suffix(advice, cause->fix))
			return true;
	return false;
}

static void add_line(const struct mt_contention *contention, struct mt_table *table,
		     const struct mt_line *line, bool for_people)
{
	static const char *const verdicts[] = { NULL, "false-sharing", "true-sharing",
						"read-shared" };
	const char *advice = mt_line__advice(line, table->report);

	mt_table__add_row(table);
	mt_put_address(table, "line", "line",
		       mt_rows__commonest(line->evidence, MT_DIM_LINE).number);
	mt_put_text(table, "verdict", "verdict", verdicts[line->verdict.sharing]);
	mt_put_text(table, "evidence", NULL, mt_evidence_names[line->kind]);
	put_counts(contention, table, line->share, line->counts, samples_of(line));
	mt_put_real(table, "evidence_latency_mean", "cycles",
		    mt_cell__mean_latency(&line->found->cell));
	mt_put_count(table, "threads", "threads", line->verdict.threads ?: MT_UNKNOWN);
	mt_put_text(table, "var", NULL, mt_rows__text(line->rows, MT_DIM_VAR));
	mt_put_text(table, "region", NULL, mt_rows__text(line->rows, MT_DIM_REGION));
	mt_put_text(table, NULL, "data", mt_line__data(line));
	mt_put_owner(table, mt_rows__text(line->evidence, MT_DIM_OWNER));
	mt_put_text(table, "advice", NULL, advice);
	if (!for_people) {
		mt_line__offsets(line, mt_put_table(table, "offsets", ""), 0);
	} else if (mt_table__rows(table) <= LINES_IN_DETAIL) {
		mt_put_text_as(table, NULL, "", MT_TYPE_TABLE,
			       is_a_cause(table->report, advice) ? NULL : advice);
		mt_line__byte_map(line, mt_put_table(table, NULL, ""));
		mt_line__offsets(line, mt_put_table(table, "offsets", ""), OFFSETS_A_LINE);
	}
}

static void add_rest(const struct mt_contention *contention, struct mt_table *table)
{
	__u64 counts[MT_NR_EVIDENCES] = {}, samples = 0;
	double share = 0;

	for (unsigned int i = mt_table__rows(table); i < contention->lines->len; i++) {
		const struct mt_line *line = contention->lines->pdata[i];

		for (int kind = 0; kind < MT_NR_EVIDENCES; kind++)
			counts[kind] += line->counts[kind];
		samples += samples_of(line);
		share += line->share;
	}
	mt_table__add_row(table);
	mt_put_text_as(table, "line", "line", MT_TYPE_ADDRESS, "(other)");
	/* Shares of time are each of other processes. */
	put_counts(contention, table, contention->by_watches ? NAN : share, counts, samples);
}

static void add_table(const struct mt_contention *contention, struct mt_report *report,
		      const struct mt_request *request)
{
	static const struct mt_row no_row;
	static const GPtrArray no_rows;
	const char *title = mt_report__printf(report,
					      contention->by_watches ?
						      "Suspected cache lines (%u bytes), with "
						      "their share of their processes' CPU time" :
						      "Contended cache lines (%u bytes), by "
						      "accesses that another core's cache served",
					      contention->size);
	struct mt_table *table = mt_report__table(report, "rows", title);
	unsigned int shown = MIN(MIN(request->top ?: MAX_LINES, MAX_LINES), contention->lines->len);

	add_line(contention, table,
		 &(struct mt_line){ &no_row, &no_rows, &no_rows, contention->size },
		 request->for_people);
	mt_table__drop_rows(table);
	for (unsigned int i = 0; i < shown; i++)
		add_line(contention, table, contention->lines->pdata[i], request->for_people);
	if (shown < contention->lines->len)
		add_rest(contention, table);
}

static void explain_none(const struct mt_contention *contention, struct mt_report *report)
{
	if (report->profile->info.unit == MT_UNIT_FAULTS)
		mt_report__finding(report, "Page faults do not show which cores use a line. Try "
					   "--source timer, or precise.");
	else if (!contention->addressed)
		mt_report__finding(report,
				   "No sample has a data address, so no line can be judged.");
	else if (contention->by_watches)
		mt_report__finding(
			report,
			"No line is suspected: none was seen to take 1%% of its process's time "
			"while another CPU kept writing it. Sharing through plain stores can be "
			"missed, because the timer seldom lands on them. So can a "
			"contended mutex.");
	else
		mt_report__finding(
			report,
			"No contended line was seen: none of the %s samples with an address "
			"reports a HITM or a peer snoop.",
			mt_report__count(report, contention->addressed));
}

/* A line can be judged only from when it is on the list of those to watch. */
static void account_for_watches(const struct mt_contention *contention, struct mt_report *report)
{
	__u64 watched = 0, missed = 0;

	mt_for_each_row(line, contention->details_of->groups) {
		__u64 before = watched;

		mt_for_each(struct mt_row, row, mt_ranking__members(contention->details_of, line))
			if (mt_label__known(mt_row__label(row, MT_DIM_CHANGED)))
				watched += row->cell.samples;
		if (watched - before < MT_LEAST_FINDS && line->cell.samples >= BUSY_SAMPLES &&
		    line->cell.samples >= MT_LEAST_LINE_SHARE * contention->addressed)
			missed += line->cell.samples;
	}
	json_object_set_new(report->fields, "watched_samples", json_integer(watched));
	if (missed)
		mt_report__finding(report,
				   "Busy lines with %s samples were not judged: they were used too "
				   "briefly, or are a device's memory. Sample for longer.",
				   mt_report__count(report, missed));
}

static void add_notes(const struct mt_contention *contention, struct mt_report *report,
		      unsigned int top, __u64 folded)
{
	__u64 unplaced =
		contention->counts[MT_EVIDENCE_HITM] + contention->counts[MT_EVIDENCE_PEER];

	mt_for_each(struct mt_line, line, contention->lines)
		unplaced -= MIN(unplaced,
				line->counts[MT_EVIDENCE_HITM] + line->counts[MT_EVIDENCE_PEER]);
	json_object_set_new(report->fields, "line_size", json_integer(contention->size));
	json_object_set_new(report->fields, "folded_samples", json_integer(folded));
	if (contention->lines->len && contention->by_watches)
		mt_report__note(
			report,
			"The timer cannot count HITMs. It suspects a line that others kept writing "
			"while a tick held its user still. A fix may save less than its share.");
	if (contention->lines->len && !contention->by_watches && !contention->sees_stores)
		mt_report__note(report,
				"No store was sampled, so writers are inferred from loads.");
	if (contention->lines->len > MAX_LINES && (top ?: G_MAXUINT) > MAX_LINES)
		mt_report__note(
			report,
			"To bound memory, all but the %d worst lines were folded into (other).",
			MAX_LINES);
	if (contention->hidden)
		mt_report__note(report,
				"Hidden, with under 1%% of the time or too few samples: %u %s.",
				contention->hidden, contention->hidden > 1 ? "lines" : "line");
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

static int build(struct mt_report *report, const struct mt_request *request)
{
	const struct mt_tally *tallies[MT_NR_LINE_TALLIES];
	g_auto(MtContention) contention = {};
	int err = mt_view__find_tallies(report, mt_line_tallies, MT_NR_LINE_TALLIES, tallies) ?:
			  mt_contention__find(&contention, report->profile, tallies,
					      request->line_size);

	if (err)
		return err;
	add_table(&contention, report, request);
	mt_contention__add_pairs(&contention, report,
				 request->for_people ?
					 MIN(request->top ?: G_MAXUINT, PAIRS_FOR_PEOPLE) :
					 request->top);
	if (!contention.lines->len)
		explain_none(&contention, report);
	if (contention.by_watches)
		account_for_watches(&contention, report);
	add_notes(&contention, report, request->top,
		  contention.passed_over +
			  mt_tally__folded(tallies[MT_LINE_DETAILS], MT_DIM(LINE_ID)));
	return 0;
}

const struct mt_view mt_view_lines = {
	.name = "lines",
	.question = "Which cache lines do cores fight over, and is the sharing false?",
	.needs_addresses = true,
	.needs = needs,
	.build = build,
};
