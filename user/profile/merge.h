/* SPDX-License-Identifier: GPL-2.0 */
/* Fits profiles from files to each other, and to what a view needs. */
#ifndef MT_MERGE_H
#define MT_MERGE_H

#include "profile/profile.h"

/* Why the samples of the two mean different things, or NULL. The caller frees it. */
char *mt_profile__mismatch(const struct mt_profile *one, const struct mt_profile *other);
/* A tally of @other that @profile cannot give, so that their sum would lack it; or NULL. */
const struct mt_tally *mt_profile__lacks(const struct mt_profile *profile,
					 const struct mt_profile *other);
/* For two without a mismatch. Totals add up exactly, in any order. */
void mt_profile__merge(struct mt_profile *profile, const struct mt_profile *more);

/* Drops from the namesake of @spec the dimensions that an earlier release had, and no view reads.
 */
void mt_profile__conform(struct mt_profile *profile, const struct mt_tally_spec *spec);
/* Drops the tallies that none of @specs, an array of them, would be made from. */
void mt_profile__keep_only(struct mt_profile *profile, const GArray *specs);
/* A copy with just those of @specs that it can give. */
struct mt_profile *mt_profile__project(const struct mt_profile *profile, const GArray *specs);
/* After loading: lets mt_profile__get() find @spec, if it can be made from the saved tallies. */
void mt_profile__provide(struct mt_profile *profile, const struct mt_tally_spec *spec);

#endif
