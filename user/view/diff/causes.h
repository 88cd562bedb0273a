/* SPDX-License-Identifier: GPL-2.0 */
/* The causes that came and went between the sides of a diff. */
#ifndef MT_DIFF_CAUSES_H
#define MT_DIFF_CAUSES_H

#include "view/diff/run.h"

struct mt_cause_change {
	const struct mt_run_cause *cause; /* as the last run that has it says */
	const char *owner;		  /* NULL if it is of the whole run */
	struct mt_change change;
};

/* For struct mt_diff_run. */
GPtrArray *mt_run_causes__of(const struct mt_profile *profile, const struct mt_request *request);
/* Of struct mt_cause_change, the greatest rise first. NULL unless every run can tell its causes. */
GArray *mt_runs__causes(const struct mt_runs *runs);

#endif
