// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/error.h"
#include "cmd/workload.h"

#define TERMINATION_WAIT_MS 2000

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

static void terminate(const struct mt_workload *workload)
{
	kill(workload->pid, SIGTERM);
	for (int ms = 0; ms < TERMINATION_WAIT_MS; ms++) {
		if (waitpid(workload->pid, NULL, WNOHANG))
			return;
		usleep(1000);
	}
	mt_warn("%s (pid %d) got SIGTERM, but is still running", workload->name, workload->pid);
}

int mt_workload__finish(struct mt_workload *workload)
{
	int status = 0;

	if (!workload->pid)
		return 0;
	close(workload->socket);
	if (!waitpid(workload->pid, &status, workload->released ? WNOHANG : 0))
		terminate(workload);
	workload->pid = 0;
	if (!workload->released)
		return 0;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
