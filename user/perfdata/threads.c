// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "base/timeline.h"
#include "perfdata/threads.h"

#define FOREVER (~0ULL)

struct state {
	__u64 since_ns;
	__u64 image; /* read only from the thread whose tid is the pid */
	__u32 pid;
	char comm[MT_COMM_LEN];
};

struct task_switch {
	__u64 since_ns;
	__u32 pid, tid;
};

struct thread {
	GArray *states;	      /* struct state, oldest first; never empty */
	__u64 exit_ns;	      /* FOREVER while it runs */
	unsigned int running; /* the threads of the process that this one leads */
};

static void free_thread(void *data)
{
	struct thread *thread = data;

	g_array_unref(thread->states);
	g_free(thread);
}

static struct thread *find(const struct mt_threads *threads, __u32 tid)
{
	return g_hash_table_lookup(threads->by_tid, GUINT_TO_POINTER(tid));
}

static struct state *state_at(const struct thread *thread, unsigned int index)
{
	return &g_array_index(thread->states, struct state, index);
}

static struct state latest(const struct mt_threads *threads, __u32 tid)
{
	const struct thread *thread = find(threads, tid);

	return thread ? *state_at(thread, thread->states->len - 1) : (struct state){};
}

static void change(struct mt_threads *threads, __u32 tid, struct state state)
{
	struct thread *thread = find(threads, tid), *leader;
	bool was_running = thread && thread->exit_ns == FOREVER;

	state.since_ns = MAX(state.since_ns, latest(threads, tid).since_ns);
	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->states = g_array_new(FALSE, FALSE, sizeof(state));
		g_hash_table_insert(threads->by_tid, GUINT_TO_POINTER(tid), thread);
	}
	g_array_append_val(thread->states, state);
	thread->exit_ns = FOREVER;
	threads->states++;
	threads->changes++;
	leader = find(threads, state.pid);
	if (leader && !was_running)
		leader->running++;
}

struct mt_threads *mt_threads__new(void)
{
	struct mt_threads *threads = g_new0(struct mt_threads, 1);

	threads->by_tid = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
	threads->switches = mt_timelines__new();
	change(threads, 0, (struct state){ .comm = "swapper" });
	return threads;
}

void mt_threads__free(struct mt_threads *threads)
{
	if (!threads)
		return;
	g_hash_table_unref(threads->by_tid);
	g_hash_table_unref(threads->switches);
	g_free(threads);
}

void mt_threads__fork(struct mt_threads *threads, __u64 time_ns, __u32 pid, __u32 tid,
		      __u32 parent_tid)
{
	struct state state = latest(threads, parent_tid);

	state.since_ns = time_ns;
	state.pid = pid;
	state.image = threads->changes;
	change(threads, tid, state);
	if (pid == tid)
		find(threads, pid)->running = 1;
}

void mt_threads__comm(struct mt_threads *threads, __u64 time_ns, __u32 pid, __u32 tid,
		      const char *comm, bool exec)
{
	struct state state = { time_ns, exec ? threads->changes : latest(threads, tid).image, pid };

	memcpy(state.comm, comm, strnlen(comm, MT_COMM_LEN));
	change(threads, tid, state);
}

void mt_threads__mmap(struct mt_threads *threads, __u64 time_ns, __u32 pid)
{
	struct thread *leader = find(threads, pid);
	struct state state = latest(threads, pid);

	if (!leader && pid != MT_NO_TASK)
		change(threads, pid, (struct state){ time_ns, threads->changes, pid });
	if (!leader || state.since_ns >= time_ns)
		return;
	state.since_ns = time_ns;
	state.image = threads->changes++;
	g_array_append_val(leader->states, state);
	threads->states++;
}

void mt_threads__switch(struct mt_threads *threads, __u64 time_ns, __u32 cpu, __u32 pid, __u32 tid)
{
	struct task_switch entry = { time_ns, pid, tid };

	mt_timelines__add(threads->switches, cpu, &entry, sizeof(entry));
	threads->nr_switches++;
}

void mt_threads__running(struct mt_threads *threads, __u64 time_ns, __u32 cpu, struct mt_key *key)
{
	const struct task_switch *last = mt_timelines__at(threads->switches, cpu, time_ns);

	if (!last)
		return;
	key->pid = last->pid;
	key->tid = last->tid;
}

void mt_threads__forget_switches(struct mt_threads *threads, __u32 cpu, __u64 before_ns)
{
	GArray *history = g_hash_table_lookup(threads->switches, GUINT_TO_POINTER(cpu));

	if (history)
		threads->nr_switches -= mt_timeline__trim(history, before_ns);
}

bool mt_threads__exit(struct mt_threads *threads, __u64 time_ns, __u32 pid, __u32 tid)
{
	struct thread *thread = find(threads, tid), *leader = find(threads, pid);

	if (!thread || thread->exit_ns != FOREVER)
		return false;
	thread->exit_ns = time_ns;
	return leader && leader->running && !--leader->running;
}

void mt_threads__forget(struct mt_threads *threads, __u64 before_ns)
{
	struct thread *thread;
	GHashTableIter iter;

	threads->states = 0;
	threads->changes++;
	g_hash_table_iter_init(&iter, threads->by_tid);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&thread)) {
		mt_timeline__trim(thread->states, before_ns);
		if (thread->exit_ns < before_ns && !thread->running)
			g_hash_table_iter_remove(&iter);
		else
			threads->states += thread->states->len;
	}
}

/* The thread's state at that time, or NULL. Narrows @span to when that answer holds. */
static const struct state *narrow(const struct mt_threads *threads, __u32 tid, __u64 time_ns,
				  struct mt_thread_span *span)
{
	const struct thread *thread = find(threads, tid);
	unsigned int begun;

	if (!thread)
		return NULL;
	begun = mt_timeline__begun(thread->states, time_ns);
	if (begun < thread->states->len)
		span->until_ns = MIN(span->until_ns, state_at(thread, begun)->since_ns);
	if (!begun)
		return NULL;
	span->since_ns = MAX(span->since_ns, state_at(thread, begun - 1)->since_ns);
	return state_at(thread, begun - 1);
}

__u32 mt_threads__pid(struct mt_threads *threads, __u64 time_ns, __u32 tid)
{
	const struct state *state = narrow(threads, tid, time_ns, &(struct mt_thread_span){});

	return state ? state->pid : MT_NO_TASK;
}

void mt_threads__look_up(struct mt_threads *threads, __u64 time_ns, __u32 pid, __u32 tid,
			 struct mt_thread_span *span)
{
	const struct state *thread, *process;

	*span = (struct mt_thread_span){ 0, FOREVER, pid, tid, .changes = threads->changes };
	thread = narrow(threads, tid, time_ns, span);
	process = narrow(threads, pid, time_ns, span);
	/* The tid may have been another process's, if the record of the fork was lost. */
	if (thread && thread->pid == pid)
		memcpy(span->comm, thread->comm, MT_COMM_LEN);
	/* The pid keeps apart the processes that the recording says nothing about. */
	span->image = (process ? process->image : 0) << 32 | pid;
}
