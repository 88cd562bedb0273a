/* SPDX-License-Identifier: GPL-2.0 */
/* This machine's cgroup hierarchies: v2, and one controller's of v1. */
#ifndef MT_HIERARCHY_H
#define MT_HIERARCHY_H

#include <stdbool.h>
#include <glib.h>

/* "memory", or "cpu" where v1 has that but no memory controller (as in Debian's 6.12), or NULL. */
const char *mt_hierarchy__v1_controller(void);
/* The mounts as they are now. Unref it. */
GPtrArray *mt_hierarchy__mounts(void);
bool mt_hierarchy__has(const GPtrArray *mounts, const char *path);

/* Cgroups: by directory, a pointer to the __u64 id, which for v1 is marked with MT_CGROUP_V1. */
GHashTable *mt_hierarchy__new_set(void);
/* Returns how many had been removed, or replaced by another of that name. */
unsigned int mt_hierarchy__drop_gone(GHashTable *set);
/* Both add to @set, or fail if they find nothing. */
int mt_hierarchy__find_cgroup(const GPtrArray *mounts, const char *path_or_directory,
			      GHashTable *set);
int mt_hierarchy__find_container(const GPtrArray *mounts, const char *name, GHashTable *set);
/* Adds the cgroup at @path if it is that container. Returns whether it may yet turn out to be. */
bool mt_hierarchy__try_container(const GPtrArray *mounts, const char *path, const char *name,
				 GHashTable *set);

#endif
