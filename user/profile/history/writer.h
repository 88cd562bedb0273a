/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a profile of each period in a folder of bounded size, the older ones in coarser sums. */
#ifndef MT_WRITER_H
#define MT_WRITER_H

#include "profile/profile.h"

#define MT_HISTORY_LEAST_BYTES (1 << 20)

struct mt_history {
	char *path;
	int fd, lock_fd;
	__u32 id;
	__u64 period_ns, max_bytes;
};

/* Makes the folder if need be, and fails if another process keeps it. */
int mt_history__open(struct mt_history *history, const char *path, __u64 period_ns,
		     __u64 max_bytes);
void mt_history__close(struct mt_history *history);
/* Folds @period down to its share of the room. It waits for the disk. */
int mt_history__add(const struct mt_history *history, struct mt_profile *period);

#endif
