// SPDX-License-Identifier: GPL-2.0
/* perf-PID.map: lines of "START SIZE name", in hex, that a JIT appends as it compiles. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include "names/elf/file.h"

#define BLOCK_BYTES (1 << 16)

static void add_line(struct mt_elf *file, char *line)
{
	char *size_at, *name;
	__u64 start = strtoull(line, &size_at, 16), size = strtoull(size_at, &name, 16);

	if (size_at != line && name != size_at && g_ascii_isspace(*name) && *g_strstrip(name))
		mt_spans__add(file->jit, start, start + size,
			      g_string_chunk_insert(file->jit_names, name));
}

/* A last line without its end may still be growing, so it is left for the next time. */
static void read_new_lines(struct mt_elf *file)
{
	char block[BLOCK_BYTES];
	ssize_t got;

	while ((got = pread(file->fds[MT_FILE_MAIN], block, sizeof(block), file->jit_read)) > 0) {
		char *line = block, *end;

		for (; (end = memchr(line, '\n', block + got - line)); line = end + 1) {
			*end = '\0';
			add_line(file, line);
		}
		if (line == block && got < BLOCK_BYTES)
			return;
		file->jit_read += line == block ? got : line - block;
	}
}

GVariant *mt_elf__answer_jit(struct mt_elf *file, __u64 address)
{
	struct mt_interval same = { 0, G_MAXUINT64 };
	struct stat about;

	if (!file->jit) {
		file->jit = mt_spans__new();
		file->jit_names = g_string_chunk_new(BLOCK_BYTES);
	}
	/* Some runtimes write the whole map anew. */
	if (!fstat(file->fds[MT_FILE_MAIN], &about) && (__u64)about.st_size < file->jit_read) {
		g_array_set_size(file->jit, 0);
		g_string_chunk_clear(file->jit_names);
		file->jit_read = 0;
	}
	read_new_lines(file);
	/* Addresses are used again for new code, so the last line that covers one is right. */
	for (unsigned int i = file->jit->len; i--;) {
		const struct mt_span *span = &g_array_index(file->jit, struct mt_span, i);

		if (span->end <= address)
			same.start = MAX(same.start, span->end);
		else if (span->start > address)
			same.end = MIN(same.end, span->start);
		else
			return g_variant_new("(tttt@ay)", MAX(same.start, span->start),
					     MIN(same.end, span->end), span->start,
					     span->end - span->start, mt_elf__text(span->item));
	}
	return g_variant_new("(tttt@ay)", same.start, same.end, 0ULL, 0ULL, mt_elf__text(NULL));
}
