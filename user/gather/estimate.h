/* SPDX-License-Identifier: GPL-2.0 */
/* The counters source: from tallies by event to tallies by level. */
#ifndef MT_ESTIMATE_H
#define MT_ESTIMATE_H

#include "profile/profile.h"

/*
 * Afterwards a row's events are estimated accesses, scaled for multiplexing, and its event is
 * unknown. Samples still add up, but say nothing about any one level.
 */
void mt_estimate__levels(struct mt_profile *profile);

#endif
