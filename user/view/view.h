/* SPDX-License-Identifier: GPL-2.0 */
/* A view answers one question from a profile. */
#ifndef MT_VIEW_H
#define MT_VIEW_H

#include "gather/gather.h"
#include "view/report.h"

struct mt_request {
	enum mt_dim keys[MT_NR_DIMS]; /* of --by */
	unsigned int nr_keys;
	unsigned int top; /* rows a table, the rest summed as (other); 0 for all */
	bool stacks;
	bool is_hurried;		/* no time is spent on causes */
	const struct mt_view *left_out; /* the rules of that view do not run; or NULL */
	unsigned int line_size;		/* 0 for the machine's own */
	bool for_people; /* false if only the tables that have a name will be printed */
};

struct mt_view {
	const char *name;
	const char *question; /* for --help */
	bool needs_addresses;
	bool has_all_causes; /* else those whose evidence it shows */
	/* Adds the tallies that build() will look for. */
	void (*needs)(const struct mt_request *request, struct mt_needs *needs);
	/* Fails if the profile cannot answer. It always makes a table "rows", even an empty one. */
	int (*build)(struct mt_report *report, const struct mt_request *request);
};

/* Those that other files refer to. */
extern const struct mt_view mt_view_summary, mt_view_code, mt_view_data, mt_view_lines,
	mt_view_numa, mt_view_by, mt_view_all;

/* Those that have a name on the command line, the summary first. Ends with NULL. */
extern const struct mt_view *const mt_views[];

/* Sets @tallies to the profile's tally for each of @specs, or fails. */
int mt_view__find_tallies(const struct mt_report *report, const struct mt_tally_spec *specs,
			  unsigned int count, const struct mt_tally **tallies);

/* Also says in words if there were no samples, or if detail was folded in the kernel. */
int mt_view__report(const struct mt_view *view, const struct mt_profile *profile,
		    const struct mt_request *request, struct mt_report **report);

/* The same for a part of @page, from whose causes it selects. */
int mt_view__section(const struct mt_view *view, const struct mt_report *page,
		     const struct mt_request *request, struct mt_report **section);

#endif
