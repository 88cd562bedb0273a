// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "base/error.h"
#include "base/util.h"
#include "names/selection.h"

static bool is_within(const char *path, const char *as_typed)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(as_typed));
	g_autofree char *whole = g_canonicalize_filename(trimmed, "/");
	const char *ancestor = whole;
	size_t length;

	if (g_str_has_prefix(ancestor, "/sys/fs/cgroup"))
		ancestor += strlen("/sys/fs/cgroup");
	length = strcmp(ancestor, "/") ? strlen(ancestor) : 0;
	return !strncmp(path, ancestor, length) && (!path[length] || path[length] == '/');
}

static bool found(struct mt_cgroup_selection *selection, char *wanted)
{
	if (!selection->found)
		selection->found = g_hash_table_new(NULL, NULL);
	g_hash_table_add(selection->found, wanted);
	return true;
}

bool mt_cgroup_selection__has(struct mt_cgroup_selection *selection, const char *path,
			      const struct mt_container *container)
{
	bool has = false;

	if (selection->paths)
		mt_for_each(char, ancestor, selection->paths)
			if (is_within(path, ancestor))
				has = found(selection, ancestor);
	if (selection->containers)
		mt_for_each(char, name, selection->containers)
			if (mt_container__matches(container, name))
				has = found(selection, name);
	return has;
}

static int check_found(const struct mt_cgroup_selection *selection, const GPtrArray *names,
		       const char *key, const char *file)
{
	if (!names)
		return 0;
	mt_for_each(char, name, names)
		if (!selection->found || !g_hash_table_contains(selection->found, name))
			return mt_fail(MT_EXIT_FAILURE,
				       "%s has no %s %s; --by %s lists those that it has", file,
				       key, name, key);
	return 0;
}

int mt_cgroup_selection__check(const struct mt_cgroup_selection *selection, const char *file)
{
	return check_found(selection, selection->paths, "cgroup", file) ?:
		       check_found(selection, selection->containers, "container", file);
}

void mt_cgroup_selection__clear(struct mt_cgroup_selection *selection)
{
	g_clear_pointer(&selection->found, g_hash_table_unref);
}
