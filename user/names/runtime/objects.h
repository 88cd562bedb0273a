/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the object that a sample accessed. The header in its snapshot is proof. Any other is read
 * later, when the object may have moved, so it counts only if the samples of that site agree.
 */
#ifndef MT_OBJECTS_H
#define MT_OBJECTS_H

#include "names/runtime/managed.h"

struct mt_object_finder;

struct mt_object_finder *mt_object_finder__new(const struct mt_managed *runtime, void *state,
					       struct mt_remote *remote,
					       const struct mt_snapshot_plan *plan);
void mt_object_finder__free(struct mt_object_finder *finder);
void mt_object_finder__forget(struct mt_object_finder *finder);

/* For both, @snapshot may be NULL. Equal instructions of one @origin share their votes. */
void mt_object_finder__vote(struct mt_object_finder *finder, const struct mt_query *query,
			    __u64 origin, const struct mt_snapshot *snapshot);
/* Leaves NULL for what is unknown. The caller frees both. */
void mt_object_finder__name(struct mt_object_finder *finder, const struct mt_query *query,
			    __u64 origin, const struct mt_snapshot *snapshot, char **type,
			    char **field);

#endif
