// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/error.h"
#include "base/util.h"
#include "cmd/workload.h"

#define TERMINATION_WAIT_NS (2 * MT_NS_PER_S)

G_GNUC_NORETURN static void wait_and_exec(int socket, char **argv)
{
	char go;

	if (read(socket, &go, 1) == 1) {
		execvp(argv[0], argv);
		send(socket, &(int){ errno }, sizeof(int), MSG_NOSIGNAL);
	}
	_exit(127);
}

int mt_workload__fork(struct mt_workload *workload, char **argv)
{
	int sockets[2];
	pid_t pid;

	/* If it were ignored, the kernel would throw the exit status away. */
	signal(SIGCHLD, SIG_DFL);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) || (pid = fork()) < 0)
		return mt_fail(MT_EXIT_FAILURE, "cannot start %s: %m", argv[0]);
	close(sockets[!pid]);
	if (!pid)
		wait_and_exec(sockets[0], argv);
	*workload = (struct mt_workload){ argv[0], pid, sockets[1] };
	return 0;
}

int mt_workload__release(struct mt_workload *workload)
{
	int error;

	if (send(workload->socket, "", 1, MSG_NOSIGNAL) == 1 &&
	    read(workload->socket, &error, sizeof(error)) == sizeof(error))
		return mt_fail(MT_EXIT_FAILURE, "cannot run %s: %s; check its name and your PATH",
			       workload->name, strerror(error));
	workload->released = true;
	return 0;
}

static bool has_exited(int pidfd)
{
	return poll(&(struct pollfd){ pidfd, POLLIN }, 1, 0) > 0;
}

static void close_pidfd(void *pidfd)
{
	close(GPOINTER_TO_INT(pidfd));
}

/* Returns whether it is alive, and was not signalled before. */
static bool signal_once(GHashTable *signalled, pid_t pid, int pidfd)
{
	if (pidfd < 0)
		return false;
	if (has_exited(pidfd) || g_hash_table_contains(signalled, GINT_TO_POINTER(pid))) {
		close(pidfd);
		return false;
	}
	pidfd_send_signal(pidfd, SIGTERM, NULL, 0);
	/* A stopped process would not see it. */
	pidfd_send_signal(pidfd, SIGCONT, NULL, 0);
	return g_hash_table_insert(signalled, GINT_TO_POINTER(pid), GINT_TO_POINTER(pidfd));
}

/* All are listed before any is signalled, so that what they start to clean up with is spared. */
static unsigned int signal_descendants(GHashTable *signalled, bool (*is_ours)(void *, pid_t),
				       void *context, const pid_t *first)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	unsigned int count = 0;
	const char *name;

	g_array_append_vals(pids, first, 1);
	while (proc && (name = g_dir_read_name(proc))) {
		pid_t pid = strtol(name, NULL, 10);

		if (pid && is_ours(context, pid))
			g_array_append_val(pids, pid);
	}
	for (unsigned int i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		int pidfd = pidfd_open(pid, 0);

		/* The id may have gone to a stranger since. */
		if (pidfd >= 0 && i && !is_ours(context, pid))
			close(pidfd);
		else
			count += signal_once(signalled, pid, pidfd);
	}
	return count;
}

/* Returns the id of one that still runs at the deadline, or 0. */
static pid_t wait_for_all(GHashTable *signalled, __u64 deadline_ns)
{
	GHashTableIter iter;
	void *pid, *pidfd;

	g_hash_table_iter_init(&iter, signalled);
	while (g_hash_table_iter_next(&iter, &pid, &pidfd))
		for (; !has_exited(GPOINTER_TO_INT(pidfd)); usleep(1000))
			if (mt_now_ns() >= deadline_ns)
				return GPOINTER_TO_INT(pid);
	return 0;
}

void mt_workload__terminate(struct mt_workload *workload, const char *why,
			    bool (*is_ours)(void *context, pid_t pid), void *context)
{
	g_autoptr(GHashTable) signalled = g_hash_table_new_full(NULL, NULL, NULL, close_pidfd);
	__u64 deadline_ns = mt_now_ns() + TERMINATION_WAIT_NS;
	unsigned int others;
	pid_t survivor = 0;

	/* Each round finds those that were forked during the last. */
	while (signal_descendants(signalled, is_ours, context, &workload->pid) &&
	       mt_now_ns() < deadline_ns)
		survivor = wait_for_all(signalled, deadline_ns);
	workload->terminated = g_hash_table_contains(signalled, GINT_TO_POINTER(workload->pid));
	others = g_hash_table_size(signalled) - workload->terminated;
	if (others)
		mt_warn("%s: sent SIGTERM to %s%s%u process%s that %s started", why,
			workload->terminated ? workload->name : "",
			workload->terminated ? " and " : "", others, others > 1 ? "es" : "",
			workload->terminated ? "it" : workload->name);
	else if (workload->terminated)
		mt_warn("%s: sent SIGTERM to %s", why, workload->name);
	if (survivor)
		mt_warn("process %d got SIGTERM, but is still running", survivor);
}

double mt_workload__cpu_s(const struct mt_workload *workload)
{
	siginfo_t info = {};
	struct rusage used;

	/* The C library's waitid() lacks the last argument. */
	if (syscall(SYS_waitid, P_PID, workload->pid, &info, WEXITED | WNOHANG | WNOWAIT, &used) ||
	    !info.si_pid)
		return NAN;
	return (double)mt_rusage_ns(&used) / MT_NS_PER_S;
}

int mt_workload__finish(struct mt_workload *workload)
{
	int status = 0;

	if (!workload->pid)
		return 0;
	close(workload->socket);
	waitpid(workload->pid, &status, workload->released ? WNOHANG : 0);
	workload->pid = 0;
	if (!workload->released || workload->terminated)
		return 0;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
