/* SPDX-License-Identifier: GPL-2.0 */
/* A tally in the making, and the addresses or readings that it takes besides sums. */
#ifndef MT_DRAFT_H
#define MT_DRAFT_H

#include "profile/profile.h"

struct mt_draft;

/* Labels of the dimensions @deferred are numbers for now. Gauges are read only if @live. */
struct mt_draft *mt_draft__new(const struct mt_tally_spec *spec, __u64 deferred, bool live);
void mt_draft__free(struct mt_draft *draft);

const struct mt_tally_spec *mt_draft__spec(const struct mt_draft *draft);
/* The tally in the making, which may be shrunk. */
struct mt_tally *mt_draft__tally(struct mt_draft *draft);
/* For a draft with sketches: @cell is that of @labels, and has the sums already. */
void mt_draft__add_addresses(struct mt_draft *draft, struct mt_cell *cell, const struct mt_key *key,
			     const struct mt_sums *sums, const union mt_label *labels);
/* For a draft with a gauge: reads it for the subject of @labels, if that is due. */
void mt_draft__read_gauge(struct mt_draft *draft, const struct mt_key *key,
			  const union mt_label *labels);
/* Hands over the tally so far, and begins the next. */
struct mt_tally *mt_draft__take(struct mt_draft *draft);

#endif
