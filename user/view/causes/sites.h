/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions at which a profile has its cost, with all that rules ask about each. */
#ifndef MT_HOT_SITES_H
#define MT_HOT_SITES_H

#include "profile/shape.h"
#include "view/causes/causes.h"
#include "view/sizes.h"
#include "view/waits.h"

struct mt_hot_site {
	const struct mt_row *key; /* by owner, program, dso, sym, caller and offset */
	const GPtrArray *rows;	  /* with the names of its code and its data */
	double cost;
	const struct mt_wait *wait;
	const struct mt_wait *program; /* of all its program, for a site with too few probes */
	struct mt_shape shape;
	struct mt_size size;
	bool explained; /* a rule has its cause, and later ones would only name what follows */
};

extern const struct mt_tally_spec mt_hot_sites_tally;

void mt_hot_sites__needs(struct mt_needs *needs);
/* Fills diagnosis->sites, which the result lends to. NULL if the profile has no tally of them. */
struct mt_hot_sites *mt_hot_sites__new(struct mt_diagnosis *diagnosis);
void mt_hot_sites__free(struct mt_hot_sites *sites);

/* Marks the sites as explained that have one of @rows, by owner, function and source line. */
void mt_hot_sites__explain(struct mt_diagnosis *diagnosis, const GPtrArray *rows);

/* The sampled addresses in the site's busiest process, as __u64, in order. */
GArray *mt_hot_site__addresses(const struct mt_diagnosis *diagnosis,
			       const struct mt_hot_site *site);
/* How many threads of its owner were seen in its function. */
unsigned int mt_hot_site__threads(const struct mt_diagnosis *diagnosis,
				  const struct mt_hot_site *site);

/* Whether @share of its time, as its probes found it, is surely more than stray misses. */
bool mt_hot_site__is_sure(const struct mt_hot_site *site, double share);

/* As in "struct item", if it accesses a member of one; or NULL. */
const char *mt_hot_site__record(const struct mt_hot_site *site);
/* As in " over about 120 MiB", or "". */
const char *mt_hot_site__extent(const struct mt_hot_site *site, struct mt_report *report);

/* The rule sets cause, evidence and fix, and the @share of the site's cost that is due to it. */
void mt_hot_site__blame(const struct mt_hot_site *site, struct mt_diagnosis *diagnosis,
			double share, struct mt_cause cause);

#endif
