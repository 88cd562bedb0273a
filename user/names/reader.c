// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include "base/memory.h"
#include "base/util.h"
#include "names/reader.h"

#define MAX_TRIES 8
/* How fast the others are taken to grow. */
#define GROWTH_NS_A_BYTE 200
#define MAX_KEPT_NS	 (120 * MT_NS_PER_S)

static const char *const reply_types[MT_NR_REQUESTS] = {
	[MT_REQUEST_BYTES] = "ay",
	[MT_REQUEST_FRAME_RULE] = "t",
	[MT_REQUEST_HAS_VTABLES] = "b",
	[MT_REQUEST_DISPLACEMENT] = "i",
	[MT_REQUEST_CLASS] = "ay",

	[MT_REQUEST_HEADERS] = MT_HEADERS_TYPE,
	[MT_REQUEST_CRC] = "u",
	[MT_REQUEST_FUNCTION] = "ay",
	[MT_REQUEST_FUNCTIONS] = "aay",
	[MT_REQUEST_VARIABLE] = "ay",
	[MT_REQUEST_JIT] = "ay",
	[MT_REQUEST_LINE] = MT_FRAMES_TYPE,
	[MT_REQUEST_FRAMES] = MT_FRAMES_TYPE,
	[MT_REQUEST_ARRAYS] = MT_ARRAYS_TYPE,
	[MT_REQUEST_GLOBAL] = MT_FIELD_TYPE,
	[MT_REQUEST_ACCESS] = MT_FIELD_TYPE,
	[MT_REQUEST_GLOBAL_STRUCT] = "ay",
	[MT_REQUEST_ACCESSED_STRUCT] = "ay",
};

void mt_reader__end_period(struct mt_reader *reader)
{
	if (reader->child.pid && (!mt_helper__measure(&reader->child) || !reader->was_asked ||
				  mt_now_ns() - reader->child.started_ns > MAX_KEPT_NS))
		mt_helper__stop(&reader->child);
	reader->was_asked = false;
}

size_t mt_reader__most_bytes(const struct mt_reader *reader)
{
	ssize_t bytes = mt_memory__is_bound() ? mt_memory__to_lend(reader->child.pid) :
						(ssize_t)MT_UNBOUND_HEAP_BYTES;

	return MAX(bytes, MT_READER_HEAP_BYTES);
}

void mt_reader__reclaim(struct mt_reader *reader)
{
	ssize_t spare;

	if (!reader->child.pid || reader->child.heap_bytes == MT_READER_HEAP_BYTES ||
	    !mt_memory__is_bound() || mt_now_ns() < reader->next_look_ns)
		return;
	spare = mt_memory__unused(reader->child.pid) - (ssize_t)reader->child.heap_bytes;
	reader->next_look_ns = mt_now_ns() + MAX(spare, 0) * GROWTH_NS_A_BYTE;
	if (spare > MT_HELPER_BASE_BYTES || mt_memory__unused(0) >= 0)
		return;
	if (mt_helper__is_awaited())
		kill(reader->child.pid, SIGKILL);
	else
		mt_helper__stop(&reader->child);
}

void mt_reader__close(struct mt_reader *reader, const struct mt_object *file)
{
	struct mt_request request = { file->serial, .type = MT_REQUEST_CLOSE };

	if (reader->child.pid &&
	    !mt_send_fds(reader->child.socket, &request, sizeof(request), NULL, 0))
		mt_helper__stop(&reader->child);
}

/* The request does without a debug file that cannot be opened. */
static int supply(struct mt_reader *reader, struct mt_request *request,
		  struct mt_object *const *files, __u64 lacking)
{
	for (int role = 0; role < MT_NR_FILES; role++) {
		struct mt_request open = { request->serial, .type = MT_REQUEST_OPEN,
					   .roles = 1U << role };

		if (!(lacking & request->roles & open.roles) ||
		    mt_object__send(files[role], reader->child.socket, &open, sizeof(open)))
			continue;
		if (role == MT_FILE_MAIN)
			return files[role]->file.error ?: ENOENT;
		request->roles &= ~open.roles;
	}
	return 0;
}

