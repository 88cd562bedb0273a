/* SPDX-License-Identifier: GPL-2.0 */
/* Finds and opens files whose names and contents come from strangers. */
#ifndef MT_ROOT_H
#define MT_ROOT_H

#include <stdbool.h>
#include <sys/stat.h>
#include <glib.h>
#include <linux/types.h>

/* The root directory of some processes. */
struct mt_root {
	int fd;
	char *prefix; /* how /proc spells it: "/" unless it is a chroot */
	struct statx about;
	unsigned int refs;
};

/* A new reference, or NULL. */
struct mt_root *mt_root__of(__u32 pid);
/* Every root that has a reference. The caller unrefs the array. */
GPtrArray *mt_roots__list(void);
/* These accept NULL. */
struct mt_root *mt_root__ref(struct mt_root *root);
void mt_root__unref(struct mt_root *root);
/* @path as the root's processes would spell it, if /proc gave it with the prefix. */
const char *mt_root__inside(const struct mt_root *root, const char *path);

/*
 * An O_PATH descriptor, which has no effect on the file; or -1. Links cannot lead out of @root.
 * NULL stands for our own.
 */
int mt_root__find(const struct mt_root *root, const char *path);
/* What the kernel has cached, so that no server is asked. */
bool mt_path_fd__stat(int path_fd, struct statx *about);
/* For reading; -1 for anything but an ordinary file. */
int mt_path_fd__open(int path_fd);
/* Whether @about is on another mount than our root directory. */
bool mt_is_on_other_mount(const struct statx *about);

#endif
