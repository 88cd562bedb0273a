/* SPDX-License-Identifier: GPL-2.0 */
/* doctor --verify: samples workloads with known answers. */
#ifndef MT_VERIFY_H
#define MT_VERIFY_H

#include "cmd/bug_report.h"
#include "cmd/options.h"

/* Adds the results to @report, and to @bug unless it is NULL. Returns the exit status that they
 * call for, or a failure. */
int mt_verify(const struct mt_options *options, const struct mt_machine *machine,
	      enum mt_method method, enum mt_source source, struct mt_report *report,
	      struct mt_bug_report *bug);

#endif
