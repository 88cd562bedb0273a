// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>
#include "names/plain_file.h"

#define BOM	       "\xef\xbb\xbf"
#define MAX_BYTES      (16 << 20)
#define MAX_USER_BYTES (1 << 20)
#define MAX_ENTRIES    65536
#define MAX_INDEXES    64
#define CLOCK_TICK_US  20000

/* Looks before it opens: opening a device can have effects, and a FIFO or a lease can block. */
static int open_regular(const char *path, uid_t user, struct stat *about)
{
	int handle = open(path, O_PATH | O_CLOEXEC), fd = -1;

	if (handle < 0)
		return -1;
	if (!fstat(handle, about) && S_ISREG(about->st_mode) && (!user || about->st_uid == user) &&
	    about->st_size <= (user ? MAX_USER_BYTES : MAX_BYTES)) {
		g_autofree char *same = g_strdup_printf("/proc/self/fd/%d", handle);

		fd = open(same, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	close(handle);
	return fd;
}

char *mt_plain_file__text(const char *path, uid_t user)
{
	struct stat about;
	int fd = open_regular(path, user, &about);
	char *text;

	if (fd < 0)
		return NULL;
	text = g_malloc0(about.st_size + 1);
	if (read(fd, text, about.st_size) < 0)
		g_clear_pointer(&text, g_free);
	close(fd);
	return text;
}

json_t *mt_plain_file__json(const char *path, uid_t user)
{
	g_autofree char *text = mt_plain_file__text(path, user);

	/* Limits of 2^64 - 1 are common, and too large for Jansson's integers. */
	return text ? json_loads(text + (g_str_has_prefix(text, BOM) ? strlen(BOM) : 0),
				 JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL) :
		      NULL;
}

char **mt_plain_file__list(const char *path)
{
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	GPtrArray *names = g_ptr_array_new();
	const char *name;

	while (directory && names->len < MAX_ENTRIES && (name = g_dir_read_name(directory)))
		g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_add(names, NULL);
	return (char **)g_ptr_array_free(names, FALSE);
}

struct index {
	GHashTable *values;
	ino_t inode;
	gint64 changed_us, built_us;
};

static void free_index(void *index)
{
	g_hash_table_unref(((struct index *)index)->values);
	g_free(index);
}

/* File times move in ticks, so an index built in the tick of one change can miss the next. */
static bool is_current(const struct index *index, const struct index *now)
{
	return index->inode == now->inode && index->changed_us == now->changed_us &&
	       ABS(index->built_us - index->changed_us) > CLOCK_TICK_US;
}

char *mt_plain_file__look_up(const char *path, uid_t user, mt_index_fn *build, const char *key)
{
	G_LOCK_DEFINE_STATIC(indexes);
	static GHashTable *indexes;
	char *value;
	struct index *index, now;
	struct stat about;

	if (stat(path, &about))
		return NULL;
	now = (struct index){
		.inode = about.st_ino,
		.changed_us = about.st_ctim.tv_sec * G_USEC_PER_SEC + about.st_ctim.tv_nsec / 1000,
		.built_us = g_get_real_time(),
	};
	G_LOCK(indexes);
	indexes = indexes ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_index);
	index = g_hash_table_lookup(indexes, path);
	if (!index || !is_current(index, &now)) {
		/* Reading may hang, and must not hold up the opener's other threads. */
		G_UNLOCK(indexes);
		now.values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		build(now.values, path, user);
		index = g_memdup2(&now, sizeof(now));
		G_LOCK(indexes);
		if (g_hash_table_size(indexes) >= MAX_INDEXES)
			g_hash_table_remove_all(indexes);
		g_hash_table_insert(indexes, g_strdup(path), index);
	}
	value = g_strdup(g_hash_table_lookup(index->values, key));
	G_UNLOCK(indexes);
	return value;
}
