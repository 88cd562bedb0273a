/* SPDX-License-Identifier: GPL-2.0 */
/* The files of a history. Each is a saved profile, and its name says what it covers. */
#ifndef MT_FILES_H
#define MT_FILES_H

#include <stdbool.h>
#include <glib.h>
#include <linux/types.h>

/* It holds the id of the history. */
#define MT_HISTORY_LOCK ".memtrace-history"
/* Level 0 has the periods. A file of each further level is the sum of some of the level before. */
#define MT_HISTORY_LEVELS 5

struct mt_history_file {
	char name[128];
	__u32 history; /* the id of the one that it was written for */
	unsigned int level;
	__u64 first, last; /* periods are numbered as they are written, since the clock may step */
	__u64 start_ns, end_ns;
};

/* Sets its name from the rest. */
void mt_history_file__name(struct mt_history_file *file);
/* Those in the folder @fd, by history and first period, the coarser first. NULL with errno set. */
GPtrArray *mt_history__list(int fd);

static inline bool mt_history_file__covers(const struct mt_history_file *file,
					   const struct mt_history_file *part)
{
	return file->history == part->history && file->level > part->level &&
	       file->first <= part->first && part->last <= file->last;
}

static inline __u64 mt_history_file__middle_ns(const struct mt_history_file *file)
{
	return file->start_ns + (file->end_ns - file->start_ns) / 2;
}

#endif
