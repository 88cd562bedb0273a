/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a stretch of time from a history, also while it is being written. */
#ifndef MT_READER_H
#define MT_READER_H

#include "profile/profile.h"

/* Nanoseconds since 1970; 0 for no limit. */
struct mt_range {
	__u64 since_ns, until_ns;
};

/* Whether @path is a folder with files of a history. */
bool mt_history__is_at(const char *path);
/*
 * The sum of the periods that lie mostly in @range, with notes on what is missing. It has the
 * tallies that @specs need, or with @keeps_all every one.
 */
int mt_history__read(const char *path, struct mt_range range, const GArray *specs, bool keeps_all,
		     struct mt_profile **profile);
/* The shortest stretches that @range can be read in, the oldest first, as struct mt_range. */
int mt_history__steps(const char *path, struct mt_range range, GArray *steps);

#endif
