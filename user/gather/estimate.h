/* SPDX-License-Identifier: GPL-2.0 */
/* The counters source: from tallies by event to tallies by level. */
#ifndef MT_ESTIMATE_H
#define MT_ESTIMATE_H

#include "profile/profile.h"

/*
 * Takes @tally. In the result, a row's events are estimated accesses, scaled for multiplexing, and
 * its event is unknown. Samples still add up, but say nothing about any one level.
 */
struct mt_tally *mt_estimate__levels(const struct mt_profile *profile, struct mt_tally *tally,
				     const struct mt_tally_spec *spec);

#endif
