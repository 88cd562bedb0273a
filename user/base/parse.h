/* SPDX-License-Identifier: GPL-2.0 */
/* Values as people type them. Each returns 0, or a usage failure that names @what. */
#ifndef MT_PARSE_H
#define MT_PARSE_H

#include <glib.h>
#include <linux/types.h>

#define MT_MAX_CPUS 8192

/* Decimal, with an optional k or M. */
int mt_parse__count(const char *what, const char *text, __u64 min, __u64 max, __u64 *count);
/* 10, 2.5, 500ms, 5m, 1h; a bare number is seconds. */
int mt_parse__duration(const char *what, const char *text, __u64 *ns);
/* 256M, 2GiB or 500MB. */
int mt_parse__bytes(const char *what, const char *text, __u64 least, __u64 *bytes);
/* Since 1970, from 5m (ago), now, 14:05 or ISO 8601. Without a zone, it is the local one. */
int mt_parse__time(const char *what, const char *text, __u64 *ns);
/* 1, 0.3 or 0.3%, above 0 and at most 100. */
int mt_parse__percent(const char *what, const char *text, double *percent);
/* A list such as 0-3,8. *@cpus becomes a new sorted GArray of unsigned int, without repeats. */
int mt_parse__cpus(const char *what, const char *text, GArray **cpus);
/* The words between commas or spaces. Free them with g_strfreev(). */
char **mt_parse__words(const char *text);

#endif
