// SPDX-License-Identifier: GPL-2.0
/* perf-PID.map: lines of "START SIZE name", in hex, that a JIT appends as it compiles. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "names/runtime/runtime.h"

#define BLOCK_BYTES (1 << 16)
#define STDIO_BYTES 4096

struct map {
	int fd;
	__u64 read_bytes;
	char last_bytes[256];	  /* of those that were read */
	unsigned int whole_lines; /* how many spans they gave */
	char *cut_name;
	GArray *spans; /* in the order of the lines */
	GStringChunk *names;
};

/* Returns the name, or NULL for a line that has none. */
static char *parse_line(char *line, __u64 *start, __u64 *size)
{
	char *size_at, *name;

	*start = strtoull(line, &size_at, 16);
	*size = strtoull(size_at, &name, 16);
	return size_at != line && name != size_at && g_ascii_isspace(*name) && *g_strstrip(name) ?
		       name :
		       NULL;
}

/* A line without its end may still grow, so it is read again. One that fills a buffer surely will.
 */
static void add_last_line(struct map *map, char *line, size_t length)
{
	__u64 start, size;
	const char *name;

	line[length] = '\0';
	name = (map->read_bytes + length) % STDIO_BYTES ? parse_line(line, &start, &size) : NULL;
	g_free(map->cut_name);
	map->cut_name = name ? g_strconcat(name, "\n", NULL) : NULL;
	if (name)
		mt_spans__add(map->spans, start, start + size, map->cut_name);
}

static bool read_last_bytes(const struct map *map, char *bytes)
{
	size_t size = MIN(map->read_bytes, sizeof(map->last_bytes));

	memset(bytes, 0, sizeof(map->last_bytes));
	return pread(map->fd, bytes, size, map->read_bytes - size) == (ssize_t)size;
}

static void read_new_lines(struct map *map)
{
	char block[BLOCK_BYTES];
	ssize_t got;

	/* Some runtimes write the whole map anew. */
	if (!read_last_bytes(map, block) ||
	    memcmp(block, map->last_bytes, sizeof(map->last_bytes)) != 0) {
		g_string_chunk_clear(map->names);
		map->read_bytes = map->whole_lines = 0;
	}
	g_array_set_size(map->spans, map->whole_lines);
	while ((got = pread(map->fd, block, sizeof(block), map->read_bytes)) > 0) {
		char *line = block, *end, *name;
		__u64 start, size;

		for (; (end = memchr(line, '\n', block + got - line)); line = end + 1) {
			*end = '\0';
			if ((name = parse_line(line, &start, &size)))
				mt_spans__add(map->spans, start, start + size,
					      g_string_chunk_insert(map->names, name));
		}
		map->whole_lines = map->spans->len;
		if (line == block && got < BLOCK_BYTES) {
			add_last_line(map, block, got);
			break;
		}
		map->read_bytes += line == block ? got : line - block;
	}
	read_last_bytes(map, map->last_bytes);
}

static const struct mt_span *find(void *state, __u64 ip, struct mt_interval *same)
{
	struct map *map = state;

	read_new_lines(map);
	/* Addresses are used again for new code, so the last line that covers one is right. */
	for (unsigned int i = map->spans->len; i--;) {
		const struct mt_span *span = &g_array_index(map->spans, struct mt_span, i);

		same->start = MAX(same->start, span->end <= ip	 ? span->end :
					       span->start <= ip ? span->start :
								   0);
		same->end = MIN(same->end, span->start > ip ? span->start :
					   span->end > ip   ? span->end :
							      G_MAXUINT64);
		if (span->start <= ip && ip < span->end)
			return span;
	}
	return NULL;
}

static void *attach(const struct mt_process *process)
{
	struct map map = { process->perf_map_fd };

	if (map.fd < 0)
		return NULL;
	map.spans = mt_spans__new();
	map.names = g_string_chunk_new(BLOCK_BYTES);
	return g_memdup2(&map, sizeof(map));
}

static void detach(void *state)
{
	struct map *map = state;

	g_array_unref(map->spans);
	g_string_chunk_free(map->names);
	g_free(map->cut_name);
	g_free(map);
}

const struct mt_runtime mt_runtime_perf_map = {
	.name = "perf map",
	.attach = attach,
	.code = find,
	.detach = detach,
};
