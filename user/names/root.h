/* SPDX-License-Identifier: GPL-2.0 */
/* Opens files whose names and contents come from strangers. */
#ifndef MT_ROOT_H
#define MT_ROOT_H

#include <glib.h>
#include <linux/types.h>

/* The root directory of some processes. */
struct mt_root {
	int fd;
	char *prefix; /* how /proc spells it: "/" unless it is a chroot */
	__u64 device, inode, mount;
	unsigned int refs;
	GPtrArray *known;
};

/* A new reference to the root of @pid, which is listed in @known while it lasts; or NULL. */
struct mt_root *mt_root__of(GPtrArray *known, __u32 pid);
struct mt_root *mt_root__ref(struct mt_root *root);
void mt_root__unref(struct mt_root *root);
/* @path as the root's processes would spell it, if /proc gave it with the prefix. */
const char *mt_root__inside(const struct mt_root *root, const char *path);

/*
 * These return a descriptor of a regular file, or -1. A device or FIFO is never opened. Links
 * cannot lead out of @root; NULL stands for our own.
 */
int mt_root__open(const struct mt_root *root, const char *path);
/* Follows one of the links in /proc. */
int mt_open_proc_link(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
