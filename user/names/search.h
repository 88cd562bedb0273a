/* SPDX-License-Identifier: GPL-2.0 */
/* Where a file, or its debug information, may be. The caller checks each candidate. */
#ifndef MT_SEARCH_H
#define MT_SEARCH_H

#include "names/object.h"

struct mt_search {
	struct mt_objects *objects;
	bool (*accept)(struct mt_object *candidate, void *context);
	void *context;
};

/* Each returns a new reference to the first file that was accepted, or NULL. */
struct mt_object *mt_search__recorded(const struct mt_search *search,
				      const struct mt_object *object);
struct mt_object *mt_search__by_build_id(const struct mt_search *search, struct mt_object *beside,
					 const char *build_id);
struct mt_object *mt_search__by_debuglink(const struct mt_search *search, struct mt_object *object,
					  const char *link);
/* @path may be relative to the directory of @object. */
struct mt_object *mt_search__beside(const struct mt_search *search, struct mt_object *object,
				    const char *path);

#endif
