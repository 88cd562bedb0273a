/* SPDX-License-Identifier: GPL-2.0 */
/* Rules find the causes of a profile's waits. Views select among them, and formats print them. */
#ifndef MT_CAUSES_H
#define MT_CAUSES_H

#include "view/measures.h"
#include "view/view.h"

/* A cause that costs less is not listed. */
#define MT_LEAST_COST_SHARE 0.05

struct mt_hot_site;

/* What the rules of one profile share. */
struct mt_diagnosis {
	struct mt_report *report;
	const struct mt_request *request;
	const struct mt_rule *rule; /* the one that runs */
	struct mt_ranking *owners;
	GPtrArray *sites; /* struct mt_hot_site, costliest first */
};

#define MT_TALLIES(...)                       \
	(const struct mt_tally_spec *const[]) \
	{                                     \
		__VA_ARGS__, NULL             \
	}

struct mt_rule {
	const char *view; /* the one that shows its evidence */
	/* Either these two. The list ends with NULL, and a profile that lacks one is not checked.
	 */
	const struct mt_tally_spec *const *tallies;
	void (*check)(struct mt_diagnosis *diagnosis, const struct mt_tally **tallies);
	/* Or this, for each site that no earlier rule has explained. */
	void (*judge)(struct mt_diagnosis *diagnosis, struct mt_hot_site *site);
};

/* Both go by the rules of @view. */
void mt_causes__needs(const struct mt_view *view, const struct mt_request *request,
		      struct mt_needs *needs);
/* Sets report->causes, and for a view that has them all report->verdict. */
void mt_causes__find(const struct mt_view *view, const struct mt_request *request,
		     struct mt_report *report);
bool mt_cause__suits(const struct mt_cause *cause, const struct mt_view *view);

/* Asks for a tally that a view can do without, and so can a source that measures no cost. */
void mt_causes__need(struct mt_needs *needs, struct mt_tally_spec spec);

/* In the unit of a cause's cost: CPU time, else cycles waited, else events. */
double mt_diagnosis__cost(const struct mt_diagnosis *diagnosis, const GPtrArray *rows);
/*
 * The rule sets cause, cost, evidence and fix. The places that it leaves out become the commonest
 * of @rows. Equal causes in one function add up, and the costliest of them gives the words.
 */
void mt_diagnosis__add(struct mt_diagnosis *diagnosis, struct mt_cause cause,
		       const GPtrArray *rows);

/* A fix that suits a Java, JavaScript or Python program better than that of the rule; or NULL. */
const char *mt_cause__runtime_fix(const struct mt_cause *cause,
				  const struct mt_diagnosis *diagnosis, const GPtrArray *rows);

/* How much could not be judged, or that all is well; or NULL. @summary are the rows of its tally.
 */
const char *mt_diagnosis__verdict(const struct mt_diagnosis *diagnosis, const GPtrArray *summary);

#endif
