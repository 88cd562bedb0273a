/* SPDX-License-Identifier: GPL-2.0 */
/* What held when. A timeline is a GArray, oldest first, of structs that start with a __u64 time. */
#ifndef MT_TIMELINE_H
#define MT_TIMELINE_H

#include <glib.h>
#include <linux/types.h>

/* How many entries had begun by then. */
unsigned int mt_timeline__begun(GArray *timeline, __u64 ns);
/* No look-up will be for an earlier time. Returns how many entries that let go. */
unsigned int mt_timeline__trim(GArray *timeline, __u64 ns);

/* Timelines by a number, such as a CPU's or a thread's. */
GHashTable *mt_timelines__new(void);
void mt_timelines__add(GHashTable *timelines, __u32 key, const void *entry, size_t size);
/* The last entry that had begun by then, or NULL. */
const void *mt_timelines__at(GHashTable *timelines, __u32 key, __u64 ns);

#endif
