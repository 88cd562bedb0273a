/* SPDX-License-Identifier: GPL-2.0 */
/* Regular files that are replaced whole or not at all. A failure is -1, with errno set. */
#ifndef MT_REPLACE_H
#define MT_REPLACE_H

#include <stdbool.h>
#include <stddef.h>

/* Finds out now whether mt_replace__write() could write there, and changes nothing. */
int mt_replace__check(const char *path);
/*
 * Returns a descriptor at the end of the new contents, which are on the disk. A private file is for
 * its writer alone; any other keeps its owner and mode. A symbolic link stays, and is followed.
 */
int mt_replace__write(const char *path, const void *bytes, size_t size, bool private);
/* Whether both name one file, which need not exist yet. */
bool mt_replace__is_same(const char *path, const char *other);
/* Adds all of @bytes through that descriptor, or none. */
int mt_replace__append(int fd, const void *bytes, size_t size);

#endif
