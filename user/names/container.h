/* SPDX-License-Identifier: GPL-2.0 */
/* The container behind a cgroup, from its path and from the runtimes' plain files. */
#ifndef MT_CONTAINER_H
#define MT_CONTAINER_H

#include "names/container_files.h"

/* Reads files under @root, or none if it is NULL. For this machine, see mt_opener__container(). */
void mt_container__identify(struct mt_container *container, const char *cgroup_path,
			    const char *root);
void mt_container__clear(struct mt_container *container);
/* The name by which reports show it, such as namespace/pod/name, or NULL. The caller frees it. */
char *mt_container__title(const struct mt_container *container);
/* Whether a user's --container @wanted means it: its name, title, pod, or 12 or more digits of its
 * id. */
bool mt_container__matches(const struct mt_container *container, const char *wanted);

#endif
