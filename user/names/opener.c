// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <sys/socket.h>
#include "base/util.h"
#include "names/helper.h"
#include "names/opener.h"

#define MAX_FAILURES  1024
#define WAIT_BURST_NS (2 * MT_NS_PER_S)
#define WAIT_PRICE    10

static struct {
	struct mt_helper child;
	__u64 last_id;
	GQueue failures;
	char *note;
	struct mt_opener_request requests[2]; /* a file may be released during a wait */
	struct mt_opener_reply reply;
	int reply_fd;
} opener = { .reply_fd = -1 };

#define note(...) (opener.note = opener.note ?: g_strdup_printf(__VA_ARGS__))

char *mt_opener__take_note(void)
{
	return g_steal_pointer(&opener.note);
}

bool mt_patience__lasts(const struct mt_patience *patience)
{
	return patience->paid_ns <= mt_now_ns() + WAIT_BURST_NS * WAIT_PRICE;
}

void mt_patience__spend(struct mt_patience *patience, __u64 began_ns)
{
	patience->paid_ns = MAX(patience->paid_ns, began_ns) +
			    MIN(mt_now_ns() - began_ns, WAIT_BURST_NS / 8) * WAIT_PRICE;
}

struct mt_opener_request *mt_opener__begin(enum mt_opener_op op, const char *text)
{
	struct mt_opener_request *request = &opener.requests[mt_helper__is_awaited()];

	memset(request, 0, offsetof(struct mt_opener_request, data));
	request->op = op;
	if (text) {
		g_strlcpy(request->data, text, PATH_MAX);
		request->size = strlen(request->data) + 1;
	}
	return request;
}

void mt_opener__add(struct mt_opener_request *request, const void *data, size_t size)
{
	g_assert(size < sizeof(request->data) - request->size);
	memcpy(request->data + request->size, data, size);
	request->size += size;
}

/* Returns 0, or ETIMEDOUT if it hangs, or EPIPE if it has to be replaced. */
static int await(short events)
{
	static const int errors[] = { [MT_WAIT_STOPPED] = EPIPE, [MT_WAIT_STALLED] = ETIMEDOUT };

	return errors[mt_helper__await(&opener.child, events)];
}

int mt_opener__spawn(void)
{
	return opener.child.pid ? 0 : mt_helper__spawn(&opener.child, mt_opener_name);
}

static int send_request(const struct mt_opener_request *request, int socket)
{
	int err = mt_opener__spawn();

	if (err) {
		note("Names are missing: cannot start %s: %s.", MT_OPENER_NAME, g_strerror(err));
		return ENOENT;
	}
	while (!err && !mt_send_fds(opener.child.socket, request,
				    offsetof(struct mt_opener_request, data) + request->size,
				    &socket, socket >= 0))
		err = errno == EAGAIN ? await(POLLOUT) : EPIPE;
	return err;
}

/* One is waiting. It may be late, or about a request that nobody waits for. */
static int receive_reply(void)
{
	struct mt_opener_reply *reply = &opener.reply;
	int fds[MT_MAX_FDS];
	unsigned int count;

	if (mt_receive_fds(opener.child.socket, reply, sizeof(*reply), fds, &count) <= 0)
		return EPIPE;
	if (opener.reply_fd >= 0)
		close(opener.reply_fd);
	opener.reply_fd = count ? fds[0] : -1;
	if (!reply->id && reply->handle && opener.failures.length < MAX_FAILURES)
		g_queue_push_tail(&opener.failures, GSIZE_TO_POINTER(reply->handle));
	return 0;
}

static void kill_child(void)
{
	mt_helper__stop(&opener.child);
	g_queue_clear(&opener.failures);
}

void mt_opener__start(void)
{
	if (!mt_opener__spawn() && !opener.child.has_spoken && (await(POLLIN) || receive_reply()))
		kill_child();
}

void mt_opener__stop(void)
{
	if (opener.child.pid && !shutdown(opener.child.socket, SHUT_WR))
		while (!await(POLLIN) && !receive_reply())
			;
	kill_child();
}

void mt_opener__post(struct mt_opener_request *request)
{
	if ((opener.child.pid || request->op != MT_OPENER_RELEASE) &&
	    send_request(request, -1) == EPIPE)
		kill_child();
}

const struct mt_opener_reply *mt_opener__call(struct mt_opener_request *request, int socket)
{
	int err = EPIPE;

	request->id = ++opener.last_id;
	for (int tries = 0; err == EPIPE && tries < 2; tries++) {
		err = send_request(request, socket);
		while (!err && opener.reply.id != request->id)
			err = await(POLLIN) ?: receive_reply();
		if (err == EPIPE)
			kill_child();
	}
	if (err)
		opener.reply = (struct mt_opener_reply){ .error = err == ENOENT ? err : ETIMEDOUT };
	if (opener.reply.error == ETIMEDOUT && request->kind == MT_FILE_BY_PATH)
		note("Names may be missing: the file system with %s does not answer.",
		     request->data);
	return &opener.reply;
}

__u64 mt_opener__next_failure(void)
{
	while (opener.child.pid && poll(&(struct pollfd){ opener.child.socket, POLLIN }, 1, 0) > 0)
		if (receive_reply())
			kill_child();
	return GPOINTER_TO_SIZE(g_queue_pop_head(&opener.failures));
}

