// SPDX-License-Identifier: GPL-2.0
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include "base/error.h"
#include "base/file.h"
#include "base/util.h"
#include "capture/hierarchy.h"
#include "names/opener.h"
#include "settings.h"

struct mount {
	char *root; /* the cgroup at the top of the mount, "" for the hierarchy's root */
	char *directory;
	dev_t device;
	bool usable; /* false for the other controllers of v1 */
	__u64 mark;
};

static bool is_v1(const char *our_cgroups, const char *controller)
{
	g_autofree char *pattern = g_strdup_printf("^\\d+:([^:]*,)?%s[,:]", controller);

	return our_cgroups &&
	       g_regex_match_simple(pattern, our_cgroups, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

const char *mt_hierarchy__v1_controller(void)
{
	g_autofree char *ours = mt_file__text("/proc/self/cgroup");

	return is_v1(ours, "memory") ? "memory" : is_v1(ours, "cpu") ? "cpu" : NULL;
}

static void free_mount(void *data)
{
	struct mount *mount = data;

	g_free(mount->root);
	g_free(mount->directory);
	g_free(mount);
}

static void add_mount(GPtrArray *mounts, const char *line, const char *controller)
{
	g_auto(GStrv) fields = g_strsplit(line, " ", 6), options = NULL;
	const char *type = strstr(line, " - ");
	struct mount *mount;
	struct stat status;
	bool v1 = type && g_str_has_prefix(type, " - cgroup ");

	if (g_strv_length(fields) < 6 || !type || (!v1 && !g_str_has_prefix(type, " - cgroup2 ")))
		return;
	options = g_strsplit(strrchr(line, ' ') + 1, ",", -1);
	mount = g_new0(struct mount, 1);
	mount->root = g_strcompress(strcmp(fields[3], "/") ? fields[3] : "");
	mount->directory = g_strcompress(fields[4]);
	mount->device = stat(mount->directory, &status) ? 0 : status.st_dev;
	mount->usable = !v1 || g_strv_contains((const char *const *)options, controller);
	mount->mark = v1 ? MT_CGROUP_V1 : 0;
	g_ptr_array_add(mounts, mount);
}

GPtrArray *mt_hierarchy__mounts(void)
{
	g_autofree char *text = mt_file__text("/proc/self/mountinfo");
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
	GPtrArray *mounts = g_ptr_array_new_with_free_func(free_mount);
	const char *controller = mt_hierarchy__v1_controller() ?: "memory";

	for (char **line = lines; *line; line++)
		add_mount(mounts, *line, controller);
	return mounts;
}

/* What follows the directory @prefix in @path, or NULL. */
static const char *below(const char *prefix, const char *path)
{
	size_t length = strlen(prefix);

	return !strncmp(path, prefix, length) && (!path[length] || path[length] == '/') ?
		       path + length :
		       NULL;
}

GHashTable *mt_hierarchy__new_set(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* A cgroup's id is the inode number of its directory. @set may be NULL. */
static bool add_directory(const struct mount *mount, const char *directory, GHashTable *set)
{
	struct stat status;

	if (!mount->usable || stat(directory, &status) || !S_ISDIR(status.st_mode) ||
	    status.st_dev != mount->device)
		return false;
	if (set)
		g_hash_table_insert(
			set, g_strdup(directory),
			g_memdup2(&(__u64){ status.st_ino | mount->mark }, sizeof(__u64)));
	return true;
}

static gboolean is_gone(void *directory, void *id, void *unused)
{
	struct stat status;

	return stat(directory, &status) || status.st_ino != (*(__u64 *)id & ~MT_CGROUP_V1);
}

unsigned int mt_hierarchy__drop_gone(GHashTable *set)
{
	return g_hash_table_foreach_remove(set, is_gone, NULL);
}

static bool add_path(const GPtrArray *mounts, const char *path, GHashTable *set)
{
	bool found = false;

	mt_for_each(struct mount, mount, mounts) {
		const char *rest = below(mount->root, path);
		g_autofree char *directory = g_strconcat(mount->directory, rest, NULL);

		found |= rest && add_directory(mount, directory, set);
	}
	return found;
}

/* @path is the host's. */
static bool add_host_path(const GPtrArray *mounts, const char *path, GHashTable *set)
{
	bool found = false;

	/* From inside a cgroup namespace, the root of the host's mount reads as /../.. */
	mt_for_each(struct mount, mount, mounts) {
		g_autofree char *directory = g_strconcat(mount->directory, path, NULL);

		found |= g_str_has_suffix(mount->root, "/..") &&
			 add_directory(mount, directory, set);
	}
	return found || add_path(mounts, path, set);
}

bool mt_hierarchy__has(const GPtrArray *mounts, const char *path)
{
	return add_host_path(mounts, path, NULL);
}

static bool add_as_given(const GPtrArray *mounts, const char *given, GHashTable *set)
{
	/* People paste the whole line of /proc/PID/cgroup, too. */
	const char *colon = g_ascii_isdigit(*given) ? strstr(given, ":/") : NULL;
	g_autofree char *path = g_canonicalize_filename(colon ? colon + 1 : given, "/");

	if (add_path(mounts, path, set))
		return true;
	mt_for_each(struct mount, mount, mounts)
		if (add_directory(mount, given, set))
			return true;
	/* Runtimes give a container the same path under each v1 controller. */
	mt_for_each(struct mount, mount, mounts)
		if (!mount->usable && below(mount->directory, path) &&
		    *below(mount->directory, path))
			return add_path(mounts, below(mount->directory, path), set);
	return false;
}

int mt_hierarchy__find_cgroup(const GPtrArray *mounts, const char *path_or_directory,
			      GHashTable *set)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(path_or_directory));

	if (*trimmed &&
	    (add_as_given(mounts, path_or_directory, set) || add_as_given(mounts, trimmed, set)))
		return 0;
	return mt_fail(MT_EXIT_FAILURE,
		       "there is no cgroup '%s' in cgroup v2 or under the memory controller; give "
		       "a path as /proc/PID/cgroup shows it",
		       path_or_directory);
}

static bool is_container(const struct mount *mount, const char *directory, const char *name)
{
	g_autofree char *path =
		g_strconcat(mount->root, directory + strlen(mount->directory), NULL);
	struct mt_container container = {};
	bool matches;

	mt_opener__containers(&container, (const char *[]){ path }, 1);
	matches = mt_container__matches(&container, name);
	mt_container__clear(&container);
	return matches;
}

static void search_mount(const struct mount *mount, const char *name, GHashTable *set)
{
	char *roots[] = { mount->directory, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	FTSENT *entry;

	if (!tree)
		return;
	while ((entry = fts_read(tree)))
		if (entry->fts_info == FTS_D && is_container(mount, entry->fts_path, name) &&
		    add_directory(mount, entry->fts_path, set))
			fts_set(tree, entry, FTS_SKIP);
	fts_close(tree);
}

static gboolean is_above(void *directory, void *id, void *other)
{
	return below(directory, other) != NULL;
}

bool mt_hierarchy__try_container(const GPtrArray *mounts, const char *path, const char *name,
				 GHashTable *set)
{
	g_autoptr(GHashTable) at_path = mt_hierarchy__new_set();
	struct mt_container container = {};
	bool matches, is_settled;
	GHashTableIter iter;
	void *directory, *id;

	if (!add_host_path(mounts, path, at_path))
		return false;
	mt_opener__containers(&container, &path, 1);
	matches = mt_container__matches(&container, name);
	is_settled = container.name && !container.is_unit && !container.incomplete;
	mt_container__clear(&container);
	if (matches)
		mt_hierarchy__drop_gone(set);
	g_hash_table_iter_init(&iter, at_path);
	while (matches && g_hash_table_iter_next(&iter, &directory, &id))
		if (!g_hash_table_find(set, is_above, directory))
			g_hash_table_insert(set, g_strdup(directory), g_memdup2(id, sizeof(__u64)));
	return !matches && !is_settled;
}

int mt_hierarchy__find_container(const GPtrArray *mounts, const char *name, GHashTable *set)
{
	mt_for_each(struct mount, mount, mounts)
		if (mount->usable)
			search_mount(mount, name, set);
	if (g_hash_table_size(set))
		return 0;
	return mt_fail(MT_EXIT_FAILURE,
		       "no running container, pod or unit is named '%s'; memtrace -d 1 --by "
		       "container lists the busy ones",
		       name);
}
