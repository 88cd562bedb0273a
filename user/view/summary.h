/* SPDX-License-Identifier: GPL-2.0 */
/* The summary says what the source can tell, so it has a form for each kind of source. */
#ifndef MT_SUMMARY_H
#define MT_SUMMARY_H

#include "view/measures.h"
#include "view/view.h"

/* Every profile has it: by cgroup and container, event, op, level, snoop, TLB and lock. */
extern const struct mt_tally_spec mt_summary_tally;

/* The forms, by the unit of the source. @owners ranks the summary's tally. */
void mt_summary__levels(struct mt_report *report, const struct mt_tally *tally,
			const struct mt_ranking *owners);
void mt_summary__faults(struct mt_report *report, const struct mt_ranking *owners);
void mt_summary__time(struct mt_report *report, const struct mt_request *request);
void mt_summary__time_needs(struct mt_needs *needs);

/* "Containers", or "Commands" for a recording without cgroups. */
const char *mt_summary__owners(const struct mt_profile *profile);
/* The first column of a table of owners. */
void mt_put_owner(struct mt_table *table, const char *owner);

/* Rows of the table of where CPU time went. */
struct mt_wait;
void mt_summary__time_row(struct mt_table *table, const char *what, double ns, double all);
/* These two split the time at the program's accesses, and that in the kernel. */
void mt_summary__wait_rows(struct mt_table *table, const struct mt_wait *wait, double memory_ns);
void mt_summary__kernel_rows(struct mt_table *table, const struct mt_wait *wait);

#endif
