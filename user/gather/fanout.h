/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a labelled cell to all the drafts that want it. */
#ifndef MT_FANOUT_H
#define MT_FANOUT_H

#include "gather/draft.h"

struct mt_fanout;

/* For those of @drafts that take the observations of probes, or else for those that take samples.
 */
struct mt_fanout *mt_fanout__new(const GPtrArray *drafts, __u64 deferred, bool observations);
void mt_fanout__free(struct mt_fanout *fanout);

void mt_fanout__add(struct mt_fanout *fanout, const struct mt_key *key, const struct mt_sums *sums,
		    const union mt_label *labels);
/* Only after this do the drafts have all that was added. */
void mt_fanout__drain(struct mt_fanout *fanout);

#endif
