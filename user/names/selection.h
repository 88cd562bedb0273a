/* SPDX-License-Identifier: GPL-2.0 */
/* Which cgroups of a file -G and --container mean. */
#ifndef MT_SELECTION_H
#define MT_SELECTION_H

#include <glib.h>
#include "names/container.h"

struct mt_cgroup_selection {
	const GPtrArray *paths, *containers; /* as typed; either may be NULL */
	GHashTable *found;		     /* those that came up; NULL until one does */
};

bool mt_cgroup_selection__has(struct mt_cgroup_selection *selection, const char *path,
			      const struct mt_container *container);
/* Fails if @file had no cgroup for one of the paths or containers. */
int mt_cgroup_selection__check(const struct mt_cgroup_selection *selection, const char *file);
void mt_cgroup_selection__clear(struct mt_cgroup_selection *selection);

#endif
