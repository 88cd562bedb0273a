// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include "capture/thread_history.h"

struct run {
	__u64 since_ns, until_ns;
	__u32 thread;
};

struct description {
	__u64 since_ns, until_ns;
	struct mt_identity identity;
};

struct mt_thread_history {
	GHashTable *cpus;    /* -> GArray of struct run */
	GHashTable *threads; /* -> GArray of struct description */
};

struct mt_thread_history *mt_thread_history__new(void)
{
	struct mt_thread_history *history = g_new0(struct mt_thread_history, 1);

	history->cpus = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	history->threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return history;
}

void mt_thread_history__free(struct mt_thread_history *history)
{
	g_hash_table_unref(history->cpus);
	g_hash_table_unref(history->threads);
	g_free(history);
}

static void append(GHashTable *table, unsigned int key, const void *element, size_t size)
{
	GArray *array = g_hash_table_lookup(table, GUINT_TO_POINTER(key));

	if (!array) {
		array = g_array_new(FALSE, FALSE, size);
		g_hash_table_insert(table, GUINT_TO_POINTER(key), array);
	}
	g_array_append_vals(array, element, 1);
}

void mt_thread_history__add(struct mt_thread_history *history, const struct mt_slice *slice)
{
	struct description description = { slice->since_ns, slice->until_ns, slice->identity };
	struct run run = { slice->since_ns, slice->until_ns, slice->thread };

	append(history->cpus, slice->cpu, &run, sizeof(run));
	if (slice->has_identity)
		append(history->threads, slice->thread, &description, sizeof(description));
}

/* The last element that began by @ns, else the first. Both kinds start with since_ns. */
static unsigned int index_at(GArray *array, __u64 ns)
{
	size_t size = g_array_get_element_size(array);
	unsigned int low = 0, high = array->len;

	while (high - low > 1) {
		unsigned int middle = low + (high - low) / 2;

		if (*(const __u64 *)(array->data + middle * size) <= ns)
			low = middle;
		else
			high = middle;
	}
	return low;
}

__u32 mt_thread_history__thread(const struct mt_thread_history *history, unsigned int cpu,
				__u64 time_ns)
{
	GArray *runs = g_hash_table_lookup(history->cpus, GUINT_TO_POINTER(cpu));
	const struct run *run;

	if (!runs)
		return MT_NO_TASK;
	run = &g_array_index(runs, struct run, index_at(runs, time_ns));
	return run->since_ns <= time_ns && time_ns <= run->until_ns ? run->thread : MT_NO_TASK;
}

const struct mt_identity *mt_thread_history__identity(const struct mt_thread_history *history,
						      __u32 thread, __u64 time_ns)
{
	GArray *all = g_hash_table_lookup(history->threads, GUINT_TO_POINTER(thread));

	return all ? &g_array_index(all, struct description, index_at(all, time_ns)).identity :
		     NULL;
}

static void trim_array(void *key, void *array, void *ns)
{
	g_array_remove_range(array, 0, index_at(array, *(const __u64 *)ns));
}

void mt_thread_history__trim(struct mt_thread_history *history, __u64 ns)
{
	g_hash_table_foreach(history->cpus, trim_array, &ns);
	g_hash_table_foreach(history->threads, trim_array, &ns);
}

static gboolean is_stale(void *key, void *value, void *ns)
{
	const GArray *all = value;

	return g_array_index(all, struct description, all->len - 1).until_ns < *(const __u64 *)ns;
}

void mt_thread_history__forget_threads(struct mt_thread_history *history, __u64 ns)
{
	g_hash_table_foreach_remove(history->threads, is_stale, &ns);
}
