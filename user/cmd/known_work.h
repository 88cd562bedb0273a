/* SPDX-License-Identifier: GPL-2.0 */
/* Child processes whose memory accesses are known in advance. */
#ifndef MT_KNOWN_WORK_H
#define MT_KNOWN_WORK_H

#include <stdbool.h>
#include <sys/types.h>

struct mt_known_work {
	size_t size;	  /* of its memory: a power of two */
	bool shares_line; /* two threads write the first line; else one reads lines at random */
	char *memory;	  /* at the same address in the child */
	pid_t pid;
};

/* Returns 0 once the child is in its loop, or a failure. Stop it either way. */
int mt_known_work__start(struct mt_known_work *work);
void mt_known_work__stop(struct mt_known_work *work);

#endif
