// SPDX-License-Identifier: GPL-2.0
/* false-sharing and true-sharing: cores fight over a line. */
#include <math.h>
#include "view/causes/sites.h"
#include "view/lines/advice.h"

#define MAX_LINES 256

static bool is_evidence(const struct mt_row *row, const void *unused)
{
	return mt_label__known(mt_row__label(row, MT_DIM_EVIDENCE));
}

static void add_line(struct mt_diagnosis *diagnosis, const struct mt_line *line, GPtrArray *users)
{
	static const char *const finds[MT_NR_EVIDENCES] = {
		[MT_EVIDENCE_HITM] = "another core had just written the line",
		[MT_EVIDENCE_PEER] = "another core's cache had the line",
		[MT_EVIDENCE_REMOTE] = "the line came from the other socket",
		[MT_EVIDENCE_TIMER] = "another core was writing the line at that very time",
	};
	struct mt_report *report = diagnosis->report;
	bool is_false = line->verdict.sharing == MT_SHARING_FALSE;
	bool is_unproven = line->kind == MT_EVIDENCE_HITM && !line->proves_write;
	double cost = diagnosis->owners->by_wait ? fmax(mt_cell__wait(&line->found->cell), 0) :
						   line->cost;
	g_autoptr(GPtrArray) waiting = mt_rows__where(line->rows, is_evidence, NULL);

	g_ptr_array_extend(users, waiting, NULL, NULL);
	if (is_false || line->verdict.sharing == MT_SHARING_TRUE)
		mt_diagnosis__add(
			diagnosis,
			(struct mt_cause){
				.cause = is_false ? "false-sharing" : "true-sharing",
				.cost = is_false ? cost * line->verdict.false_share : cost,
				.samples = line->found->cell.samples,
				.data = mt_line__data(line),
				.evidence = mt_report__printf(
					report, "%s In %s samples, %s.",
					mt_line__conflict(line, report),
					mt_report__count(report, line->found->cell.samples),
					finds[is_unproven ? MT_EVIDENCE_PEER : line->kind]),
				.fix = mt_line__fix(line, report),
			},
			waiting);
}

static void check(struct mt_diagnosis *diagnosis, const struct mt_tally **tallies)
{
	g_autoptr(GPtrArray) users = g_ptr_array_new();
	g_auto(MtContention) contention = {};

	if (!mt_contention__find(&contention, diagnosis->report->profile, tallies,
				 diagnosis->request->line_size))
		for (unsigned int i = 0; i < MIN(contention.lines->len, MAX_LINES); i++)
			add_line(diagnosis, contention.lines->pdata[i], users);
	mt_hot_sites__explain(diagnosis, users);
}

const struct mt_rule mt_rule_sharing = { "lines",
					 MT_TALLIES(&mt_line_tallies[MT_LINE_TOTALS],
						    &mt_line_tallies[MT_LINE_EVIDENCE],
						    &mt_line_tallies[MT_LINE_DETAILS]),
					 check };
