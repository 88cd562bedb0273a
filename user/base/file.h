/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's small text files. */
#ifndef MT_FILE_H
#define MT_FILE_H

#include <glib.h>

/* The contents without white space at either end, or NULL. The caller frees them. */
char *mt_file__text(const char *path_format, ...) G_GNUC_PRINTF(1, 2);
/* The decimal number that the file starts with, or @otherwise. */
long long mt_file__number(long long otherwise, const char *path_format, ...) G_GNUC_PRINTF(2, 3);

#endif
