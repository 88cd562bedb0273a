// SPDX-License-Identifier: GPL-2.0
/* The child: gives up every privilege, then serves requests on its standard input. */
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <unistd.h>
#include <sys/resource.h>
#include <sys/time.h>
#include "base/memory.h"
#include "base/util.h"
#include "names/elf/file.h"
#include "names/elf/resident.h"
#include "names/reader.h"

#define MAX_LOADED_FILES     256
#define UNBOUND_MAPPED_BYTES (32 << 20)
#define WATCH_US	     20000
/* The heap is looked at after requests have taken this many times as long as the last look. */
#define LOOK_FACTOR 100
#define MAX_LOOK_NS (20 * MT_NS_PER_MS)

const char mt_reader_name[] = MT_READER_NAME;

static unsigned int max_loaded;
static volatile __u64 deadline_ns = G_MAXUINT64;

static GVariant *(*const handlers[MT_NR_REQUESTS])(struct mt_elf *, __u64) = {
	[MT_REQUEST_HEADERS] = mt_elf__reply_headers,
	[MT_REQUEST_CRC] = mt_elf__reply_crc,
	[MT_REQUEST_FUNCTION] = mt_elf__reply_function,
	[MT_REQUEST_VARIABLE] = mt_elf__reply_variable,
	[MT_REQUEST_JIT] = mt_elf__reply_jit,
	[MT_REQUEST_FRAME_RULE] = mt_elf__reply_frame_rule,
	[MT_REQUEST_HAS_VTABLES] = mt_elf__reply_has_vtables,
	[MT_REQUEST_DISPLACEMENT] = mt_elf__reply_displacement,
	[MT_REQUEST_CLASS] = mt_elf__reply_class,
	[MT_REQUEST_LINE] = mt_elf__reply_line,
	[MT_REQUEST_FRAMES] = mt_elf__reply_frames,
	[MT_REQUEST_ARRAYS] = mt_elf__reply_arrays,
	[MT_REQUEST_GLOBAL] = mt_elf__reply_global,
	[MT_REQUEST_ACCESS] = mt_elf__reply_access,
	[MT_REQUEST_GLOBAL_STRUCT] = mt_elf__reply_global_struct,
	[MT_REQUEST_ACCESSED_STRUCT] = mt_elf__reply_accessed_struct,
};

/* Takes it out of @loaded, which has the last used first; or returns NULL. */
static struct mt_elf *take(GQueue *loaded, __u64 serial)
{
	for (GList *link = loaded->head; link; link = link->next) {
		struct mt_elf *file = link->data;

		if (file->serial == serial) {
			g_queue_delete_link(loaded, link);
			return file;
		}
	}
	return NULL;
}

/* While a timer runs, the clock of the whole process lags. */
static __u64 used_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * MT_NS_PER_S + used.tv_nsec;
}

static void check_deadline(int number)
{
	if (used_ns() > deadline_ns)
		_exit(1);
}

/* Keeps some memory free for the next file. If that needs more, it gets a new child. */
static void make_room(GQueue *loaded, __u64 now_ns)
{
	static __u64 next_ns;

	if (now_ns < next_ns)
		return;
	while (loaded->length > 1 && mt_memory__heap_bytes() > mt_helper__heap_bytes() / 8 * 7)
		mt_elf__free(g_queue_pop_tail(loaded));
	next_ns = now_ns + MIN(LOOK_FACTOR * (used_ns() - now_ns), MAX_LOOK_NS);
}

static GVariant *answer(const struct mt_request *request, struct mt_elf *file)
{
	GVariant *functions[MT_MAX_ADDRESSES];

	if (request->type != MT_REQUEST_FUNCTIONS)
		return handlers[request->type](file, request->address);
	for (__u64 i = 0; i < request->nr_addresses; i++)
		functions[i] = mt_elf__reply_function(file, request->addresses[i]);
	return g_variant_new_array(G_VARIANT_TYPE_BYTESTRING, functions, request->nr_addresses);
}

static bool reply_to(const struct mt_request *request, struct mt_elf *file, GQueue *loaded)
{
	static struct mt_reply reply;
	static __u64 told_ns;
	g_autoptr(GVariant) variant = NULL;
	ssize_t size = 0;

	deadline_ns = told_ns + request->cpu_limit_ns;
	reply.lacking = request->roles & ~(file ? file->roles : 0);
	if (file && !reply.lacking && request->type == MT_REQUEST_BYTES) {
		size = pread(file->fds[MT_FILE_MAIN], reply.variant,
			     MIN(request->size, sizeof(reply.variant)), request->address);
	} else if (file && !reply.lacking) {
		errno = 0;
		variant = g_variant_ref_sink(answer(request, file));
		size = g_variant_get_size(variant);
		/* libdw leaves out what it has no memory for, and would remember it as absent. */
		if (size > MT_MAX_REPLY || errno == ENOMEM)
			return false;
		g_variant_store(variant, reply.variant);
	}
	deadline_ns = G_MAXUINT64;
	reply.cpu_ns = used_ns() - told_ns;
	told_ns += reply.cpu_ns;
	make_room(loaded, told_ns);
	return write(STDIN_FILENO, &reply, offsetof(struct mt_reply, variant) + MAX(size, 0)) > 0;
}

static bool serve_one(GQueue *loaded)
{
	struct mt_request request;
	int fds[MT_MAX_FDS];
	struct mt_elf *file;
	unsigned int count;

	if (mt_receive_fds(STDIN_FILENO, &request, sizeof(request), fds, &count) <= 0)
		return false;
	file = take(loaded, request.serial);
	if (file && (request.type == MT_REQUEST_CLOSE || mt_elf__has_changed(file)))
		g_clear_pointer(&file, mt_elf__free);
	if (request.type == MT_REQUEST_OPEN && count) {
		file = file ?: mt_elf__new(request.serial);
		mt_elf__add(file, __builtin_ctz(request.roles), fds[0]);
	}
	while (loaded->length >= max_loaded)
		mt_elf__free(g_queue_pop_tail(loaded));
	if (file)
		g_queue_push_head(loaded, file);
	return request.type <= MT_REQUEST_CLOSE || reply_to(&request, file, loaded);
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
	mallopt(M_MMAP_THRESHOLD, 64 << 10);
	mt_resident__limit(mt_helper__heap_bytes() < MT_UNBOUND_HEAP_BYTES ?
				   MT_READER_MAPPED_BYTES :
				   UNBOUND_MAPPED_BYTES);
	sigaction(SIGPROF,
		  &(struct sigaction){ .sa_handler = check_deadline, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, WATCH_US }, { 0, WATCH_US } }, NULL);
	if (!mt_helper__confine())
		_exit(1);
	while (serve_one(&loaded))
		;
	_exit(0);
}
