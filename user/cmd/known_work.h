/* SPDX-License-Identifier: GPL-2.0 */
/* Child processes whose memory accesses are known in advance. */
#ifndef MT_KNOWN_WORK_H
#define MT_KNOWN_WORK_H

#include <sys/types.h>
#include <linux/types.h>

enum mt_known_pattern {
	MT_READ_AT_RANDOM, /* each read waits for the one before */
	MT_READ_IN_ORDER,
	MT_SHARE_LINE, /* two threads write the first line */
};

struct mt_known_work {
	size_t size; /* of its memory: a power of two */
	enum mt_known_pattern pattern;
	char *memory; /* at the same address in the child */
	pid_t pid;
	volatile __u64 *lines_read; /* shared with the child */
};

struct mt_known_progress {
	double lines, cpu_ns;
};

/* Returns 0 once the child is in its loop, or a failure. Stop it either way. */
int mt_known_work__start(struct mt_known_work *work);
struct mt_known_progress mt_known_work__progress(const struct mt_known_work *work);
void mt_known_work__stop(struct mt_known_work *work);

#endif
