/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the profiles of several runs together. */
#ifndef MT_MERGE_H
#define MT_MERGE_H

#include "profile/profile.h"

/* Why the samples of the two mean different things, or NULL. The caller frees it. */
char *mt_profile__mismatch(const struct mt_profile *one, const struct mt_profile *other);

/* For two without a mismatch. Tallies and facts that they do not share are dropped. */
void mt_profile__merge(struct mt_profile *profile, const struct mt_profile *more);

#endif
