/* SPDX-License-Identifier: GPL-2.0 */
/* What changed between two sets of runs, and whether that passes the user's limits. */
#ifndef MT_DIFF_H
#define MT_DIFF_H

#include "view/diff/runs.h"
#include "view/view.h"

#define MT_DIFF_RISK 0.05

/* One limit of --fail-on. */
struct mt_gate {
	enum mt_measure measure;
	double limit; /* a share, cycles, or with is_relative a fraction of the old value */
	bool is_relative;
};

/* Appends the gates in @text to @gates. */
int mt_gates__parse(const char *text, GArray *gates);
/* Adds the verdicts to @report, and returns the exit status. */
int mt_gates__judge(const GArray *gates, const struct mt_runs *runs, struct mt_report *report);

struct mt_report *mt_diff__report(const struct mt_runs *runs, const struct mt_request *request);

/* As in JSON: "DRAM", "latency", "memory_share". */
const char *mt_measure__name(enum mt_measure measure);
/* With its sign and unit. The report owns the text. */
const char *mt_measure__difference(struct mt_report *report, enum mt_measure measure,
				   double amount);
/* As in "an operation". */
const char *mt_per__words(enum mt_per per);

#endif
