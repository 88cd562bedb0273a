// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "base/util.h"
#include "names/cgroups.h"
#include "names/container.h"
#include "settings.h"

/* A runtime may write its files just after the container's first instruction. */
#define RETRY_NS    (200 * MT_NS_PER_MS)
#define MAX_RETRIES 5

enum rank {
	RANK_ROOT,
	RANK_GROUP,
	RANK_CONTAINER,
};

struct entry {
	__u64 id;
	struct mt_cgroup names;
	enum rank rank;
	unsigned int sweeps_missed;
	unsigned int retries_left;
	__u64 retry_at_ns;
};

struct mt_cgroups {
	GHashTable *entries;
	bool live;
};

static void clear_container(struct mt_cgroup *names)
{
	mt_label__unref(names->container);
	mt_label__unref(names->pod);
	mt_label__unref(names->namespace);
	mt_label__unref(names->owner);
}

static void free_entry(void *data)
{
	struct entry *entry = data;

	clear_container(&entry->names);
	mt_label__unref(entry->names.path);
	g_free(entry);
}

struct mt_cgroups *mt_cgroups__new(bool live)
{
	struct mt_cgroups *cgroups = g_new0(struct mt_cgroups, 1);

	cgroups->entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_entry);
	cgroups->live = live;
	return cgroups;
}

void mt_cgroups__free(struct mt_cgroups *cgroups)
{
	if (!cgroups)
		return;
	g_hash_table_unref(cgroups->entries);
	g_free(cgroups);
}

static void identify(const struct mt_cgroups *cgroups, struct entry *entry)
{
	const char *path = entry->names.path.text;
	struct mt_container container = {};
	g_autofree char *title = NULL;

	mt_container__identify(&container, path, cgroups->live ? "/" : NULL);
	title = mt_container__title(&container);
	clear_container(&entry->names);
	entry->names.container = mt_label__new(container.name);
	entry->names.pod = mt_label__new(container.pod);
	entry->names.namespace = mt_label__new(container.namespace);
	entry->names.owner = mt_label__new(title ?: path);
	if (container.name && !container.is_unit)
		entry->rank = RANK_CONTAINER;
	else
		entry->rank = strcmp(path, "/") ? RANK_GROUP : RANK_ROOT;
	if (!container.incomplete || !cgroups->live)
		entry->retries_left = 0;
	entry->retry_at_ns = mt_now_ns() + RETRY_NS;
	mt_container__clear(&container);
}

void mt_cgroups__add(struct mt_cgroups *cgroups, __u64 id, bool v1, const char *path)
{
	struct entry *entry;

	id |= v1 ? MT_CGROUP_V1 : 0;
	entry = g_hash_table_lookup(cgroups->entries, &id);
	if (entry && !strcmp(entry->names.path.text, path)) {
		entry->sweeps_missed = 0;
		return;
	}
	entry = g_new0(struct entry, 1);
	memset(&entry->names, 0xff, sizeof(entry->names));
	entry->id = id;
	entry->names.path = mt_label__new(path);
	entry->retries_left = MAX_RETRIES;
	identify(cgroups, entry);
	g_hash_table_replace(cgroups->entries, &entry->id, entry);
}

static struct entry *find_entry(struct mt_cgroups *cgroups, __u64 id)
{
	struct entry *entry = g_hash_table_lookup(cgroups->entries, &id);

	if (entry && entry->retries_left && mt_now_ns() >= entry->retry_at_ns) {
		entry->retries_left--;
		identify(cgroups, entry);
	}
	return entry;
}

const struct mt_cgroup *mt_cgroups__find(struct mt_cgroups *cgroups, __u64 id, __u64 id_v1)
{
	struct entry *v2 = id ? find_entry(cgroups, id) : NULL;
	struct entry *v1 = id_v1 ? find_entry(cgroups, id_v1 | MT_CGROUP_V1) : NULL;

	/* The one without a name may be the one that matters. */
	if ((id && !v2) || (id_v1 && !v1))
		return NULL;
	if (v1 && (!v2 || v1->rank > v2->rank))
		return &v1->names;
	return v2 ? &v2->names : NULL;
}

static gboolean has_expired(void *key, void *value, void *unused)
{
	struct entry *entry = value;

	return ++entry->sweeps_missed > 2;
}

void mt_cgroups__sweep(struct mt_cgroups *cgroups)
{
	g_hash_table_foreach_remove(cgroups->entries, has_expired, NULL);
}
