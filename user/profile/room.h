/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a set of tallies within what the bound on memory leaves them. */
#ifndef MT_ROOM_H
#define MT_ROOM_H

#include "profile/tally.h"

/* All zeros at first. */
struct mt_room {
	size_t spare_bytes; /* by which they may grow before the next look */
};

/* Whether it is time for mt_room__fit(), now that a cell was added to each of @tallies. */
bool mt_room__is_due(struct mt_room *room, unsigned int tallies);
/* Folds and thins the largest until all fit. The first @nr_extra give way sooner than the rest. */
void mt_room__fit(struct mt_room *room, GPtrArray *tallies, unsigned int nr_extra);

#endif
