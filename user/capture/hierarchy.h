/* SPDX-License-Identifier: GPL-2.0 */
/* This machine's cgroup hierarchies: v2, and one controller's of v1. */
#ifndef MT_HIERARCHY_H
#define MT_HIERARCHY_H

#include <stdbool.h>
#include <glib.h>

/* "memory", or "cpu" where v1 has that but no memory controller (as in Debian's 6.12), or NULL. */
const char *mt_hierarchy__v1_controller(void);
/* Both append __u64 ids, those of v1 marked with MT_CGROUP_V1, or fail if there is none. */
int mt_hierarchy__find_cgroup(const char *path_or_directory, GArray *ids);
int mt_hierarchy__find_container(const char *name, GArray *ids);

/* The mounts as they are now, to ask of many cgroups whether they exist. Unref it. */
GPtrArray *mt_hierarchy__mounts(void);
bool mt_hierarchy__has(const GPtrArray *mounts, const char *path);

#endif
