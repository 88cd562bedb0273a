/* SPDX-License-Identifier: GPL-2.0 */
/* Fits profiles from files to each other, and to what a view needs. */
#ifndef MT_MERGE_H
#define MT_MERGE_H

#include "profile/profile.h"

/* Why the samples of the two mean different things, or NULL. The caller frees it. */
char *mt_profile__mismatch(const struct mt_profile *one, const struct mt_profile *other);

/* For two without a mismatch. Tallies and facts that they do not share are dropped. */
void mt_profile__merge(struct mt_profile *profile, const struct mt_profile *more);

/* Leaves under the name of @spec a tally that has its dimensions, or none. */
void mt_profile__provide(struct mt_profile *profile, const struct mt_tally_spec *spec);

#endif
