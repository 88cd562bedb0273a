// SPDX-License-Identifier: GPL-2.0
/* The child: gives up every privilege, then serves requests on its standard input. */
#include <malloc.h>
#include <unistd.h>
#include <sys/resource.h>
#include <sys/time.h>
#include "base/util.h"
#include "names/elf/file.h"
#include "names/reader.h"

#define MAX_LOADED_FILES 256

const char mt_reader_name[] = MT_READER_NAME;

static unsigned int max_loaded;

static GVariant *(*const handlers[MT_NR_REQUESTS])(struct mt_elf *, __u64) = {
	[MT_REQUEST_HEADERS] = mt_elf__reply_headers,
	[MT_REQUEST_CRC] = mt_elf__reply_crc,
	[MT_REQUEST_FUNCTION] = mt_elf__reply_function,
	[MT_REQUEST_VARIABLE] = mt_elf__reply_variable,
	[MT_REQUEST_JIT] = mt_elf__reply_jit,
	[MT_REQUEST_LINE] = mt_elf__reply_line,
	[MT_REQUEST_FRAMES] = mt_elf__reply_frames,
	[MT_REQUEST_ARRAYS] = mt_elf__reply_arrays,
	[MT_REQUEST_GLOBAL] = mt_elf__reply_global,
	[MT_REQUEST_ACCESS] = mt_elf__reply_access,
};

static size_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

/* @loaded has the last used first. */
static struct mt_elf *file_for(GQueue *loaded, const struct mt_request *request, const int *fds)
{
	GList *link = loaded->head;
	struct mt_elf *file = NULL;

	for (; link && !file; link = link->next) {
		struct mt_elf *known = link->data;

		if (known->serial == request->serial && known->files == request->files)
			file = known;
	}
	if (file) {
		g_queue_remove(loaded, file);
		for (unsigned int i = 0; i < request->files; i++)
			close(fds[i]);
	} else {
		file = mt_elf__new(request->serial, fds, request->files);
	}
	while (loaded->length >= max_loaded)
		mt_elf__free(g_queue_pop_tail(loaded));
	/* Before much is loaded, make sure that other files leave it half of the memory. */
	if (request->type >= MT_REQUEST_LINE ? !file->has_read_dwarf :
					       !file->functions && !file->runtime)
		while (loaded->length && heap_bytes() > MT_CONFINED_MAX_BYTES / 2)
			mt_elf__free(g_queue_pop_tail(loaded));
	g_queue_push_head(loaded, file);
	return file;
}

static bool serve_one(GQueue *loaded)
{
	static struct mt_reply reply;
	g_autoptr(GVariant) variant = NULL;
	struct mt_request request;
	struct itimerval limit = {};
	int fds[MT_MAX_FDS];
	unsigned int count;
	size_t size;

	if (mt_receive_fds(STDIN_FILENO, &request, sizeof(request), fds, &count) <= 0 ||
	    count != request.files)
		return false;
	limit.it_value.tv_sec = request.cpu_limit_ns / MT_NS_PER_S;
	limit.it_value.tv_usec = request.cpu_limit_ns % MT_NS_PER_S / 1000 | 1;
	setitimer(ITIMER_PROF, &limit, NULL);
	reply.cpu_ns = mt_cpu_time_ns();
	variant = g_variant_ref_sink(
		handlers[request.type](file_for(loaded, &request, fds), request.address));
	reply.cpu_ns = mt_cpu_time_ns() - reply.cpu_ns;
	size = g_variant_get_size(variant);
	if (size > sizeof(reply.variant))
		return false;
	g_variant_store(variant, reply.variant);
	return write(STDIN_FILENO, &reply, offsetof(struct mt_reply, variant) + size) > 0;
}

/* A constructor, so that every program that links the reader can be its child, tests included. */
__attribute__((constructor)) static void serve_if_asked(void)
{
	GQueue loaded = G_QUEUE_INIT;
	struct rlimit descriptors;

	if (!mt_helper__is(mt_reader_name))
		return;
	/* Each may hold its own descriptors and a copy, and a request brings more. */
	getrlimit(RLIMIT_NOFILE, &descriptors);
	max_loaded = CLAMP(descriptors.rlim_cur / (MT_NR_FILES + 2), 1, MAX_LOADED_FILES);
	elf_version(EV_CURRENT);
	if (!mt_helper__confine())
		_exit(1);
	while (serve_one(&loaded))
		;
	_exit(0);
}
