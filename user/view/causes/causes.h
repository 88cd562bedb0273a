/* SPDX-License-Identifier: GPL-2.0 */
/* Rules find the causes of a profile's waits. Views select among them, and formats print them. */
#ifndef MT_CAUSES_H
#define MT_CAUSES_H

#include "view/measures.h"
#include "view/view.h"

struct mt_hot_site;

/* What the rules of one profile share. */
struct mt_diagnosis {
	struct mt_report *report;
	const struct mt_request *request;
	const struct mt_rule *rule; /* the one that runs */
	struct mt_ranking *owners;
};

#define MT_TALLIES(...)                       \
	(const struct mt_tally_spec *const[]) \
	{                                     \
		__VA_ARGS__, NULL             \
	}

struct mt_rule {
	const char *view;			    /* the one that shows its evidence */
	const struct mt_tally_spec *const *tallies; /* ends with NULL */
	/* Called only if the profile has all its tallies. */
	void (*check)(struct mt_diagnosis *diagnosis, const struct mt_tally **tallies);
};

/* Both go by the rules of @view. */
void mt_causes__needs(const struct mt_view *view, const struct mt_request *request,
		      struct mt_needs *needs);
/* Sets report->causes. */
void mt_causes__find(const struct mt_view *view, const struct mt_request *request,
		     struct mt_report *report);
bool mt_cause__suits(const struct mt_cause *cause, const struct mt_view *view);

/* In the unit of a cause's cost: CPU time, else cycles waited, else events. */
double mt_diagnosis__cost(const struct mt_diagnosis *diagnosis, const GPtrArray *rows);
/*
 * The rule sets cause, cost, evidence and fix. The places that it leaves out become the commonest
 * of @rows. Equal causes in one function add up, and the costliest of them gives the words.
 */
void mt_diagnosis__add(struct mt_diagnosis *diagnosis, struct mt_cause cause,
		       const GPtrArray *rows);

#endif
