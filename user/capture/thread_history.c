// SPDX-License-Identifier: GPL-2.0
#include "base/timeline.h"
#include "capture/thread_history.h"

struct run {
	__u64 since_ns, until_ns;
	__u32 thread;
};

struct description {
	__u64 since_ns, until_ns;
	struct mt_identity identity;
	__u64 in_cgroups_ns; /* before that, it may have been in others */
};

struct mt_thread_history {
	GHashTable *cpus;    /* timelines of struct run */
	GHashTable *threads; /* timelines of struct description */
};

struct mt_thread_history *mt_thread_history__new(void)
{
	struct mt_thread_history *history = g_new0(struct mt_thread_history, 1);

	history->cpus = mt_timelines__new();
	history->threads = mt_timelines__new();
	return history;
}

void mt_thread_history__free(struct mt_thread_history *history)
{
	g_hash_table_unref(history->cpus);
	g_hash_table_unref(history->threads);
	g_free(history);
}

/* A thread is described as a slice ends, and another task may have moved it during that. */
static __u64 in_cgroups_since(const struct description *last, const struct mt_slice *slice)
{
	if (!last)
		return slice->moved_ns;
	if (last->identity.cgroup == slice->identity.cgroup &&
	    last->identity.cgroup_v1 == slice->identity.cgroup_v1)
		return 0;
	/* Without a time, the move was still under way. */
	return slice->moved_ns > last->until_ns ? slice->moved_ns : slice->until_ns;
}

void mt_thread_history__add(struct mt_thread_history *history, const struct mt_slice *slice)
{
	const struct description *last = mt_timelines__at(history->threads, slice->thread, ~0ULL);
	/* The first also stands for all that came before. */
	struct description next = { last ? slice->since_ns : 0, slice->until_ns, slice->identity,
				    in_cgroups_since(last, slice) };
	struct run run = { slice->since_ns, slice->until_ns, slice->thread };

	mt_timelines__add(history->cpus, slice->cpu, &run, sizeof(run));
	if (slice->has_identity)
		mt_timelines__add(history->threads, slice->thread, &next, sizeof(next));
}

__u32 mt_thread_history__thread(const struct mt_thread_history *history, unsigned int cpu,
				__u64 time_ns)
{
	const struct run *run = mt_timelines__at(history->cpus, cpu, time_ns);

	return run && time_ns <= run->until_ns ? run->thread : MT_NO_TASK;
}

const struct mt_identity *mt_thread_history__identity(const struct mt_thread_history *history,
						      __u32 thread, __u64 time_ns,
						      bool *knows_cgroups)
{
	const struct description *then = mt_timelines__at(history->threads, thread, time_ns);

	*knows_cgroups = then && time_ns >= then->in_cgroups_ns;
	return then ? &then->identity : NULL;
}

static void trim(void *key, void *timeline, void *ns)
{
	mt_timeline__trim(timeline, *(const __u64 *)ns);
}

void mt_thread_history__trim(struct mt_thread_history *history, __u64 ns)
{
	g_hash_table_foreach(history->cpus, trim, &ns);
	g_hash_table_foreach(history->threads, trim, &ns);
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
