/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroups that samples have come from, by id, each with its container. */
#ifndef MT_CGROUPS_H
#define MT_CGROUPS_H

#include "profile/dim.h"

struct mt_cgroups;

struct mt_cgroup {
	union mt_label path, container, pod, namespace;
	union mt_label owner; /* the container's title, else the path */
};

/* With @live, containers are named from this machine's files. */
struct mt_cgroups *mt_cgroups__new(bool live);
void mt_cgroups__free(struct mt_cgroups *cgroups);

void mt_cgroups__add(struct mt_cgroups *cgroups, __u64 id, bool v1, const char *path);
/* Names those just added now, before their runtimes remove the files. May wait for the opener. */
void mt_cgroups__read_files(struct mt_cgroups *cgroups);
/* Of a task's cgroups in the two hierarchies, the one that says more about it; or NULL. */
const struct mt_cgroup *mt_cgroups__find(struct mt_cgroups *cgroups, __u64 id, __u64 id_v1);
/* Forgets some of those that were not added again during the last three sweeps. */
void mt_cgroups__sweep(struct mt_cgroups *cgroups);

#endif
