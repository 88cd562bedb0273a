// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "names/container.h"
#include "perfdata/sieve.h"

struct mt_sieve {
	const struct mt_selection *selection;
	const char *name;
	GHashTable *pids, *cpus, *cgroups; /* those that pass; NULL for all */
	GHashTable *found;		   /* the selection's paths and names that came up */
};

static GHashTable *set_of(const GArray *numbers)
{
	GHashTable *set = numbers ? g_hash_table_new(NULL, NULL) : NULL;

	for (unsigned int i = 0; set && i < numbers->len; i++)
		g_hash_table_add(set, GUINT_TO_POINTER(g_array_index(numbers, __u32, i)));
	return set;
}

static int lacks(const struct mt_header *header, const char *what, const char *option)
{
	return mt_fail(MT_EXIT_FAILURE, "the samples in %s have no %s to choose by; record with %s",
		       header->name, what, option);
}

int mt_sieve__new(const struct mt_selection *selection, const struct mt_header *header,
		  bool has_cgroups, struct mt_sieve **sieve)
{
	bool by_cgroup = selection->cgroups || selection->containers;

	*sieve = NULL;
	if (by_cgroup && !has_cgroups)
		return lacks(header, "cgroup", "--all-cgroups");
	mt_for_each(struct mt_attr, attr, header->attrs)
		if (selection->cpus && attr->event >= 0 && attr->offsets[MT_WORD_CPU] < 0)
			return lacks(header, "CPU", "--sample-cpu");
	if (!by_cgroup && !selection->pids && !selection->cpus)
		return 0;
	*sieve = g_new(struct mt_sieve, 1);
	**sieve = (struct mt_sieve){
		.selection = selection,
		.name = header->name,
		.pids = set_of(selection->pids),
		.cpus = set_of(selection->cpus),
		.cgroups = by_cgroup ? g_hash_table_new(NULL, NULL) : NULL,
		.found = g_hash_table_new(NULL, NULL),
	};
	return 0;
}

void mt_sieve__free(struct mt_sieve *sieve)
{
	if (!sieve)
		return;
	g_clear_pointer(&sieve->pids, g_hash_table_unref);
	g_clear_pointer(&sieve->cpus, g_hash_table_unref);
	g_clear_pointer(&sieve->cgroups, g_hash_table_unref);
	g_hash_table_unref(sieve->found);
	g_free(sieve);
}

static bool is_within(const char *path, const char *as_typed)
{
	g_autofree char *whole = g_canonicalize_filename(as_typed, "/");
	const char *ancestor = whole;
	size_t length;

	if (g_str_has_prefix(ancestor, "/sys/fs/cgroup"))
		ancestor += strlen("/sys/fs/cgroup");
	length = strcmp(ancestor, "/") ? strlen(ancestor) : 0;
	return !strncmp(path, ancestor, length) && (!path[length] || path[length] == '/');
}

static void admit(struct mt_sieve *sieve, __u64 id, char *wanted)
{
	g_hash_table_add(sieve->cgroups, GSIZE_TO_POINTER(id));
	g_hash_table_add(sieve->found, wanted);
}

void mt_sieve__cgroup(struct mt_sieve *sieve, __u64 id, const char *path)
{
	const struct mt_selection *selection = sieve->selection;
	struct mt_container container = {};

	if (selection->cgroups)
		mt_for_each(char, ancestor, selection->cgroups)
			if (is_within(path, ancestor))
				admit(sieve, id, ancestor);
	if (!selection->containers)
		return;
	mt_container__identify(&container, path, NULL);
	mt_for_each(char, name, selection->containers)
		if (mt_container__matches(&container, name))
			admit(sieve, id, name);
	mt_container__clear(&container);
}

static bool is_in(GHashTable *set, __u64 number)
{
	return !set || g_hash_table_contains(set, GSIZE_TO_POINTER(number));
}

bool mt_sieve__passes(const struct mt_sieve *sieve, const struct mt_key *key)
{
	return is_in(sieve->pids, key->pid) && is_in(sieve->cpus, key->cpu) &&
	       is_in(sieve->cgroups, key->cgroup);
}

static int check_found(const struct mt_sieve *sieve, const GPtrArray *names, const char *key)
{
	if (!names)
		return 0;
	mt_for_each(char, name, names)
		if (!g_hash_table_contains(sieve->found, name))
			return mt_fail(MT_EXIT_FAILURE,
				       "%s has no %s %s; --by %s lists those that it has",
				       sieve->name, key, name, key);
	return 0;
}

int mt_sieve__check(const struct mt_sieve *sieve)
{
	return check_found(sieve, sieve->selection->cgroups, "cgroup") ?:
		       check_found(sieve, sieve->selection->containers, "container");
}
