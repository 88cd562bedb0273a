/* SPDX-License-Identifier: GPL-2.0 */
/* The names that container runtimes keep in plain files. Each look-up says if it found one. */
#ifndef MT_CONTAINER_FILES_H
#define MT_CONTAINER_FILES_H

#include <stdbool.h>
#include <sys/types.h>

/* Any member may be NULL. */
struct mt_container {
	char *name; /* a container, a virtual machine or a systemd unit; a short id if nameless */
	char *pod, *namespace;
	char *id;	 /* the runtime's full id */
	bool is_unit;	 /* only a systemd unit */
	bool incomplete; /* the runtime's files were not there, but may be later */
};

struct mt_file_root {
	const char *path;
	unsigned int absent; /* a bit for each place below it that turned out not to exist */
};

/* Whose files to read. */
struct mt_host {
	const char *root;
	struct mt_file_root *known; /* of that root */
	uid_t user;		    /* of a rootless container, else 0 */
	const char *node_id;	    /* the Docker container that the kubelet runs in, or NULL */
};

/* By the id in @container. */
bool mt_container_files__name(struct mt_container *container, const struct mt_host *host);
bool mt_container_files__pod(struct mt_container *container, const struct mt_host *host,
			     const char *pod_uid);
bool mt_container_files__domain(struct mt_container *container, const struct mt_host *host,
				const char *domain_id);
/* Whether ctr, runc or crun has a container that is called as the last part of that cgroup. */
bool mt_container_files__has_cgroup(const struct mt_host *host, const char *cgroup_path);

#endif
