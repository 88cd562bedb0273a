// SPDX-License-Identifier: GPL-2.0
/*
 * The opener keeps memtrace's privileges, and parses nothing that a target wrote. It is a process
 * because a thread that hangs in a file system would keep memtrace itself from ending.
 */
#include <errno.h>
#include <malloc.h>
#include <unistd.h>
#include <sys/socket.h>
#include <jansson.h>
#include "base/util.h"
#include "names/helper.h"
#include "names/opener/guard.h"
#include "names/opener/server.h"

#define MAX_THREADS    128
#define MAX_JSON_BYTES (8 << 20)

const char mt_opener_name[] = MT_OPENER_NAME;

static _Atomic size_t json_bytes;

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

/* Thousands may wait, so they are not given room for a reply and the longest request. */
struct waiting_job {
	struct mt_handle *handle, *root_handle;
	int socket;
	size_t size;
	char request[];
};

static struct mt_job *take_job(struct waiting_job *waiting)
{
	struct mt_job *job = g_new0(struct mt_job, 1);

	job->handle = waiting->handle;
	job->root_handle = waiting->root_handle;
	job->socket = waiting->socket;
	job->reply_fd = -1;
	memcpy(&job->request, waiting->request, waiting->size);
	g_free(waiting);
	return job;
}

static void run(void *waiting, void *unused)
{
	struct mt_job *job = take_job(waiting);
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

static struct waiting_job *receive_job(void)
{
	static struct mt_opener_request request;
	struct waiting_job *job;
	int fds[MT_MAX_FDS];
	unsigned int count;
	ssize_t size = mt_receive_fds(STDIN_FILENO, &request, sizeof(request), fds, &count);

	if (size <= 0)
		return NULL;
	job = g_malloc(sizeof(*job) + size);
	*job = (struct waiting_job){ .socket = count ? fds[0] : -1, .size = size };
	memcpy(job->request, &request, size);
	if (request.op == MT_OPENER_RELEASE)
		job->handle = mt_handle__remove(request.handle);
	else if (request.handle)
		job->handle = mt_handle__get(request.handle, true);
	job->root_handle = mt_handle__get(request.root_handle, false);
	return job;
}

/* A runtime's file takes ten times its size once it is parsed. */
static void *allocate_json(size_t size)
{
	void *block = json_bytes + size < MAX_JSON_BYTES ? malloc(size) : NULL;

	json_bytes += malloc_usable_size(block);
	return block;
}

static void free_json(void *block)
{
	json_bytes -= malloc_usable_size(block);
	free(block);
}

/* A constructor, so that every program that links the client can be the opener, tests included. */
__attribute__((constructor)) static void serve_if_asked(void)
{
	struct waiting_job *job;
	GThreadPool *pool;

	if (!mt_helper__is(mt_opener_name))
		return;
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	json_set_alloc_funcs(allocate_json, free_json);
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
