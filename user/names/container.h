/* SPDX-License-Identifier: GPL-2.0 */
/* The container behind a cgroup, from its path and from the runtimes' plain files. */
#ifndef MT_CONTAINER_H
#define MT_CONTAINER_H

#include "names/container_files.h"

/* Reads files under @root, or none if it is NULL. For this machine, see names/opener.h. */
void mt_container__identify(struct mt_container *container, const char *cgroup_path,
			    const char *root);
/* For several in a row, which then look only once for the runtimes that are not there. */
void mt_container__identify_under(struct mt_container *container, const char *cgroup_path,
				  struct mt_file_root *root);
/* The cgroup that holds all of the container that this one is in. The caller frees it. */
char *mt_container__top_cgroup(const char *cgroup_path);
void mt_container__clear(struct mt_container *container);
/* The name by which reports show it, such as namespace/pod/name, or NULL. The caller frees it. */
char *mt_container__title(const struct mt_container *container);
/* Whether a user's --container @wanted means it: its name, title, pod, or 12 or more digits of its
 * id. */
bool mt_container__matches(const struct mt_container *container, const char *wanted);

#endif