/* Returns the size of the variant, or an error below 0. EAGAIN says nothing about the file. */
static ssize_t exchange(struct mt_reader *reader, const struct mt_request *request,
			struct mt_reply *reply)
{
	const ssize_t header = offsetof(struct mt_reply, variant);
	__u64 start_ns = mt_now_ns();
	enum mt_wait wait;
	ssize_t size;

	if (!mt_send_fds(reader->child.socket, request, sizeof(*request), NULL, 0))
		return -EAGAIN;
	wait = mt_helper__await(&reader->child, POLLIN);
	if (wait != MT_WAIT_READY)
		return wait == MT_WAIT_STOPPED ? -EAGAIN : -ETIMEDOUT;
	size = recv(reader->child.socket, reply, sizeof(*reply), MSG_DONTWAIT);
	reply->cpu_ns =
		MIN(size < header ? mt_now_ns() - start_ns : reply->cpu_ns, request->cpu_limit_ns);
	reader->cpu_ns += reply->cpu_ns;
	if (size < header)
		return size < 0 && errno == ECONNRESET ? -EAGAIN : -EIO;
	return size - header;
}

static int start_child(struct mt_reader *reader, bool is_large)
{
	reader->child.heap_bytes = is_large || !mt_memory__is_bound() ?
					   mt_reader__most_bytes(reader) :
					   MT_READER_HEAP_BYTES;
	reader->next_look_ns = 0;
	return reader->spawn_error = mt_helper__spawn(&reader->child, mt_reader_name);
}

void mt_reader__start(struct mt_reader *reader)
{
	reader->child.heap_bytes = MT_READER_HEAP_BYTES;
	mt_helper__spawn(&reader->child, mt_reader_name);
}

/* Whether a child that died may have lacked memory that a new one would have. */
static bool may_try_larger(const struct mt_reader *reader, struct mt_request *request,
			   __u64 spent_ns)
{
	request->cpu_limit_ns -= spent_ns;
	return request->cpu_limit_ns && reader->child.heap_bytes < MT_UNBOUND_HEAP_BYTES;
}

int mt_reader__ask(struct mt_reader *reader, struct mt_request *request,
		   struct mt_object *const files[MT_NR_FILES], GVariant **variant)
{
	static struct mt_reply reply;
	g_autoptr(GBytes) bytes = NULL;
	bool is_new = false, is_large = false;

	reader->was_asked = true;
	request->serial = files[MT_FILE_MAIN]->serial;
	for (int role = 0; role < MT_NR_FILES; role++)
		request->roles |= !!files[role] << role;
	/* The last report need not find out first what the bound leaves for DWARF. */
	if (request->type >= MT_REQUEST_LINE && !mt_memory__is_bound() &&
	    reader->child.heap_bytes < MT_UNBOUND_HEAP_BYTES)
		mt_helper__stop(&reader->child);
	for (int tries = 0; !bytes; tries++) {
		ssize_t size;
		int err = 0;

		if (tries == MAX_TRIES)
			return ETIMEDOUT;
		is_new |= !reader->child.pid || !reader->child.has_spoken;
		if (!reader->child.pid && start_child(reader, is_large))
			return ENOENT;
		size = exchange(reader, request, &reply);
		if (size < 0)
			mt_helper__stop(&reader->child);
		if (size == -EIO && may_try_larger(reader, request, reply.cpu_ns)) {
			err = is_large ? ENOMEM : 0;
			is_large = true;
		} else if (size < 0) {
			/* An old child may hang in closing another file. */
			err = size == -EAGAIN || (size == -ETIMEDOUT && !is_new) ? 0 : -size;
		} else if (reply.lacking) {
			err = supply(reader, request, files, reply.lacking);
		} else {
			bytes = g_bytes_new(reply.variant, size);
		}
		if (err)
			return err;
	}
	*variant = g_variant_ref_sink(
		g_variant_new_from_bytes(G_VARIANT_TYPE(reply_types[request->type]), bytes, FALSE));
	return 0;
}
