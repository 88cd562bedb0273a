/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Files that others write while we run as root. Only a regular file of modest size is read, and
 * only one that belongs to @user, unless that is 0. Each returns NULL for anything else.
 */
#ifndef MT_PLAIN_FILE_H
#define MT_PLAIN_FILE_H

#include <sys/types.h>
#include <glib.h>
#include <jansson.h>

char *mt_plain_file__text(const char *path, uid_t user);
json_t *mt_plain_file__json(const char *path, uid_t user);
/* The names in a directory, up to a limit; never NULL. Free them with g_strfreev(). */
char **mt_plain_file__list(const char *path);

/* Adds to @index, which takes both strings, what a file or directory says of each key. */
typedef void mt_index_fn(GHashTable *index, const char *path, uid_t user);

/* A copy of the value of @key. The index is built again only when @path has changed. */
char *mt_plain_file__look_up(const char *path, uid_t user, mt_index_fn *build, const char *key);

#endif
