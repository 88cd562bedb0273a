/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The bound on the memory of memtrace and its helpers while it samples. Each part has a share that
 * it can count on. Beyond that, a table grows only while something is left of the bound.
 */
#ifndef MT_MEMORY_H
#define MT_MEMORY_H

#include <stdbool.h>
#include <sys/types.h>
#include <linux/types.h>

#define MT_MEMORY_MIB 64

/* Heaps of the helpers, which the kernel enforces. */
#define MT_READER_HEAP_BYTES	(6 << 20)
#define MT_INSPECTOR_HEAP_BYTES (6 << 20)
/* What the opener keeps. Each of its threads would count in such a limit with a whole stack. */
#define MT_OPENER_HEAP_BYTES (2 << 20)
/* Of the files that the reader or the inspector has mapped. */
#define MT_READER_MAPPED_BYTES	  (2 << 20)
#define MT_INSPECTOR_MAPPED_BYTES (256 << 10)
#define MT_INSPECTOR_CACHE_BYTES  (1 << 20)
/* What a helper takes before its first request. */
#define MT_HELPER_BASE_BYTES (1 << 20)

#define MT_TALLIES_BYTES (4 << 20)
/* BPF maps and rings. On the largest machines they take more, out of what the others leave. */
#define MT_KERNEL_BYTES (21 << 20)

/* The other tables that grow. */
enum mt_share {
	MT_SHARE_MAPPINGS,
	MT_SHARE_STACK_COPIES,
	MT_SHARE_SNAPSHOTS,
	/* From here on, they are smaller. */
	MT_SHARE_RECORDS,
	MT_SHARE_CELLS,
	MT_SHARE_PROBES,
	MT_SHARE_STACKS,
	MT_SHARE_MANAGED_CELLS,
	MT_SHARE_MANAGED_NAMES,
	MT_SHARE_JIT_NAMES,
	MT_SHARE_SYMBOLS,
	MT_SHARE_REPLIES,
	/* These two are within MT_TALLIES_BYTES. */
	MT_SHARE_ROWS,
	MT_SHARE_ADDRESSES,
	MT_NR_SHARES
};

/* From now on. @reports says that reports are made meanwhile, which take room too. */
void mt_memory__bound(bool reports);
/* For the last report. */
void mt_memory__lift(void);
bool mt_memory__is_bound(void);
bool mt_memory__has_reports(void);

/* BPF maps and rings; below 0 when they are freed. */
void mt_memory__count_kernel(ssize_t bytes);
void mt_memory__add_helper(int pid);
void mt_memory__remove_helper(int pid);

/* Whether a table that takes @bytes may grow. */
bool mt_memory__has_room(enum mt_share share, size_t bytes);
/* The same, and if not, that counts as one thing given up. */
bool mt_memory__allows(enum mt_share share, size_t bytes);
void mt_memory__give_up(enum mt_share share, __u64 count);
/* What was given up since the last call, as a sentence; or NULL. The caller frees it. */
char *mt_memory__take_note(void);

/* These may be below 0. By how much this process may grow, and leave all others their shares. */
ssize_t mt_memory__left(void);
/* The same, but with the holes in its heap, and less what is lent. It may take milliseconds. */
ssize_t mt_memory__left_with_holes(void);
/* What nobody uses at the moment, but perhaps the helper @except. */
ssize_t mt_memory__unused(int except);
/* For the heap of one that replaces @helper, which may be 0. */
ssize_t mt_memory__to_lend(int helper);

/* What this process has allocated and not freed. */
size_t mt_memory__heap_bytes(void);

#endif
