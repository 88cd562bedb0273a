// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "names/selection.h"
#include "perfdata/sieve.h"

struct mt_sieve {
	struct mt_cgroup_selection selection;
	const char *name;
	GHashTable *pids, *cpus, *cgroups; /* those that pass; NULL for all */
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
		.selection = { selection->cgroups, selection->containers },
		.name = header->name,
		.pids = set_of(selection->pids),
		.cpus = set_of(selection->cpus),
		.cgroups = by_cgroup ? g_hash_table_new(NULL, NULL) : NULL,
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
	mt_cgroup_selection__clear(&sieve->selection);
	g_free(sieve);
}

void mt_sieve__cgroup(struct mt_sieve *sieve, __u64 id, const char *path)
{
	struct mt_container container = {};

	mt_container__identify(&container, path, NULL);
	if (mt_cgroup_selection__has(&sieve->selection, path, &container))
		g_hash_table_add(sieve->cgroups, GSIZE_TO_POINTER(id));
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

int mt_sieve__check(const struct mt_sieve *sieve)
{
	return mt_cgroup_selection__check(&sieve->selection, sieve->name);
}
