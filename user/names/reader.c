// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <sys/socket.h>
#include "base/util.h"
#include "names/reader.h"

#define MAX_KEPT_BYTES (256 << 20)
#define MAX_KEPT_NS    (120 * MT_NS_PER_S)

__u64 mt_readers_cpu_ns;

static const char *const reply_types[MT_NR_REQUESTS] = {
	[MT_REQUEST_HEADERS] = MT_HEADERS_TYPE, [MT_REQUEST_CRC] = "u",
	[MT_REQUEST_FUNCTION] = MT_SYMBOL_TYPE, [MT_REQUEST_VARIABLE] = MT_SYMBOL_TYPE,
	[MT_REQUEST_JIT] = MT_SYMBOL_TYPE,	[MT_REQUEST_LINE] = MT_FRAMES_TYPE,
	[MT_REQUEST_FRAMES] = MT_FRAMES_TYPE,	[MT_REQUEST_ARRAYS] = MT_ARRAYS_TYPE,
	[MT_REQUEST_GLOBAL] = MT_FIELD_TYPE,	[MT_REQUEST_ACCESS] = MT_FIELD_TYPE,
};

void mt_reader__end_period(struct mt_reader *reader)
{
	if (reader->child.pid &&
	    (mt_helper__measure(&reader->child) > MAX_KEPT_BYTES || !reader->was_asked ||
	     mt_now_ns() - reader->child.started_ns > MAX_KEPT_NS))
		mt_helper__stop(&reader->child);
	reader->was_asked = false;
}

GVariant *mt_reader__ask(struct mt_reader *reader, const struct mt_request *request, const int *fds)
{
	g_autofree struct mt_reply *reply = g_new(struct mt_reply, 1);
	const ssize_t header = offsetof(struct mt_reply, variant);
	__u64 start_ns = mt_now_ns();
	g_autoptr(GBytes) bytes = NULL;
	ssize_t size = -1;

	reader->was_asked = true;
	/* A child that someone ended between two requests says nothing about this file. */
	if (reader->child.pid &&
	    !mt_send_fds(reader->child.socket, request, sizeof(*request), fds, request->files))
		mt_helper__stop(&reader->child);
	if (!reader->child.pid &&
	    !(reader->spawn_error = mt_helper__spawn(&reader->child, mt_reader_name)) &&
	    !mt_send_fds(reader->child.socket, request, sizeof(*request), fds, request->files))
		mt_helper__stop(&reader->child);
	if (reader->child.pid && mt_helper__await(&reader->child, POLLIN) == MT_WAIT_READY)
		size = recv(reader->child.socket, reply, sizeof(*reply), MSG_DONTWAIT);
	if (size < header) {
		mt_helper__stop(&reader->child);
		reader->cpu_ns += MIN(mt_now_ns() - start_ns, request->cpu_limit_ns);
		return NULL;
	}
	reader->cpu_ns += MIN(reply->cpu_ns, request->cpu_limit_ns);
	mt_readers_cpu_ns += MIN(reply->cpu_ns, request->cpu_limit_ns);
	bytes = g_bytes_new(reply->variant, size - header);
	return g_variant_ref_sink(
		g_variant_new_from_bytes(G_VARIANT_TYPE(reply_types[request->type]), bytes, FALSE));
}
