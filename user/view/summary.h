/* SPDX-License-Identifier: GPL-2.0 */
/* The summary says what the source can tell, so it has a form for each kind of source. */
#ifndef MT_SUMMARY_H
#define MT_SUMMARY_H

#include "view/view.h"

/* Every profile has it: by cgroup and container, event, op, level, snoop, TLB and lock. */
#define MT_SUMMARY_TALLY "summary"

struct mt_summary_form {
	unsigned int sources; /* a mask of 1 << MT_SOURCE_* */
	/* Optional, and ends with NULL: further tallies, gathered for the sources that they name.
	 */
	const struct mt_tally_spec *const *tallies;
	/* Unless it makes the table "rows" itself, that is added after it. */
	void (*build)(struct mt_report *report, const struct mt_tally *summary,
		      const struct mt_request *request);
};

extern const struct mt_summary_form mt_summary_levels, mt_summary_faults, mt_summary_timer;

/* "Containers", or "Commands" for a recording without cgroups. */
const char *mt_summary__owners(const struct mt_profile *profile);
/* The first column of a table of owners. */
void mt_summary__owner_column(struct mt_table *table);

void mt_put_owner(struct mt_table *table, const char *owner);

#endif
