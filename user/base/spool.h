/* SPDX-License-Identifier: GPL-2.0 */
/* Output that waits in memory while its reader does not read, so that the writer can go on. */
#ifndef MT_SPOOL_H
#define MT_SPOOL_H

#include <glib.h>

struct mt_spool {
	int fd;
	GString *waiting; /* or NULL */
	size_t written;	  /* of that */
};

void mt_spool__add(struct mt_spool *spool, const char *bytes, size_t size);
/*
 * Writes what the descriptor takes, after waiting up to @timeout_ms for room as poll() does.
 * Returns how many bytes that was, or -1 with errno set, and then drops the rest.
 */
ssize_t mt_spool__push(struct mt_spool *spool, int timeout_ms);
size_t mt_spool__backlog(const struct mt_spool *spool);
/* Waits until all is written, or cannot be. */
void mt_spool__finish(struct mt_spool *spool);
/* Leaves that wait to a process of its own, which holds nothing else. Returns 0, or -1. */
int mt_spool__detach(struct mt_spool *spool);
void mt_spool__clear(struct mt_spool *spool);

#endif
