/* SPDX-License-Identifier: GPL-2.0 */
/* What object.c and held.c share. */
#ifndef MT_OBJECTS_H
#define MT_OBJECTS_H

#include "names/object.h"

struct mt_objects {
	bool live;
	GHashTable *all;       /* the objects that a new mapping can refer to */
	GHashTable *build_ids; /* by name */
	GQueue held;	       /* those that the opener has a handle of, last used first */
	__u64 serial;
	__u64 recorded_by_ns;
	size_t bytes;
	const struct mt_image_ops *image_ops;
	mt_was_alive_fn *was_alive;
	void *context;
};

/* With the identity of @like, but one that no mapping refers to. */
struct mt_object *mt_objects__create(struct mt_objects *objects, const struct mt_object *like);
/* Has the opener keep the file within reach, without waiting for that. */
void mt_object__hold(struct mt_object *object, const struct mt_mapper *mapper, __u64 content);

#endif
