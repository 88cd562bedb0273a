// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "base/util.h"
#include "names/cgroups.h"
#include "names/opener.h"
#include "settings.h"

/* A runtime may write its files just after the container's first instruction. */
#define RETRY_NS	 (200 * MT_NS_PER_MS)
#define MAX_RETRY_AGE_NS (60 * MT_NS_PER_S)
/* To name a cgroup again costs much more than to keep it, while they are few. */
#define MAX_KEPT	8192
#define MAX_SWEEPS_KEPT 60
/* After a burst, at most a tenth of the time goes to waiting for names. Others wait their turn. */
#define WAIT_BURST_NS (2 * MT_NS_PER_S)
#define WAIT_PRICE    10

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
	__u64 added_ns, retry_at_ns; /* the second is 0 once there is nothing to try */
};

struct mt_cgroups {
	GHashTable *entries;
	GArray *added; /* ids, named by their paths alone so far */
	__u64 paid_ns; /* for waits, which may run ahead of the clock */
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
	cgroups->added = g_array_new(FALSE, FALSE, sizeof(__u64));
	cgroups->live = live;
	return cgroups;
}

void mt_cgroups__free(struct mt_cgroups *cgroups)
{
	if (!cgroups)
		return;
	g_hash_table_unref(cgroups->entries);
	g_array_unref(cgroups->added);
	g_free(cgroups);
}

/* Takes @container. */
static void name(struct entry *entry, struct mt_container container)
{
	const char *path = entry->names.path.text;
	g_autofree char *title = mt_container__title(&container);

	clear_container(&entry->names);
	entry->names.container = mt_label__new(container.name);
	entry->names.pod = mt_label__new(container.pod);
	entry->names.namespace = mt_label__new(container.namespace);
	entry->names.owner = mt_label__new(title ?: path);
	if (container.name && !container.is_unit)
		entry->rank = RANK_CONTAINER;
	else
		entry->rank = strcmp(path, "/") ? RANK_GROUP : RANK_ROOT;
	mt_container__clear(&container);
}

void mt_cgroups__add(struct mt_cgroups *cgroups, __u64 id, bool v1, const char *path)
{
	struct mt_container container;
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
	mt_container__identify(&container, path, NULL);
	name(entry, container);
	if (cgroups->live) {
		entry->added_ns = entry->retry_at_ns = mt_now_ns();
		g_array_append_val(cgroups->added, id);
	}
	g_hash_table_replace(cgroups->entries, &entry->id, entry);
}

static struct entry *find_entry(struct mt_cgroups *cgroups, __u64 id)
{
	struct entry *entry = g_hash_table_lookup(cgroups->entries, &id);
	struct mt_container container;
	__u64 began_ns, age_ns;

	if (!entry || !entry->retry_at_ns || mt_now_ns() < entry->retry_at_ns)
		return entry;
	began_ns = mt_now_ns();
	if (cgroups->paid_ns > began_ns + WAIT_BURST_NS * WAIT_PRICE)
		return entry;
	mt_opener__container(&container, entry->names.path.text);
	cgroups->paid_ns = MAX(cgroups->paid_ns, began_ns) +
			   MIN(mt_now_ns() - began_ns, WAIT_BURST_NS / 8) * WAIT_PRICE;
	/* During that wait it may have been swept or replaced. */
	entry = g_hash_table_lookup(cgroups->entries, &id);
	if (!entry) {
		mt_container__clear(&container);
		return NULL;
	}
	age_ns = mt_now_ns() - entry->added_ns;
	entry->retry_at_ns = container.incomplete && age_ns < MAX_RETRY_AGE_NS ?
				     mt_now_ns() + MAX(age_ns, RETRY_NS) :
				     0;
	name(entry, container);
	return entry;
}

void mt_cgroups__read_files(struct mt_cgroups *cgroups)
{
	for (unsigned int i = 0; i < cgroups->added->len; i++)
		find_entry(cgroups, g_array_index(cgroups->added, __u64, i));
	g_array_set_size(cgroups->added, 0);
}

const struct mt_cgroup *mt_cgroups__find(struct mt_cgroups *cgroups, __u64 id, __u64 id_v1)
{
	struct entry *v2 = id ? find_entry(cgroups, id) : NULL;
	struct entry *v1 = id_v1 ? find_entry(cgroups, id_v1 | MT_CGROUP_V1) : NULL;

	/* The second may have waited. */
	if (v2 && id_v1)
		v2 = g_hash_table_lookup(cgroups->entries, &id);
	/* The one without a name may be the one that matters. */
	if ((id && !v2) || (id_v1 && !v1))
		return NULL;
	if (v1 && (!v2 || v1->rank > v2->rank))
		return &v1->names;
	return v2 ? &v2->names : NULL;
}

static gboolean has_expired(void *key, void *value, void *most)
{
	struct entry *entry = value;

	return entry->sweeps_missed > GPOINTER_TO_UINT(most);
}

static void age(void *key, void *entry, void *unused)
{
	((struct entry *)entry)->sweeps_missed++;
}

void mt_cgroups__sweep(struct mt_cgroups *cgroups)
{
	unsigned int most = MAX_SWEEPS_KEPT;

	g_hash_table_foreach(cgroups->entries, age, NULL);
	/* The longest idle go first. */
	do {
		g_hash_table_foreach_remove(cgroups->entries, has_expired, GUINT_TO_POINTER(most));
		most /= 2;
	} while (most > 1 && g_hash_table_size(cgroups->entries) > MAX_KEPT);
}
