/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc says about the memory of a process. Reading it may hang, so that is for the opener. */
#ifndef MT_MAPS_H
#define MT_MAPS_H

#include <stdbool.h>
#include <glib.h>
#include <linux/types.h>

#define MT_DELETED " (deleted)"

struct mt_mmap {
	__u64 start, length, file_offset;
	__u64 inode; /* 0 if the record does not say */
	__u32 major, minor;
	__u32 prot, flags;    /* as for mmap() */
	const char *name;     /* as the kernel gives it: a path, [heap], //anon */
	const __u8 *build_id; /* or NULL */
	unsigned int build_id_len;
	__u32 generation; /* of the inode; 0 if the record does not say */
	__u64 content;	  /* differs once the file has been written to; 0 likewise */
};

struct mt_maps {
	GArray *entries; /* struct mt_mmap, by address */
	GStringChunk *names;
	char *program; /* the path of the executable, or NULL */
	__u32 tid;     /* the thread that they were read from: the first may have ended */
};

void mt_maps__init(struct mt_maps *maps, __u32 tid);
/* Only executable mappings, unless @with_data. There are no entries if the process is gone. */
void mt_maps__read(struct mt_maps *maps, __u32 pid, bool with_data);
void mt_maps__clear(struct mt_maps *maps);
/* The entry that holds @address, or NULL. */
const struct mt_mmap *mt_maps__find(const struct mt_maps *maps, __u64 address);

enum mt_stat_field {
	MT_STAT_START_TIME = 22,
	MT_STAT_START_BRK = 47,
};

/* A number in /proc/PID/stat, or 0. */
__u64 mt_proc__stat(__u32 pid, enum mt_stat_field field);
/* The number at @index, or the last for -1, after @heading in the text of /proc/PID/status. */
__u32 mt_proc__status_number(const char *status, const char *heading, int index);

#endif
