/* SPDX-License-Identifier: GPL-2.0 */
/* The label MT_DIM_MOMENT in a timeline: a stretch of the clock. */
#ifndef MT_STEP_H
#define MT_STEP_H

#include "profile/profile.h"

struct mt_step {
	__u64 start_ns, end_ns; /* since 1970, to a tenth of a second */
};

/* Later steps have greater labels. */
union mt_label mt_step__label(struct mt_step step);
struct mt_step mt_step__of(union mt_label label);
/* For how long the runs of @profile sampled in it. */
double mt_step__sampled_s(struct mt_step step, const struct mt_profile *profile);

/* Whether it asks for a timeline. */
static inline bool mt_spec__has_steps(const struct mt_tally_spec *spec)
{
	return spec->dims & MT_DIM(MOMENT) && !spec->from;
}

/* Puts all samples of the timelines among @specs into one step, from its start to its end. */
void mt_profile__as_one_step(struct mt_profile *profile, const GArray *specs);

#endif
