// SPDX-License-Identifier: GPL-2.0
/* perf-PID.map: lines of "START SIZE name", in hex, that a JIT appends as it compiles. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include "names/runtime/runtime.h"

#define BLOCK_BYTES (1 << 16)

struct map {
	int fd;
	__u64 read_bytes;
	GArray *spans; /* in the order of the lines */
	GStringChunk *names;
};

static void add_line(struct map *map, char *line)
{
	char *size_at, *name;
	__u64 start = strtoull(line, &size_at, 16), size = strtoull(size_at, &name, 16);

	if (size_at != line && name != size_at && g_ascii_isspace(*name) && *g_strstrip(name))
		mt_spans__add(map->spans, start, start + size,
			      g_string_chunk_insert(map->names, name));
}

/* A last line without its end may still be growing, so it is left for the next time. */
static void read_new_lines(struct map *map)
{
	char block[BLOCK_BYTES];
	ssize_t got;

	while ((got = pread(map->fd, block, sizeof(block), map->read_bytes)) > 0) {
		char *line = block, *end;

		for (; (end = memchr(line, '\n', block + got - line)); line = end + 1) {
			*end = '\0';
			add_line(map, line);
		}
		if (line == block && got < BLOCK_BYTES)
			return;
		map->read_bytes += line == block ? got : line - block;
	}
}

static const struct mt_span *find(void *state, __u64 ip, struct mt_interval *same)
{
	struct map *map = state;
	struct stat about;

	/* Some runtimes write the whole map anew. */
	if (!fstat(map->fd, &about) && (__u64)about.st_size < map->read_bytes) {
		g_array_set_size(map->spans, 0);
		g_string_chunk_clear(map->names);
		map->read_bytes = 0;
	}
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
	g_free(map);
}

const struct mt_runtime mt_runtime_perf_map = {
	.name = "perf map",
	.attach = attach,
	.code = find,
	.detach = detach,
};
