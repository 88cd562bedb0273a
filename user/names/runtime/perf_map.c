// SPDX-License-Identifier: GPL-2.0
/* perf-PID.map: lines of "START SIZE name", in hex, that a JIT appends as it compiles. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "names/request.h"
#include "names/runtime/runtime.h"

#define BLOCK_BYTES (1 << 16)
#define STDIO_BYTES 4096
#define MORE_LINES  4096

/* A map may have millions, so names stay in the file. */
struct line {
	__u64 start;
	__u32 size, name_offset;
};

struct map {
	int fd;
	__u64 read_bytes;
	char last_bytes[256]; /* of those that were read */
	struct line *lines;
	size_t nr_lines, room;
	size_t whole_lines; /* all, or all but the last */
	struct mt_span found;
	char name[MT_MAX_NAME + 2];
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

/* @text is a line, in a @block that starts with the first byte that is not yet read. */
static void add_line(struct map *map, char *text, const char *block)
{
	__u64 start, size;
	const char *name = parse_line(text, &start, &size);

	if (!name || (size | (map->read_bytes + BLOCK_BYTES)) > G_MAXUINT32)
		return;
	if (map->nr_lines == map->room)
		map->lines = g_renew(struct line, map->lines, map->room += MORE_LINES);
	map->lines[map->nr_lines++] =
		(struct line){ start, size, map->read_bytes + (name - block) };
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
	    memcmp(block, map->last_bytes, sizeof(map->last_bytes)) != 0)
		map->read_bytes = map->whole_lines = 0;
	map->nr_lines = map->whole_lines;
	while ((got = pread(map->fd, block, sizeof(block), map->read_bytes)) > 0) {
		char *line = block, *end;

		for (; (end = memchr(line, '\n', block + got - line)); line = end + 1) {
			*end = '\0';
			add_line(map, line, block);
		}
		map->whole_lines = map->nr_lines;
		/* A line without its end may still grow. One that fills a buffer surely will. */
		if (line == block && got < BLOCK_BYTES) {
			block[got] = '\0';
			if ((map->read_bytes + got) % STDIO_BYTES)
				add_line(map, block, block);
			break;
		}
		map->read_bytes += line == block ? got : line - block;
	}
	read_last_bytes(map, map->last_bytes);
}

static const char *read_name(struct map *map, size_t number)
{
	ssize_t got = pread(map->fd, map->name, MT_MAX_NAME, map->lines[number].name_offset);

	map->name[MAX(got, 0)] = '\0';
	*strchrnul(map->name, '\n') = '\0';
	g_strstrip(map->name);
	if (number >= map->whole_lines)
		g_strlcat(map->name, "\n", sizeof(map->name));
	return map->name;
}

static const struct mt_span *find(void *state, __u64 ip, struct mt_interval *same)
{
	struct map *map = state;

	read_new_lines(map);
	/* Addresses are used again for new code, so the last line that covers one is right. */
	for (size_t i = map->nr_lines; i--;) {
		map->found = (struct mt_span){ map->lines[i].start,
					       map->lines[i].start + map->lines[i].size };
		if (mt_span__around(&map->found, ip, same)) {
			map->found.item = read_name(map, i);
			return &map->found;
		}
	}
	return NULL;
}

static void *attach(const struct mt_process *process)
{
	struct map map = { process->perf_map_fd };

	return map.fd < 0 ? NULL : g_memdup2(&map, sizeof(map));
}

static void detach(void *state)
{
	g_free(((struct map *)state)->lines);
	g_free(state);
}

const struct mt_runtime mt_runtime_perf_map = {
	.name = "perf map",
	.attach = attach,
	.code = find,
	.detach = detach,
};
