// SPDX-License-Identifier: GPL-2.0
/* false-sharing and true-sharing: cores fight over a line. */
#include "view/causes/causes.h"
#include "view/lines/details.h"

static void add_line(struct mt_diagnosis *diagnosis, const struct mt_line *line)
{
	struct mt_report *report = diagnosis->report;
	bool is_false = line->verdict.sharing == MT_SHARING_FALSE;
	double cost = diagnosis->owners->by_wait ? mt_cell__wait(&line->found->cell) : line->cost;

	if (!is_false && line->verdict.sharing != MT_SHARING_TRUE)
		return;
	mt_diagnosis__add(
		diagnosis,
		(struct mt_cause){
			.cause = is_false ? "false-sharing" : "true-sharing",
			.cost = cost > 0 ? cost : 0,
			.samples = line->found->cell.samples,
			.data = mt_line__data(line),
			.evidence = mt_report__printf(
				report,
				"%s samples found that another core had just used the line.",
				mt_report__count(report, line->found->cell.samples)),
			.fix = mt_line__advice(line, report),
		},
		line->rows);
}

static void check(struct mt_diagnosis *diagnosis, const struct mt_tally **tallies)
{
	g_auto(MtContention) contention = {};

	if (!mt_contention__find(&contention, diagnosis->report->profile, tallies,
				 diagnosis->request->line_size))
		mt_for_each(struct mt_line, line, contention.lines)
			add_line(diagnosis, line);
}

const struct mt_rule mt_rule_sharing = { "lines", mt_line_tallies, MT_NR_LINE_TALLIES, check };
