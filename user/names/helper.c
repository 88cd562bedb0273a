// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include "base/file.h"
#include "base/memory.h"
#include "base/util.h"
#include "names/helper.h"

#define HEAP_SETTING "MEMTRACE_HEAP_BYTES"

static GSList *living; /* struct mt_helper */
static __u64 ended_cpu_ns;

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MT_MAX_FDS * sizeof(int))];
};

/* A new program rather than a fork, so that it sees none of our memory or BPF maps. */
int mt_helper__spawn(struct mt_helper *helper, const char *name)
{
	const char *libraries = g_getenv("LD_LIBRARY_PATH");
	g_autofree char *setting =
		libraries ? g_strconcat("LD_LIBRARY_PATH=", libraries, NULL) : NULL;
	g_autofree char *heap = g_strdup_printf(HEAP_SETTING "=%zu", helper->heap_bytes);
	char *argv[] = { (char *)name, NULL }, *envp[] = { heap, setting, NULL };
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
	err = posix_spawn(&helper->pid, "/proc/self/exe", &actions, &attributes, argv, envp);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	helper->socket = ends[0];
	helper->has_spoken = false;
	helper->started_ns = mt_now_ns();
	if (err) {
		close(ends[0]);
		helper->pid = 0;
		return err;
	}
	mt_memory__add_helper(helper->pid);
	living = g_slist_prepend(living, helper);
	return 0;
}

__u64 mt_helper__cpu_ns(const struct mt_helper *helper)
{
	struct timespec used = {};
	clockid_t clock;

	if (!clock_getcpuclockid(helper->pid, &clock))
		clock_gettime(clock, &used);
	return used.tv_sec * MT_NS_PER_S + used.tv_nsec;
}

__u64 mt_helpers__cpu_ns(void)
{
	static __u64 most_ns;
	__u64 ns = ended_cpu_ns;

	for (const GSList *link = living; link; link = link->next)
		ns += mt_helper__cpu_ns(link->data);
	/* Where SIGCHLD is ignored, a clock is gone as soon as its helper dies. */
	return most_ns = MAX(most_ns, ns);
}

void mt_helpers__add_cpu_ns(__u64 ns)
{
	ended_cpu_ns += ns;
}

__u64 mt_helper__measure(struct mt_helper *helper)
{
	g_autofree char *status = mt_file__text("/proc/%d/status", helper->pid);
	const char *line = status ? strstr(status, "VmHWM:") : NULL;
	__u64 bytes = line ? strtoull(line + strlen("VmHWM:"), NULL, 10) << 10 : 0;

	helper->peak_bytes = MAX(helper->peak_bytes, bytes);
	return bytes;
}

char mt_helper__state(const struct mt_helper *helper)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", helper->pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
	const char *tid;
	char state = 'S';

	while (threads && state != 'R' && (tid = g_dir_read_name(threads))) {
		g_autofree char *status = mt_file__text("%s/%s/status", path, tid);
		const char *line = status ? strstr(status, "\nState:\t") : NULL;

		if (line && strchr("RT", line[strlen("\nState:\t")]))
			state = line[strlen("\nState:\t")];
	}
	return state;
}

void mt_helper__stop(struct mt_helper *helper)
{
	static GQueue unreaped;
	struct rusage usage = {};
	__u64 cpu_ns;
	bool has_died;

	if (!helper->pid)
		return;
	has_died = !mt_helper__measure(helper);
	cpu_ns = mt_helper__cpu_ns(helper);
	living = g_slist_remove(living, helper);
	mt_memory__remove_helper(helper->pid);
	close(helper->socket);
	kill(helper->pid, SIGKILL);
	/* One that hangs in a dead file system cannot even be killed, and is reaped later. */
	for (int tries = 0, asleep = 0;
	     tries < 1000 && asleep < 20 && !wait4(helper->pid, NULL, WNOHANG, &usage); tries++) {
		asleep = mt_helper__state(helper) == 'R' ? 0 : asleep + 1;
		g_usleep(1000);
	}
	g_queue_push_tail(&unreaped, GINT_TO_POINTER(helper->pid));
	for (unsigned int left = unreaped.length; left; left--) {
		void *pid = g_queue_pop_head(&unreaped);

		if (!waitpid(GPOINTER_TO_INT(pid), NULL, WNOHANG))
			g_queue_push_tail(&unreaped, pid);
	}
	ended_cpu_ns += MAX(cpu_ns, mt_rusage_ns(&usage));
	/* ru_maxrss also covers our own size at the exec, so it is the second choice. */
	if (has_died)
		helper->peak_bytes = MAX(helper->peak_bytes, (__u64)usage.ru_maxrss << 10);
	helper->pid = 0;
}

bool mt_helper__is(const char *name)
{
	return g_str_equal(program_invocation_name, name) && !prctl(PR_SET_NAME, name);
}

size_t mt_helper__heap_bytes(void)
{
	return strtoull(g_getenv(HEAP_SETTING) ?: "", NULL, 10);
}

bool mt_send_fds(int socket, const void *message, size_t size, const int *fds, unsigned int count)
{
	union control control = { { CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr header = {
		.msg_iov = &(struct iovec){ (void *)message, size },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0,
	};

	if (count)
		memcpy(CMSG_DATA(&control.header), fds, count * sizeof(int));
	return sendmsg(socket, &header, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size;
}

ssize_t mt_receive_fds(int socket, void *message, size_t size, int *fds, unsigned int *count)
{
	union control control = { { CMSG_LEN(0) } };
	struct msghdr header = {
		.msg_iov = &(struct iovec){ message, size },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t got = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);

	*count = got <= 0 || !header.msg_controllen ?
			 0 :
			 (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
	memcpy(fds, CMSG_DATA(&control.header), *count * sizeof(int));
	return got;
}