static const struct mt_opener_reply *call_about(__u32 pid, struct mt_opener_request *request,
						int socket)
{
	request->pid = pid;
	/* Among short-lived processes, most have ended by now. Their mappings are an empty list. */
	if (request->op != MT_OPENER_MAPS && kill(pid, 0) && errno == ESRCH) {
		memset(&opener.reply, 0, offsetof(struct mt_opener_reply, data));
		opener.reply.error = ENOENT;
	} else if (mt_opener__call(request, socket)->error == ETIMEDOUT)
		note("Names may be missing for process %u: it is blocked in the kernel, with its "
		     "mappings locked.",
		     pid);
	return &opener.reply;
}

bool mt_opener__maps(struct mt_maps *maps, __u32 pid, bool with_data, __u64 *cpu_ns)
{
	struct mt_opener_request *request = mt_opener__begin(MT_OPENER_MAPS, NULL);
	const struct mt_opener_reply *reply = &opener.reply;
	g_autoptr(GMappedFile) file = NULL;
	struct mt_mmap entry;

	request->with_data = with_data;
	if (call_about(pid, request, -1)->error)
		return false;
	*cpu_ns = reply->cpu_ns;
	mt_maps__init(maps, reply->number);
	maps->program = *reply->data ? g_strdup(reply->data) : NULL;
	if (opener.reply_fd >= 0)
		file = g_mapped_file_new_from_fd(opener.reply_fd, FALSE, NULL);
	for (size_t at = 0; file && at < g_mapped_file_get_length(file);
	     at += sizeof(entry) + strlen(entry.name) + 1) {
		const char *bytes = g_mapped_file_get_contents(file) + at;

		memcpy(&entry, bytes, sizeof(entry));
		entry.name = g_string_chunk_insert_const(maps->names, bytes + sizeof(entry));
		g_array_append_val(maps->entries, entry);
	}
	return true;
}

__u64 mt_opener__heap_start(__u32 pid)
{
	return call_about(pid, mt_opener__begin(MT_OPENER_HEAP_START, NULL), -1)->number;
}

static const struct mt_opener_reply *call_at(enum mt_opener_op op, __u32 pid, __u64 start)
{
	struct mt_opener_request *request = mt_opener__begin(op, NULL);

	request->start = start;
	return call_about(pid, request, -1);
}

bool mt_opener__word(__u32 pid, __u64 address, __u64 *word)
{
	*word = call_at(MT_OPENER_WORD, pid, address)->number;
	return !opener.reply.error;
}

/* These follow the samples, which on a crowded machine come faster than answers do. */
static bool call_if_patient(enum mt_opener_op op, __u32 pid, __u64 start)
{
	static struct mt_patience patience;
	__u64 began_ns = mt_now_ns();

	if (!mt_patience__lasts(&patience))
		return false;
	call_at(op, pid, start);
	mt_patience__spend(&patience, began_ns);
	return !opener.reply.error;
}

__u64 mt_opener__page_entry(__u32 pid, __u64 address)
{
	return call_if_patient(MT_OPENER_PAGE_ENTRY, pid, address) ? opener.reply.number : 0;
}

double mt_opener__gauge(__u32 pid, unsigned int index)
{
	return call_if_patient(MT_OPENER_GAUGE, pid, index) ? opener.reply.value : NAN;
}

void mt_opener__nodes(__u32 pid, const __u64 *addresses, unsigned int count, int *nodes)
{
	struct mt_opener_request *request = mt_opener__begin(MT_OPENER_NODES, NULL);

	mt_opener__add(request, addresses, count * sizeof(*addresses));
	if (call_about(pid, request, -1)->error)
		memset(nodes, 0xff, count * sizeof(*nodes));
	else
		memcpy(nodes, opener.reply.data, count * sizeof(*nodes));
}

bool mt_opener__send_memory(__u32 pid, int socket, const void *message, size_t size)
{
	struct mt_opener_request *request = mt_opener__begin(MT_OPENER_SEND_MEMORY, NULL);

	mt_opener__add(request, message, size);
	return !call_about(pid, request, socket)->error;
}

static void name_by_path(struct mt_container *container, const char *cgroup_path)
{
	note("Names of containers may be missing: the file system with their runtime's files does "
	     "not answer.");
	mt_container__identify(container, cgroup_path, NULL);
	container->incomplete = true;
}

/* Returns the start of the next. */
static const char *read_container(struct mt_container *container, const char *cgroup_path,
				  const char *text)
{
	char **members[] = { &container->name, &container->pod, &container->namespace,
			     &container->id };
	char flags = *text++;

	for (size_t i = 0; i < G_N_ELEMENTS(members); i++, text += strlen(text) + 1)
		*members[i] = *text ? g_strdup(text) : NULL;
	container->is_unit = flags & MT_CONTAINER_IS_UNIT;
	container->incomplete = flags & MT_CONTAINER_INCOMPLETE;
	if (flags & MT_CONTAINER_REFUSED)
		name_by_path(container, cgroup_path);
	return text;
}

unsigned int mt_opener__containers(struct mt_container *containers, const char *const *cgroup_paths,
				   unsigned int count)
{
	struct mt_opener_request *request = mt_opener__begin(MT_OPENER_CONTAINERS, *cgroup_paths);
	const char *text = opener.reply.data;
	unsigned int asked = 1;

	for (; asked < count &&
	       request->size + strlen(cgroup_paths[asked]) + 1 < sizeof(request->data);
	     asked++)
		mt_opener__add(request, cgroup_paths[asked], strlen(cgroup_paths[asked]) + 1);
	count = mt_opener__call(request, -1)->error ? asked : opener.reply.number;
	for (unsigned int i = 0; i < count; i++)
		if (opener.reply.error)
			name_by_path(&containers[i], cgroup_paths[i]);
		else
			text = read_container(&containers[i], cgroup_paths[i], text);
	return count;
}
