/* SPDX-License-Identifier: GPL-2.0 */
/* The runs that a profile is the sum of: where, when and how each was made. */
#ifndef MT_ORIGIN_H
#define MT_ORIGIN_H

#include <stdbool.h>
#include <glib.h>
#include <linux/types.h>

#define MT_MAX_ORIGINS	    2048
#define MT_MAX_ORIGIN_BYTES 1024

/* Consecutive periods of one run. */
struct mt_origin {
	__u64 run; /* random, or a checksum of the file that had no such id */
	__u64 first_period, last_period;
	const char *host, *command; /* interned; NULL if unknown */
	__u64 start_ns, end_ns;	    /* since 1970; 0 if unknown */
};

/* The first period of a run of this process. */
struct mt_origin mt_origin__here(void);
/* For host and command: cut to MT_MAX_ORIGIN_BYTES, and NULL if it is empty. */
const char *mt_origin__text(const char *text);

/* These take arrays of them. Adding keeps the order of time, and joins consecutive periods. */
void mt_origins__add(GArray *origins, const GArray *more);
/* Whether some samples are in both. */
bool mt_origins__repeat(const GArray *one, const GArray *other);
/* For how long at least one run was going on, of those whose times are known. */
__u64 mt_origins__covered_ns(const GArray *origins);
/* The first start, the last end, and the host and command if they are those of all. */
struct mt_origin mt_origins__whole(const GArray *origins);
/* ISO 8601 in UTC, or NULL for 0. The caller frees it. */
char *mt_origin__time(__u64 ns);
/* The same for people: to the second, in the local zone, and without the date if it is today. */
char *mt_origin__local_time(__u64 ns);

#endif
