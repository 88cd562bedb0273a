/* SPDX-License-Identifier: GPL-2.0 */
/* The counters source: from tallies by event to tallies by level. */
#ifndef MT_COUNTER_LEVELS_H
#define MT_COUNTER_LEVELS_H

#include "profile/profile.h"

/* Makes up for multiplexing, which differs from one period to the next. */
void mt_counter_levels__scale(const struct mt_profile *profile, struct mt_tally *by_event);
/*
 * In the @result, a row's events are estimated accesses, and its event is unknown. Samples still
 * add up, but say nothing about any one level.
 */
void mt_counter_levels__estimate(const struct mt_profile *profile, const struct mt_tally *by_event,
				 struct mt_tally *result);

#endif
