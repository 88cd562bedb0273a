/* SPDX-License-Identifier: GPL-2.0 */
/* A format prints any report. */
#ifndef MT_FORMAT_H
#define MT_FORMAT_H

#include <stdio.h>
#include "view/report.h"

struct mt_output {
	FILE *file;
	bool colour;
	unsigned int columns; /* of the terminal, or 0 */
	bool series;	      /* one of many reports, as with --interval */
	unsigned int printed; /* how many came before */
};

struct mt_format {
	const char *name;
	bool for_people;       /* tables are cut to their top rows unless -n says otherwise */
	bool repeats;	       /* several reports can follow each other in one file */
	bool holds_every_view; /* unless one is named */
	bool needs_stacks;     /* it prints the table of mt_view_stacks, and nothing else */
	bool binary;
	/* Returns 0 or a failure. The caller flushes the file and checks it for errors. */
	int (*print)(const struct mt_report *report, const struct mt_output *output);
};

/* Ends with NULL. The first is the default. */
extern const struct mt_format *const mt_formats[];

/* For a format with no place for notes and losses: says them on stderr. */
void mt_format__warn_of_limits(const struct mt_report *report, const struct mt_output *output);

#endif
