// SPDX-License-Identifier: GPL-2.0
/*
 * The opener keeps memtrace's privileges, and parses nothing that a target wrote. It is a process
 * because a thread that hangs in a file system would keep memtrace itself from ending.
 */
#include <errno.h>
#include <malloc.h>
#include <unistd.h>
#include <sys/socket.h>
#include "base/util.h"
#include "names/helper.h"
#include "names/opener/guard.h"
#include "names/opener/server.h"

#define MAX_THREADS 128

const char mt_opener_name[] = MT_OPENER_NAME;

static bool (*const handlers[MT_NR_OPENER_OPS])(struct mt_job *) = {
	[MT_OPENER_HOLD] = mt_job__stat,
	[MT_OPENER_STAT] = mt_job__stat,
	[MT_OPENER_IS_MAPPED] = mt_job__is_mapped,
	[MT_OPENER_IS_RECORDED] = mt_job__is_recorded,
	[MT_OPENER_SEND_FILE] = mt_job__send_file,
	[MT_OPENER_SEND_MEMORY] = mt_job__send_memory,
	[MT_OPENER_MAPS] = mt_job__maps,
	[MT_OPENER_HEAP_START] = mt_job__heap_start,
	[MT_OPENER_WORD] = mt_job__word,
	[MT_OPENER_PAGE_ENTRY] = mt_job__page_entry,
	[MT_OPENER_GAUGE] = mt_job__gauge,
	[MT_OPENER_NODES] = mt_job__nodes,
	[MT_OPENER_CONTAINERS] = mt_job__containers,
};

static void run(void *data, void *unused)
{
	struct mt_job *job = data;
	struct mt_opener_reply *reply = &job->reply;
	__u64 cpu_ns = mt_cpu_time_ns();
	bool done = !handlers[job->request.op] || handlers[job->request.op](job);
	int error = mt_guard__was_refused() ? ETIMEDOUT : ENOENT;

	reply->id = job->request.id;
	reply->handle = job->request.handle;
	reply->error = done ? 0 : error;
	reply->cpu_ns = mt_cpu_time_ns() - cpu_ns;
	if (reply->id || !done)
		mt_send_fds(STDIN_FILENO, reply,
			    offsetof(struct mt_opener_reply, data) + reply->size, &job->reply_fd,
			    job->reply_fd >= 0);
	if (job->reply_fd >= 0)
		close(job->reply_fd);
	if (job->socket >= 0)
		close(job->socket);
	mt_handle__unref(job->handle);
	mt_handle__unref(job->root_handle);
	g_free(job);
}

static struct mt_job *receive_job(void)
{
	struct mt_job *job = g_new0(struct mt_job, 1);
	const struct mt_opener_request *request = &job->request;
	int fds[MT_MAX_FDS];
	unsigned int count;

	if (mt_receive_fds(STDIN_FILENO, &job->request, sizeof(*request), fds, &count) <= 0) {
		g_free(job);
		return NULL;
	}
	job->socket = count ? fds[0] : -1;
	job->reply_fd = -1;
	if (request->op == MT_OPENER_RELEASE)
		job->handle = mt_handle__remove(request->handle);
	else if (request->handle)
		job->handle = mt_handle__get(request->handle, true);
	job->root_handle = mt_handle__get(request->root_handle, false);
	return job;
}

/* A constructor, so that every program that links the client can be the opener, tests included. */
__attribute__((constructor)) static void serve_if_asked(void)
{
	GThreadPool *pool;
	struct mt_job *job;

	if (!mt_helper__is(mt_opener_name))
		return;
	mallopt(M_ARENA_MAX, 1);
	pool = g_thread_pool_new(run, NULL, MAX_THREADS, FALSE, NULL);
	g_thread_pool_set_max_unused_threads(4);
	if (chdir("/"))
		_exit(1);
	/* Until this greeting, memtrace takes no silence for a hang. */
	mt_send_fds(STDIN_FILENO, &(struct mt_opener_reply){},
		    offsetof(struct mt_opener_reply, data), NULL, 0);
	while ((job = receive_job()))
		g_thread_pool_push(pool, job, NULL);
	/* A thread that hangs would keep every descriptor open. */
	mt_handles__close_all();
	shutdown(STDIN_FILENO, SHUT_RDWR);
	_exit(0);
}
