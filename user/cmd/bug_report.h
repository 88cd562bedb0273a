/* SPDX-License-Identifier: GPL-2.0 */
/*
 * doctor --verify --bug-report: the machine, its plans, and the words that its driver gave for
 * memtrace's own workloads. The file is a fixture for tests/fixtures/machines as it stands.
 */
#ifndef MT_BUG_REPORT_H
#define MT_BUG_REPORT_H

#include "arch/machine.h"
#include "gather/gather.h"
#include "view/report.h"

struct mt_bug_report;

struct mt_bug_report *mt_bug_report__new(void);
void mt_bug_report__free(struct mt_bug_report *bug);

typedef struct mt_bug_report MtBugReport;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtBugReport, mt_bug_report__free)

/* Has it collect the words of the run that @needs is for. */
void mt_bug_report__begin_workload(struct mt_bug_report *bug, struct mt_needs *needs);
void mt_bug_report__end_workload(struct mt_bug_report *bug, const char *name,
				 const struct mt_profile *profile);
/* @report is doctor's. */
int mt_bug_report__write(const struct mt_bug_report *bug, const struct mt_machine *machine,
			 const struct mt_report *report, const char *path);

#endif
