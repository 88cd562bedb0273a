// SPDX-License-Identifier: GPL-2.0
/* The inspector: gives up every privilege, then reads the processes that it is handed. */
#include <malloc.h>
#include <unistd.h>
#include "base/cursor.h"
#include "base/memory.h"
#include "base/util.h"
#include "names/elf/resident.h"
#include "names/helper.h"
#include "names/runtime/inspection.h"
#include "names/runtime/process_memory.h"
#include "names/runtime/runtime.h"

#define QUERIES_A_LOOK 128 /* at the size of the heap */

const char mt_inspector_name[] = "memtrace-heap";

static struct slot {
	struct mt_process_memory *memory;
	struct mt_inspection *inspection;
	__u64 asked; /* the number of its last query; 0 once it has forgotten */
} slots[MT_MAX_MANAGED_PROCESSES];

static int file_fd = -1;
static char *heap_start;

static void detach(struct slot *slot)
{
	g_clear_pointer(&slot->inspection, mt_inspection__free);
	g_clear_pointer(&slot->memory, mt_process_memory__free);
}

static struct slot *idlest_slot(void)
{
	struct slot *idlest = NULL;

	for (struct slot *slot = slots; slot < slots + G_N_ELEMENTS(slots); slot++)
		if (slot->inspection && slot->asked && (!idlest || slot->asked < idlest->asked))
			idlest = slot;
	return idlest;
}

/* Before the heap's limit would end this process. */
static void make_room(void)
{
	const size_t limit = mt_helper__heap_bytes();
	struct slot *idlest;

	/* The second takes long. */
	if ((size_t)((char *)sbrk(0) - heap_start) < limit / 3 * 2 ||
	    mt_memory__heap_bytes() < limit / 3 * 2)
		return;
	while (mt_memory__heap_bytes() > limit / 2 && (idlest = idlest_slot())) {
		mt_inspection__forget(idlest->inspection, false);
		if (mt_memory__heap_bytes() > limit / 2)
			mt_inspection__forget(idlest->inspection, true);
		idlest->asked = 0;
	}
}

/* NULL if there is nothing to ask. */
static struct mt_inspection *inspection_for(const struct mt_query *query)
{
	static __u64 nr_queries;

	if (++nr_queries % QUERIES_A_LOOK == 0)
		make_room();
	slots[query->slot].asked = nr_queries;
	return query->flags & MT_QUERY_VOID ? NULL : slots[query->slot].inspection;
}

static bool send_reply(void *reply, size_t size)
{
	return write(STDIN_FILENO, reply, size) > 0;
}

static bool attach(const struct mt_message *message, int mem_fd, int pagemap_fd)
{
	const struct mt_managed *runtime = mt_runtimes[message->runtime]->managed;
	struct mt_attach_reply reply = { *message };
	struct slot *slot = &slots[message->slot];
	g_autofree char *refusal = NULL;

	detach(slot);
	slot->memory = mt_process_memory__new(mem_fd, pagemap_fd);
	mt_process_memory__open_file(slot->memory, file_fd, message->start, message->file_offset,
				     runtime->variables);
	file_fd = -1;
	slot->inspection = mt_inspection__new(runtime, mt_process_memory__remote(slot->memory),
					      &reply.plan, &refusal);
	/* An open file would pin its mount. */
	mt_process_memory__close_file(slot->memory);
	reply.message.count = !!slot->inspection;
	if (!slot->inspection)
		detach(slot);
	g_strlcpy(reply.refusal, refusal ?: "", sizeof(reply.refusal));
	return send_reply(&reply, sizeof(reply));
}

static const struct mt_query *next_query(struct mt_cursor *queries,
					 const struct mt_snapshot **snapshot)
{
	const struct mt_query *query = mt_cursor__take(queries, 1, sizeof(*query));

	*snapshot = query && query->snapshot_size ?
			    mt_cursor__take(queries, 1, query->snapshot_size) :
			    NULL;
	return query;
}

static bool answer(const struct mt_message *message, size_t size)
{
	static const char unknown[sizeof(__u64) + MT_NR_ANSWER_TEXTS];
	const struct mt_cursor all = mt_cursor(message + 1, size - sizeof(*message), false);
	g_autoptr(GString) reply = g_string_new_len((const char *)message, sizeof(*message));
	const struct mt_snapshot *snapshot;
	struct mt_inspection *inspection;
	const struct mt_query *query;
	unsigned int count = 0;

	mt_process_memory__forget();
	for (struct mt_cursor queries = all; (query = next_query(&queries, &snapshot));)
		if (!(query->flags & MT_QUERY_REPEATED) && (inspection = inspection_for(query)))
			mt_inspection__survey(inspection, query, snapshot);
	for (struct mt_cursor queries = all; reply->len < MT_MAX_MESSAGE - MT_MAX_ANSWER &&
					     (query = next_query(&queries, &snapshot));
	     count++)
		if ((inspection = inspection_for(query)))
			mt_inspection__answer(inspection, query, snapshot, reply);
		else
			g_string_append_len(reply, unknown, sizeof(unknown));
	((struct mt_message *)reply->str)->count = count;
	return send_reply(reply->str, reply->len);
}

static bool serve_one(void)
{
	static union {
		struct mt_message message;
		char bytes[MT_MAX_MESSAGE];
	} buffer;
	int fds[MT_MAX_FDS];
	unsigned int count;
	ssize_t size = mt_receive_fds(STDIN_FILENO, &buffer, sizeof(buffer), fds, &count);

	if (size < (ssize_t)sizeof(buffer.message))
		return false;
	switch (buffer.message.kind) {
	case MT_MESSAGE_FILE:
		close(file_fd);
		file_fd = count ? fds[0] : -1;
		return true;
	case MT_MESSAGE_ATTACH:
		while (count > 2)
			close(fds[--count]);
		return count == 2 && attach(&buffer.message, fds[0], fds[1]);
	case MT_MESSAGE_QUERIES:
		return answer(&buffer.message, size);
	default:
		close(file_fd);
		file_fd = -1;
		detach(&slots[buffer.message.slot]);
		return true;
	}
}

/* A constructor, so that every program that links it can be the inspector, tests included. */
__attribute__((constructor)) static void serve_if_asked(void)
{
	if (!mt_helper__is(mt_inspector_name))
		return;
	elf_version(EV_CURRENT);
	mallopt(M_MMAP_MAX, 0);
	heap_start = sbrk(0);
	mt_resident__limit(MT_INSPECTOR_MAPPED_BYTES);
	if (!mt_helper__confine())
		_exit(1);
	while (serve_one())
		;
	_exit(0);
}
