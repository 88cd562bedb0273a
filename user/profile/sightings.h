/* SPDX-License-Identifier: GPL-2.0 */
/* The tally behind the heat view: an even choice among the samples that have an address. */
#ifndef MT_SIGHTINGS_H
#define MT_SIGHTINGS_H

#include "profile/dim.h"
#include "profile/hot_set.h"

/* A cell counts the chosen samples, and the events of all that they stand for. */
#define MT_TALLY_SIGHTINGS "heat-sightings"
#define MT_DIMS_SIGHTING                                                             \
	(MT_DIM(OWNER) | MT_DIM(PID) | MT_DIM(COMM) | MT_DIM(OP) | MT_DIM(MAPPING) | \
	 MT_DIM(ACTIVITY) | MT_DIM(PAGE) | MT_DIM(PAGE_SPOT) | MT_DIM(MOMENT))
#define MT_MAX_SIGHTINGS 65536

#endif
