// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include "base/file.h"
#include "names/maps.h"

#define MAX_ENTRIES 65536

static bool parse_line(char *line, struct mt_mmap *entry)
{
	char *at;

	*entry = (struct mt_mmap){ .start = strtoull(line, &at, 16) };
	if (*at != '-')
		return false;
	entry->length = strtoull(at + 1, &at, 16) - entry->start;
	if (strnlen(at, 6) < 6)
		return false;
	entry->prot = (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0) |
		      (at[3] == 'x' ? PROT_EXEC : 0);
	entry->flags = at[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
	entry->file_offset = strtoull(at + 5, &at, 16);
	entry->major = strtoul(at, &at, 16);
	if (*at != ':')
		return false;
	entry->minor = strtoul(at + 1, &at, 16);
	entry->inode = strtoull(at, &at, 10);
	at[strcspn(at, "\n")] = '\0';
	entry->name = at + strspn(at, " ");
	return true;
}

static char *read_program(__u32 tid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", tid);
	char *path = g_file_read_link(link, NULL);

	if (path && g_str_has_suffix(path, MT_DELETED))
		path[strlen(path) - strlen(MT_DELETED)] = '\0';
	return path;
}

/* Returns whether the thread has an address space. */
static bool read_thread(struct mt_maps *maps, __u32 tid, bool with_data)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/maps", tid), *line = NULL;
	FILE *file = fopen(path, "re");
	struct mt_mmap entry;
	__u64 end = 0;
	size_t size;

	if (!file)
		return false;
	while (maps->entries->len < MAX_ENTRIES && getline(&line, &size, file) > 0) {
		/* Mappings that change during the reading can come twice. */
		if (!parse_line(line, &entry) || entry.start < end)
			continue;
		end = entry.start + entry.length;
		if (!with_data && !(entry.prot & PROT_EXEC))
			continue;
		entry.name = g_string_chunk_insert_const(maps->names, entry.name);
		g_array_append_val(maps->entries, entry);
	}
	fclose(file);
	maps->tid = tid;
	maps->program = end ? read_program(tid) : NULL;
	return end;
}

void mt_maps__init(struct mt_maps *maps, __u32 tid)
{
	*maps = (struct mt_maps){ g_array_new(FALSE, FALSE, sizeof(struct mt_mmap)),
				  g_string_chunk_new(4096), .tid = tid };
}

void mt_maps__read(struct mt_maps *maps, __u32 pid, bool with_data)
{
	g_autofree char *path = NULL;
	g_autoptr(GDir) threads = NULL;
	const char *name;

	mt_maps__init(maps, pid);
	if (read_thread(maps, pid, with_data))
		return;
	path = g_strdup_printf("/proc/%u/task", pid);
	threads = g_dir_open(path, 0, NULL);
	while (threads && (name = g_dir_read_name(threads))) {
		__u32 tid = strtoul(name, NULL, 10);

		if (tid != pid && read_thread(maps, tid, with_data))
			return;
	}
}

void mt_maps__clear(struct mt_maps *maps)
{
	g_array_unref(maps->entries);
	g_string_chunk_free(maps->names);
	g_free(maps->program);
}

static int compare_address(const void *key, const void *element)
{
	const struct mt_mmap *entry = element;
	__u64 address = *(const __u64 *)key;

	return address < entry->start ? -1 : address - entry->start >= entry->length;
}

const struct mt_mmap *mt_maps__find(const struct mt_maps *maps, __u64 address)
{
	if (!maps->entries->len)
		return NULL;
	return bsearch(&address, maps->entries->data, maps->entries->len, sizeof(struct mt_mmap),
		       compare_address);
}

__u64 mt_proc__stat(__u32 pid, enum mt_stat_field field)
{
	g_autofree char *stat = mt_file__text("/proc/%u/stat", pid);
	const char *at = stat ? strrchr(stat, ')') : NULL;

	for (unsigned int passed = 2; at && passed < field; passed++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

__u32 mt_proc__status_number(const char *status, const char *heading, int index)
{
	const char *at = strstr(status, heading);
	__u32 number = 0;
	char *end;

	for (at = at ? at + strlen(heading) : ""; *at == '\t'; at = end) {
		number = strtoul(at, &end, 10);
		if (end == at || !index--)
			break;
	}
	return number;
}
