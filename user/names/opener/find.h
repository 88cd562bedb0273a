/* SPDX-License-Identifier: GPL-2.0 */
/* Finding the file that a request describes. */
#ifndef MT_OPENER_FIND_H
#define MT_OPENER_FIND_H

#include "names/opener/guard.h"
#include "names/opener/protocol.h"
#include "names/opener/root.h"

struct mt_found {
	int path_fd;	      /* or -1 */
	struct mt_root *root; /* a reference, or NULL for our own */
	bool is_mapped;	      /* it was reached through the process */
};

/* Whose perf-PID.map it is. */
struct mt_map_owner {
	__u32 pid; /* in its own namespace; 0 if it is unknown */
	uid_t uid;
	__u64 began_ns;
};

/* Sets path_fd, and may replace the root. */
void mt_find__by_inode(const struct mt_opener_request *request, struct mt_found *found);
/* These return an O_PATH descriptor, or -1. */
int mt_find__in_process(const struct mt_opener_request *request);
int mt_find__perf_map(const struct mt_map_owner *owner, const struct mt_root *root);
int mt_find__vdso(void);
/* All zeros if the process has gone. */
struct mt_map_owner mt_find__map_owner(__u32 pid);

/* Whether it is the request's inode, and has not changed after @wall_ns. */
bool mt_find__is_same(const struct mt_opener_request *request, int path_fd, __u64 wall_ns);

static inline __u64 mt_statx_ns(struct statx_timestamp time)
{
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static inline struct mt_guard *mt_guard__device(const struct statx *about)
{
	return mt_guard__enter("device %u:%u", about->stx_dev_major, about->stx_dev_minor);
}

#endif
