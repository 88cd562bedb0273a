/* SPDX-License-Identifier: GPL-2.0 */
/* Profiles in files. docs/profile-format.md has the layout. */
#ifndef MT_SAVED_H
#define MT_SAVED_H

#include "base/input.h"
#include "profile/profile.h"

#define MT_SAVED_MAGIC	   "MEMTRACE"
#define MT_SAVED_VERSION   2
#define MT_SAVED_BLOCK_MAX (4 << 20)

#define MT_SAVED_CUT_OFF "it is cut off, and the tables after the cut are missing"

enum mt_block {
	MT_BLOCK_PROFILE = 'P',
	MT_BLOCK_TALLY = 'T',
	MT_BLOCK_ROWS = 'R',
	MT_BLOCK_END = 'E',
};

/* In place of the length of a text. */
#define MT_SAVED_UNKNOWN 0xffffffffU
#define MT_SAVED_OTHER	 0xfffffffeU

/* The roles of a dimension in its tally. */
#define MT_SAVED_LABEL	  1
#define MT_SAVED_KEPT	  2
#define MT_SAVED_REQUIRED 4

/* What a tally's cells hold besides their sums, and what its rows are. */
#define MT_SAVED_ADDRESSES 1
#define MT_SAVED_READINGS  2
#define MT_SAVED_ESTIMATES 4

/* Fails now if mt_profile__save() could not write there, or would replace what is no profile. */
int mt_profile__check_path(const char *path);
/* Checks the path, and replaces the file whole or not at all, with one that is private. */
int mt_profile__write_file(const char *path, const void *bytes, size_t size);
/* Sets @file to the bytes that would be saved. */
int mt_profile__pack(const struct mt_profile *profile, GByteArray *file);
int mt_profile__save(const struct mt_profile *profile, const char *path);
/*
 * A file that is cut off gives a partial profile, of the tallies that are whole. Unless @like is
 * NULL, only the tallies with names that it has are read.
 */
int mt_profile__load(struct mt_input *input, const struct mt_profile *like,
		     struct mt_profile **profile);

/* For loading version 1: the name that a dimension has now, and what remains to do at the end. */
const char *mt_version1__dim_name(const char *name);
int mt_version1__migrate(struct mt_profile *profile, struct mt_input *input);

#endif
