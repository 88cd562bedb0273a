/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The timer's evidence that CPUs use one line at the same time: while a tick holds a thread still,
 * the line that it was accessing keeps changing, or keeps leaving this CPU's cache. Threads that
 * take turns cannot cause that, since the other one waits. Shared by BPF and user space.
 */
#ifndef MT_WATCH_H
#define MT_WATCH_H

#include "account.h"

#define MT_MAX_LINE_SIZE 256
#define MT_WATCH_SLOTS	 16384
/* A line that is written more rarely than this costs its users well under 1% of their time. */
#define MT_WATCH_NS 12000
/* Changes closer together than this may be one thread handing over to the next. */
#define MT_WATCH_APART_NS 1500
/* A read that takes this much longer than a cached one has missed the core's own caches. */
#define MT_WATCH_MISS_NS 15
#define MT_WATCH_MISSES	 8

/* How many watches may find nothing before a line is taken to be quiet. */
#define MT_WATCH_TRIES		  4
#define MT_WATCH_TRIES_AFTER_FIND 256

/* User space lists the lines that are busy. */
struct mt_watch {
	__u64 tag;
	__u64 until_ns;
	__s16 tries[16]; /* by thread, since a lone writer sees no change and would use them up */
};

MT_INLINE __u64 mt_watch_tag(const struct mt_key *key, __u64 line_size)
{
	return mt_mix(mt_mix(mt_mix(key->pid, key->image), key->addr & -line_size), 0);
}

MT_INLINE __s16 *mt_watch_tries(struct mt_watch *watch, const struct mt_key *key)
{
	return &watch->tries[key->tid % (sizeof(watch->tries) / sizeof(watch->tries[0]))];
}

/* A key's changed has one bit for this many bytes. */
MT_INLINE __u64 mt_watch_grain(__u64 line_size)
{
	return line_size > 64 ? line_size / 64 : 1;
}

#endif
