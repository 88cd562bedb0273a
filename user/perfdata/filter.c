// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "names/selection.h"
#include "perfdata/filter.h"

struct mt_filter {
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

int mt_filter__new(const struct mt_selection *selection, const struct mt_header *header,
		   bool has_cgroups, struct mt_filter **filter)
{
	bool by_cgroup = selection->cgroups || selection->containers;

	*filter = NULL;
	if (by_cgroup && !has_cgroups)
		return lacks(header, "cgroup", "--all-cgroups");
	mt_for_each(struct mt_attr, attr, header->attrs)
		if (selection->cpus && attr->event >= 0 && attr->offsets[MT_WORD_CPU] < 0)
			return lacks(header, "CPU", "--sample-cpu");
	if (!by_cgroup && !selection->pids && !selection->cpus)
		return 0;
	*filter = g_new(struct mt_filter, 1);
	**filter = (struct mt_filter){
		.selection = { selection->cgroups, selection->containers },
		.name = header->name,
		.pids = set_of(selection->pids),
		.cpus = set_of(selection->cpus),
		.cgroups = by_cgroup ? g_hash_table_new(NULL, NULL) : NULL,
	};
	return 0;
}

void mt_filter__free(struct mt_filter *filter)
{
	if (!filter)
		return;
	g_clear_pointer(&filter->pids, g_hash_table_unref);
	g_clear_pointer(&filter->cpus, g_hash_table_unref);
	g_clear_pointer(&filter->cgroups, g_hash_table_unref);
	mt_cgroup_selection__clear(&filter->selection);
	g_free(filter);
}

void mt_filter__cgroup(struct mt_filter *filter, __u64 id, const char *path)
{
	struct mt_container container = {};

	mt_container__identify(&container, path, NULL);
	if (mt_cgroup_selection__has(&filter->selection, path, &container))
		g_hash_table_add(filter->cgroups, GSIZE_TO_POINTER(id));
	mt_container__clear(&container);
}

static bool is_in(GHashTable *set, __u64 number)
{
	return !set || g_hash_table_contains(set, GSIZE_TO_POINTER(number));
}

bool mt_filter__passes(const struct mt_filter *filter, const struct mt_key *key)
{
	return is_in(filter->pids, key->pid) && is_in(filter->cpus, key->cpu) &&
	       is_in(filter->cgroups, key->cgroup);
}

int mt_filter__check(const struct mt_filter *filter)
{
	return mt_cgroup_selection__check(&filter->selection, filter->name);
}
