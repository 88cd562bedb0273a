// SPDX-License-Identifier: GPL-2.0
/* The requests that wait for a process's locks, or read the files of its container's runtime. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include "names/container.h"
#include "names/helper.h"
#include "names/maps.h"
#include "names/opener/guard.h"
#include "names/opener/server.h"
#include "profile/gauge.h"

#define INIT_ROOT	     "/proc/1/root"
#define ID_DIGITS	     64
#define MOST_CONTAINER_BYTES (1 + 4 * (NAME_MAX + 1))

bool mt_job__send_memory(struct mt_job *job)
{
	static const char *const names[] = { "mem", "pagemap", "maps" };
	g_autoptr(MtGuard) guard = mt_guard__process(job->request.pid);
	int fds[G_N_ELEMENTS(names)];
	unsigned int count;
	bool sent;

	for (count = 0; guard && count < G_N_ELEMENTS(names); count++) {
		g_autofree char *path =
			g_strdup_printf("/proc/%u/%s", job->request.pid, names[count]);

		fds[count] = open(path, O_RDONLY | O_CLOEXEC);
		if (fds[count] < 0)
			break;
	}
	sent = count == G_N_ELEMENTS(names) &&
	       mt_send_fds(job->socket, job->request.data, job->request.size, fds, count);
	while (count--)
		close(fds[count]);
	return sent;
}

static void add_text(struct mt_opener_reply *reply, const char *text)
{
	char *at = reply->data + reply->size;

	g_strlcpy(at, text ?: "", sizeof(reply->data) / 4);
	reply->size += strlen(at) + 1;
}

bool mt_job__maps(struct mt_job *job)
{
	g_autoptr(MtGuard) guard = mt_guard__process(job->request.pid);
	g_autoptr(GString) bytes = g_string_new(NULL);
	struct mt_maps maps;

	if (!guard)
		return false;
	mt_maps__read(&maps, job->request.pid, job->request.with_data);
	for (unsigned int i = 0; i < maps.entries->len; i++) {
		const struct mt_mmap *entry = &g_array_index(maps.entries, struct mt_mmap, i);

		g_string_append_len(bytes, (const char *)entry, sizeof(*entry));
		g_string_append_len(bytes, entry->name, strlen(entry->name) + 1);
	}
	job->reply.number = maps.tid;
	add_text(&job->reply, maps.program ? strrchr(maps.program, '/') : NULL);
	mt_maps__clear(&maps);
	if (!bytes->len)
		return true;
	job->reply_fd = memfd_create("maps", MFD_CLOEXEC);
	return write(job->reply_fd, bytes->str, bytes->len) == (ssize_t)bytes->len;
}

bool mt_job__heap_start(struct mt_job *job)
{
	g_autoptr(MtGuard) guard = mt_guard__process(job->request.pid);

	job->reply.number = guard ? mt_proc__stat(job->request.pid, MT_STAT_START_BRK) : 0;
	return job->reply.number;
}

static __u64 page_entry(__u32 pid, __u64 address)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/pagemap", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	__u64 entry = 0;

	if (fd < 0)
		return 0;
	if (pread(fd, &entry, sizeof(entry), address / sysconf(_SC_PAGESIZE) * sizeof(entry)) < 0)
		entry = 0;
	close(fd);
	return entry;
}

bool mt_job__page_entry(struct mt_job *job)
{
	g_autoptr(MtGuard) guard = mt_guard__process(job->request.pid);

	job->reply.number = guard ? page_entry(job->request.pid, job->request.start) : 0;
	return job->reply.number;
}

bool mt_job__gauge(struct mt_job *job)
{
	g_autoptr(MtGuard) guard = mt_guard__process(job->request.pid);

	if (guard)
		job->reply.value =
			mt_locking_gauges[job->request.start]->read("", NULL, job->request.pid);
	return guard;
}

/* It brings no page in. Unlike /proc/PID/mem, this call refuses a device's memory. */
bool mt_job__word(struct mt_job *job)
{
	g_autoptr(MtGuard) guard = mt_guard__process(job->request.pid);
	struct iovec ours = { &job->reply.number, sizeof(job->reply.number) };
	struct iovec theirs = { (void *)job->request.start, ours.iov_len };

	return guard && job->request.start % ours.iov_len == 0 &&
	       page_entry(job->request.pid, job->request.start) >> 63 &&
	       process_vm_readv(job->request.pid, &ours, 1, &theirs, 1, 0) > 0;
}

/* Given no nodes to move to, move_pages() only says where pages are. */
bool mt_job__nodes(struct mt_job *job)
{
	g_autoptr(MtGuard) guard = mt_guard__process(job->request.pid);
	unsigned long count = job->request.size / sizeof(__u64);

	job->reply.size = count * sizeof(int);
	return guard && !syscall(SYS_move_pages, job->request.pid, count, job->request.data, NULL,
				 job->reply.data, 0);
}

/* True in a container that shares the host's PID namespace. */
static bool init_has_another_root(void)
{
	struct stat ours, inits;

	return !stat("/", &ours) && !stat(INIT_ROOT, &inits) &&
	       (ours.st_dev != inits.st_dev || ours.st_ino != inits.st_ino);
}

/* @roots are ours and init's; the path of the second is NULL if they are the same. */
static void identify(struct mt_container *container, const char *path, struct mt_file_root *roots)
{
	mt_container__identify_under(container, path, &roots[0]);
	if ((container->name && !container->incomplete) || !roots[1].path)
		return;
	mt_container__clear(container);
	mt_container__identify_under(container, path, &roots[1]);
}

static bool has_a_runtimes_id(const char *path)
{
	unsigned int digits = 0;

	for (; *path && digits < ID_DIGITS; path++)
		digits = g_ascii_isxdigit(*path) ? digits + 1 : 0;
	return digits == ID_DIGITS;
}

static void add_container(struct mt_opener_reply *reply, const char *path,
			  struct mt_file_root *roots)
{
	const char *user = strstr(path, "/user-") ?: "";
	/* Each user's home may hang by itself, and only containers need the runtimes' stores. */
	g_autoptr(MtGuard) guard = mt_guard__enter("runtimes %d %.*s", has_a_runtimes_id(path),
						   (int)strcspn(user, "."), user);
	struct mt_container container = {};
	char *const *texts[] = { &container.name, &container.pod, &container.namespace,
				 &container.id };

	if (guard)
		identify(&container, path, roots);
	reply->data[reply->size++] = (char)((container.is_unit ? MT_CONTAINER_IS_UNIT : 0) |
					    (container.incomplete ? MT_CONTAINER_INCOMPLETE : 0) |
					    (guard ? 0 : MT_CONTAINER_REFUSED));
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		reply->size +=
			MIN(g_strlcpy(reply->data + reply->size, *texts[i] ?: "", NAME_MAX + 1),
			    NAME_MAX) +
			1;
	mt_container__clear(&container);
}

bool mt_job__containers(struct mt_job *job)
{
	struct mt_file_root roots[] = { { "/" }, { init_has_another_root() ? INIT_ROOT : NULL } };
	struct mt_opener_reply *reply = &job->reply;

	for (const char *path = job->request.data;
	     path < job->request.data + job->request.size &&
	     reply->size + MOST_CONTAINER_BYTES <= sizeof(reply->data);
	     path += strlen(path) + 1, reply->number++)
		add_container(reply, path, roots);
	return true;
}
