/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads numbers and strings from untrusted bytes. A read past the end gives zeros and sets overrun,
 * so a parser checks once, when it is done.
 */
#ifndef MT_CURSOR_H
#define MT_CURSOR_H

#include <stdbool.h>
#include <string.h>
#include <glib.h>
#include <linux/types.h>

_Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "memtrace runs on little-endian machines");

struct mt_cursor {
	const __u8 *at, *end;
	bool big_endian;
	bool overrun;
};

static inline struct mt_cursor mt_cursor(const void *bytes, size_t size, bool big_endian)
{
	return (struct mt_cursor){ bytes, (const __u8 *)bytes + size, big_endian };
}

static inline size_t mt_cursor__left(const struct mt_cursor *cursor)
{
	return cursor->end - cursor->at;
}

/* Steps over @count items of @size bytes. Returns the first, or NULL if some are missing. */
static inline const void *mt_cursor__take(struct mt_cursor *cursor, __u64 count, size_t size)
{
	const __u8 *start = cursor->at;
	size_t bytes;

	if (G_UNLIKELY(__builtin_mul_overflow(count, size, &bytes) ||
		       bytes > mt_cursor__left(cursor))) {
		cursor->at = cursor->end;
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += bytes;
	return start;
}

/* An unsigned number of @size bytes, at most 8, with no check of bounds. */
static inline __u64 mt_load(const void *bytes, size_t size, bool big_endian)
{
	__u64 value = 0;

	memcpy(&value, bytes, size);
	return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static inline __u64 mt_cursor__number(struct mt_cursor *cursor, size_t size)
{
	const void *bytes = mt_cursor__take(cursor, 1, size);

	return bytes ? mt_load(bytes, size, cursor->big_endian) : 0;
}

static inline __u32 mt_cursor__u32(struct mt_cursor *cursor)
{
	return mt_cursor__number(cursor, sizeof(__u32));
}

static inline __u64 mt_cursor__u64(struct mt_cursor *cursor)
{
	return mt_cursor__number(cursor, sizeof(__u64));
}

/* The next @size bytes as a cursor of their own, which is empty if some are missing. */
static inline struct mt_cursor mt_cursor__part(struct mt_cursor *cursor, __u64 size)
{
	struct mt_cursor part = *cursor;

	part.overrun |= !mt_cursor__take(cursor, size, 1);
	part.end = part.overrun ? part.at : cursor->at;
	return part;
}

/* The next @size bytes, up to a NUL among them. Never NULL; the caller frees it. */
static inline char *mt_cursor__text(struct mt_cursor *cursor, __u64 size)
{
	const char *bytes = mt_cursor__take(cursor, size, 1);

	return bytes ? g_strndup(bytes, strnlen(bytes, size)) : g_strdup("");
}

/* The same, for text that follows its size in 32 bits. */
static inline char *mt_cursor__string(struct mt_cursor *cursor)
{
	return mt_cursor__text(cursor, mt_cursor__u32(cursor));
}

#endif
