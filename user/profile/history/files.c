// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include "base/util.h"
#include "profile/history/files.h"

#define TIME "%Y%m%dT%H%M%S"

void mt_history_file__name(struct mt_history_file *file)
{
	size_t length = strftime(file->name, sizeof(file->name), TIME,
				 gmtime(&(time_t){ file->start_ns / MT_NS_PER_S }));

	snprintf(file->name + length, sizeof(file->name) - length,
		 ".%03lluZ_%llums_%08x_%u_%llu-%llu.memtrace",
		 file->start_ns % MT_NS_PER_S / MT_NS_PER_MS,
		 (file->end_ns - file->start_ns) / MT_NS_PER_MS, file->history, file->level,
		 file->first, file->last);
}

/* Only a name that would be written just so is one of ours. */
static bool parse_name(const char *name, struct mt_history_file *file)
{
	struct tm time = {};
	char *rest = strptime(name, TIME, &time);
	__u64 numbers[6] = {};

	for (size_t i = 0; rest && *rest && i < G_N_ELEMENTS(numbers); i++) {
		numbers[i] = g_ascii_strtoull(rest + 1, &rest, i == 2 ? 16 : 10);
		rest += strcspn(rest, "_-");
	}
	*file = (struct mt_history_file){
		"",	    numbers[2], numbers[3],
		numbers[4], numbers[5], timegm(&time) * MT_NS_PER_S + numbers[0] * MT_NS_PER_MS
	};
	file->end_ns = file->start_ns + numbers[1] * MT_NS_PER_MS;
	mt_history_file__name(file);
	return !strcmp(name, file->name) && file->level < MT_HISTORY_LEVELS &&
	       file->first <= file->last && file->start_ns <= file->end_ns;
}

static int in_order(const void *a, const void *b)
{
	const struct mt_history_file *one = *(struct mt_history_file **)a,
				     *other = *(struct mt_history_file **)b;

	if (one->history != other->history)
		return one->history > other->history ? 1 : -1;
	if (one->first != other->first)
		return one->first > other->first ? 1 : -1;
	return (int)other->level - (int)one->level;
}

GPtrArray *mt_history__list(int fd)
{
	DIR *folder = fdopendir(openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	const struct dirent *entry;
	struct mt_history_file file;
	GPtrArray *files;

	if (!folder)
		return NULL;
	files = g_ptr_array_new_with_free_func(g_free);
	while ((entry = readdir(folder)))
		if ((entry->d_type == DT_REG || entry->d_type == DT_UNKNOWN) &&
		    parse_name(entry->d_name, &file))
			g_ptr_array_add(files, g_memdup2(&file, sizeof(file)));
	closedir(folder);
	g_ptr_array_sort(files, in_order);
	return files;
}
