// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include "base/file.h"
#include "base/util.h"
#include "names/reader.h"

/* The child limits its own CPU time. This allows for a busy machine and a slow disk. */
#define PATIENCE_NS    (10 * MT_NS_PER_S)
#define MAX_KEPT_BYTES (256 << 20)
#define MAX_KEPT_NS    (120 * MT_NS_PER_S)

__u64 mt_readers_cpu_ns;

static const char *const answer_types[MT_NR_TOPICS] = {
	[MT_ASK_HEADERS] = MT_HEADERS_TYPE, [MT_ASK_CRC] = "u",
	[MT_ASK_FUNCTION] = MT_SYMBOL_TYPE, [MT_ASK_VARIABLE] = MT_SYMBOL_TYPE,
	[MT_ASK_JIT] = MT_SYMBOL_TYPE,	    [MT_ASK_LINE] = MT_FRAMES_TYPE,
	[MT_ASK_FRAMES] = MT_FRAMES_TYPE,   [MT_ASK_ARRAYS] = MT_ARRAYS_TYPE,
	[MT_ASK_GLOBAL] = MT_FIELD_TYPE,    [MT_ASK_ACCESS] = MT_FIELD_TYPE,
};

/* A new program rather than a fork, so that it sees none of our memory or BPF maps. */
static int spawn(struct mt_reader *reader)
{
	const char *libraries = g_getenv("LD_LIBRARY_PATH");
	g_autofree char *setting =
		libraries ? g_strconcat("LD_LIBRARY_PATH=", libraries, NULL) : NULL;
	char *argv[] = { (char *)mt_reader_name, NULL }, *envp[] = { setting, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int ends[2], err;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return errno;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	/* Out of the terminal's reach: after Ctrl-C it still has the report to help with. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	err = posix_spawn(&reader->pid, "/proc/self/exe", &actions, &attributes, argv, envp);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	reader->socket = ends[0];
	reader->started_ns = mt_now_ns();
	if (err) {
		close(ends[0]);
		reader->pid = 0;
	}
	return err;
}

/* 0 if the child has died. */
static __u64 note_peak(struct mt_reader *reader)
{
	g_autofree char *status = mt_file__text("/proc/%d/status", reader->pid);
	const char *line = status ? strstr(status, "VmHWM:") : NULL;
	__u64 bytes = line ? strtoull(line + strlen("VmHWM:"), NULL, 10) << 10 : 0;

	reader->peak_bytes = MAX(reader->peak_bytes, bytes);
	return bytes;
}

void mt_reader__stop(struct mt_reader *reader)
{
	struct rusage usage = {};
	bool has_died;

	if (!reader->pid)
		return;
	has_died = !note_peak(reader);
	close(reader->socket);
	kill(reader->pid, SIGKILL);
	/* One that hangs in a dead file system cannot even be killed. */
	for (int tries = 0; tries < 5000 && !wait4(reader->pid, NULL, WNOHANG, &usage); tries++)
		g_usleep(200);
	/* ru_maxrss also covers our own size at the exec, so it is the second choice. */
	if (has_died)
		reader->peak_bytes = MAX(reader->peak_bytes, (__u64)usage.ru_maxrss << 10);
	reader->pid = 0;
}

void mt_reader__end_period(struct mt_reader *reader)
{
	if (reader->pid && (note_peak(reader) > MAX_KEPT_BYTES || !reader->was_asked ||
			    mt_now_ns() - reader->started_ns > MAX_KEPT_NS))
		mt_reader__stop(reader);
	reader->was_asked = false;
}

static bool send_question(int socket, const struct mt_question *question, const int *fds)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(MT_NR_FILES * sizeof(int))];
	} control = {};
	struct iovec data = { (void *)question, sizeof(*question) };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_SPACE(question->files * sizeof(int)),
	};

	control.header.cmsg_len = CMSG_LEN(question->files * sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), fds, question->files * sizeof(int));
	return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof(*question);
}

static ssize_t receive_answer(int socket, struct mt_answer *answer, __u64 deadline_ns)
{
	struct pollfd ready = { socket, POLLIN };

	for (__u64 now; (now = mt_now_ns()) < deadline_ns;)
		if (poll(&ready, 1, (deadline_ns - now) / MT_NS_PER_MS + 1) > 0)
			return recv(socket, answer, sizeof(*answer), MSG_DONTWAIT);
	return -1;
}

GVariant *mt_reader__ask(struct mt_reader *reader, const struct mt_question *question,
			 const int *fds)
{
	g_autofree struct mt_answer *answer = g_new(struct mt_answer, 1);
	const ssize_t header = offsetof(struct mt_answer, variant);
	__u64 start_ns = mt_now_ns();
	g_autoptr(GBytes) bytes = NULL;
	ssize_t size = -1;

	reader->was_asked = true;
	/* A child that someone ended between two questions says nothing about this file. */
	if (reader->pid && !send_question(reader->socket, question, fds))
		mt_reader__stop(reader);
	if (!reader->pid && !(reader->spawn_error = spawn(reader)) &&
	    !send_question(reader->socket, question, fds))
		mt_reader__stop(reader);
	if (reader->pid)
		size = receive_answer(reader->socket, answer,
				      start_ns + question->cpu_limit_ns + PATIENCE_NS);
	if (size < header) {
		mt_reader__stop(reader);
		reader->cpu_ns += MIN(mt_now_ns() - start_ns, question->cpu_limit_ns);
		return NULL;
	}
	reader->cpu_ns += MIN(answer->cpu_ns, question->cpu_limit_ns);
	mt_readers_cpu_ns += MIN(answer->cpu_ns, question->cpu_limit_ns);
	bytes = g_bytes_new(answer->variant, size - header);
	return g_variant_ref_sink(g_variant_new_from_bytes(
		G_VARIANT_TYPE(answer_types[question->topic]), bytes, FALSE));
}
