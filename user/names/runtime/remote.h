/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads another process's memory, which is untrusted and changes meanwhile. Each read uses up some
 * of a budget, and all fail once that is spent. So a loop that stops at a failed read is bounded.
 */
#ifndef MT_REMOTE_H
#define MT_REMOTE_H

#include <stdbool.h>
#include <glib.h>
#include <linux/types.h>

#define MT_REMOTE_BLOCK 4096
/* Of a name in the process, in bytes. A longer one is not read. */
#define MT_REMOTE_MAX_NAME 512

struct mt_remote {
	/* The aligned block at @address, lent until the next call; or NULL. */
	const __u8 *(*block)(void *context, __u64 address);
	/*
	 * The address of a variable that the runtime's file exports, or 0. A * at the end of @name
	 * stands for any rest. Only while attaching.
	 */
	__u64 (*symbol)(void *context, const char *name);
	void *context;
	unsigned int reads_left;
};

bool mt_remote__read(struct mt_remote *remote, __u64 address, void *buffer, size_t size);
/* An unsigned number of up to 8 bytes; 0 if it cannot be read. */
__u64 mt_remote__number(struct mt_remote *remote, __u64 address, size_t size);
/* These two return NULL if they cannot read it all, or if it is too long. The caller frees it. */
char *mt_remote__text(struct mt_remote *remote, __u64 address, __u64 length);
char *mt_remote__string(struct mt_remote *remote, __u64 address);
/* The same, as UTF-8, for @length code points of @width bytes each. */
char *mt_remote__wide_text(struct mt_remote *remote, __u64 address, __u64 length,
			   unsigned int width);
/* Likewise, for a table of up to 1 MiB. */
void *mt_remote__copy(struct mt_remote *remote, __u64 address, __u64 size);

static inline __u64 mt_remote__word(struct mt_remote *remote, __u64 address)
{
	return mt_remote__number(remote, address, sizeof(__u64));
}

static inline __s32 mt_remote__int(struct mt_remote *remote, __u64 address)
{
	return mt_remote__number(remote, address, sizeof(__s32));
}

static inline __u64 mt_remote__symbol(struct mt_remote *remote, const char *name)
{
	return remote->symbol(remote->context, name);
}

#endif
