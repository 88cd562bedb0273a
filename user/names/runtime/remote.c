// SPDX-License-Identifier: GPL-2.0
#include "base/cursor.h"
#include "names/runtime/remote.h"

#define MAX_COPY_BYTES (1 << 20)

bool mt_remote__read(struct mt_remote *remote, __u64 address, void *buffer, size_t size)
{
	while (size) {
		size_t offset = address % MT_REMOTE_BLOCK;
		size_t part = MIN(size, MT_REMOTE_BLOCK - offset);
		const __u8 *block;

		if (!remote->reads_left)
			return false;
		remote->reads_left--;
		block = remote->block(remote->context, address - offset);
		if (!block)
			return false;
		buffer = mempcpy(buffer, block + offset, part);
		address += part;
		size -= part;
	}
	return true;
}

__u64 mt_remote__number(struct mt_remote *remote, __u64 address, size_t size)
{
	__u64 value = 0;

	return mt_remote__read(remote, address, &value, size) ? value : 0;
}

void *mt_remote__copy(struct mt_remote *remote, __u64 address, __u64 size)
{
	g_autofree char *copy = size <= MAX_COPY_BYTES ? g_malloc(size + 1) : NULL;

	if (!copy || !mt_remote__read(remote, address, copy, size))
		return NULL;
	copy[size] = 0;
	return g_steal_pointer(&copy);
}

char *mt_remote__text(struct mt_remote *remote, __u64 address, __u64 length)
{
	g_autofree char *text =
		length <= MT_REMOTE_MAX_NAME ? mt_remote__copy(remote, address, length) : NULL;

	/* Such bytes show that this is no name, or no longer. */
	for (__u64 i = 0; text && i < length; i++)
		if (g_ascii_iscntrl(text[i]))
			return NULL;
	return g_steal_pointer(&text);
}

char *mt_remote__wide_text(struct mt_remote *remote, __u64 address, __u64 length,
			   unsigned int width)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree __u8 *points = NULL;

	if (length > MT_REMOTE_MAX_NAME || !width || width > sizeof(gunichar))
		return NULL;
	points = mt_remote__copy(remote, address, length * width);
	for (__u64 i = 0; points && i < length; i++) {
		gunichar point = mt_load(points + i * width, width, false);

		if (point < ' ' || text->len > MT_REMOTE_MAX_NAME)
			return NULL;
		g_string_append_unichar(text, g_unichar_validate(point) ? point : 0xfffd);
	}
	return points ? g_string_free(g_steal_pointer(&text), FALSE) : NULL;
}

char *mt_remote__string(struct mt_remote *remote, __u64 address)
{
	char text[MT_REMOTE_MAX_NAME + 1];
	size_t size = MIN(sizeof(text), MT_REMOTE_BLOCK - address % MT_REMOTE_BLOCK);

	/* The next block may be absent, and not needed. */
	if (!mt_remote__read(remote, address, text, size))
		return NULL;
	if (!memchr(text, 0, size) &&
	    !mt_remote__read(remote, address + size, text + size, sizeof(text) - size))
		return NULL;
	return mt_remote__text(remote, address, strnlen(text, sizeof(text)));
}
