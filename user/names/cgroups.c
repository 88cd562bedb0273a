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
/* Between two sweeps. After that, names wait until a sample needs one, and so share a call. */
#define MAX_EARLY_CALLS 8
#define MAX_A_CALL	64

enum rank {
	RANK_ROOT,
	RANK_GROUP,
	RANK_CONTAINER,
};

struct entry {
	__u64 id;
	struct mt_cgroup names;
	enum rank rank;
	bool is_queued, was_tried;
	unsigned int sweeps_missed;
	__u64 added_ns, retry_at_ns; /* the second is 0 once there is nothing to try */
};

struct mt_cgroups {
	GHashTable *entries;
	GArray *queue; /* the ids of those whose runtimes' files are to be read */
	struct mt_patience patience;
	unsigned int nr_calls; /* since the last sweep */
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
	cgroups->queue = g_array_new(FALSE, FALSE, sizeof(__u64));
	cgroups->live = live;
	return cgroups;
}

void mt_cgroups__free(struct mt_cgroups *cgroups)
{
	if (!cgroups)
		return;
	g_hash_table_unref(cgroups->entries);
	g_array_unref(cgroups->queue);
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

static void enqueue(struct mt_cgroups *cgroups, struct entry *entry)
{
	if (!entry->is_queued && cgroups->queue->len < MAX_KEPT) {
		entry->is_queued = true;
		g_array_append_val(cgroups->queue, entry->id);
	}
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
	if (cgroups->live) {
		entry->added_ns = entry->retry_at_ns = mt_now_ns();
		enqueue(cgroups, entry);
	}
	g_hash_table_replace(cgroups->entries, &entry->id, entry);
}

/* Takes @container. During the wait for it, the entry may have been swept or replaced. */
static void take_answer(struct mt_cgroups *cgroups, __u64 id, union mt_label path,
			struct mt_container container)
{
	struct entry *entry = g_hash_table_lookup(cgroups->entries, &id);
	__u64 age_ns;

	if (!entry || entry->names.path.number != path.number) {
		mt_container__clear(&container);
		return;
	}
	age_ns = mt_now_ns() - entry->added_ns;
	entry->retry_at_ns = container.incomplete && age_ns < MAX_RETRY_AGE_NS ?
				     mt_now_ns() + MAX(age_ns, RETRY_NS) :
				     0;
	entry->is_queued = false;
	entry->was_tried = true;
	name(entry, container);
}

/* One call names many, since to wake the opener costs more than a name. */
static void name_some(struct mt_cgroups *cgroups)
{
	struct mt_container containers[MAX_A_CALL];
	union mt_label labels[MAX_A_CALL];
	const char *paths[MAX_A_CALL];
	unsigned int count = 0, answered;
	__u64 ids[MAX_A_CALL];

	while (count < MAX_A_CALL && cgroups->queue->len) {
		__u64 id = g_array_index(cgroups->queue, __u64, cgroups->queue->len - 1);
		const struct entry *entry = g_hash_table_lookup(cgroups->entries, &id);

		g_array_set_size(cgroups->queue, cgroups->queue->len - 1);
		if (!entry)
			continue;
		ids[count] = id;
		labels[count] = mt_label__ref(entry->names.path);
		paths[count++] = entry->names.path.text;
	}
	answered = count ? mt_opener__containers(containers, paths, count) : 0;
	for (unsigned int i = 0; i < count; i++) {
		if (i < answered)
			take_answer(cgroups, ids[i], labels[i], containers[i]);
		else
			g_array_append_val(cgroups->queue, ids[i]);
		mt_label__unref(labels[i]);
	}
}

static void name_queued(struct mt_cgroups *cgroups)
{
	while (cgroups->queue->len && mt_patience__lasts(&cgroups->patience)) {
		__u64 began_ns = mt_now_ns();

		name_some(cgroups);
		cgroups->nr_calls++;
		mt_patience__spend(&cgroups->patience, began_ns);
	}
}

void mt_cgroups__read_files(struct mt_cgroups *cgroups)
{
	if (cgroups->nr_calls < MAX_EARLY_CALLS)
		name_queued(cgroups);
}

static struct entry *find_entry(struct mt_cgroups *cgroups, __u64 id)
{
	struct entry *entry = g_hash_table_lookup(cgroups->entries, &id);
	struct mt_container container;

	if (entry && entry->retry_at_ns && mt_now_ns() >= entry->retry_at_ns)
		enqueue(cgroups, entry);
	/* Only the first try is waited for. */
	if (entry && entry->is_queued && !entry->was_tried) {
		name_queued(cgroups);
		entry = g_hash_table_lookup(cgroups->entries, &id);
	}
	if (entry && !mt_label__known(entry->names.owner)) {
		mt_container__identify(&container, entry->names.path.text, NULL);
		name(entry, container);
	}
	return entry;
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

	cgroups->nr_calls = 0;
	g_hash_table_foreach(cgroups->entries, age, NULL);
	/* The longest idle go first. */
	do {
		g_hash_table_foreach_remove(cgroups->entries, has_expired, GUINT_TO_POINTER(most));
		most /= 2;
	} while (most > 1 && g_hash_table_size(cgroups->entries) > MAX_KEPT);
}
