// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>
#include "base/spool.h"

#define LONGEST_WRITE_US 10000

void mt_spool__add(struct mt_spool *spool, const char *bytes, size_t size)
{
	if (!spool->waiting)
		spool->waiting = g_string_new(NULL);
	g_string_erase(spool->waiting, 0, spool->written);
	spool->written = 0;
	g_string_append_len(spool->waiting, bytes, size);
}

size_t mt_spool__backlog(const struct mt_spool *spool)
{
	return spool->waiting ? spool->waiting->len - spool->written : 0;
}

void mt_spool__clear(struct mt_spool *spool)
{
	if (spool->waiting)
		g_string_free(g_steal_pointer(&spool->waiting), TRUE);
	spool->written = 0;
}

static void interrupt_write(int number)
{
}

/* An alarm cuts the write short. O_NONBLOCK would also reach those who share the descriptor. */
static ssize_t write_briefly(int fd, const char *bytes, size_t size)
{
	struct itimerval alarms = { { 0, LONGEST_WRITE_US }, { 0, LONGEST_WRITE_US } };
	struct sigaction before;
	ssize_t put;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt_write }, &before);
	setitimer(ITIMER_REAL, &alarms, NULL);
	put = write(fd, bytes, size);
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
	sigaction(SIGALRM, &before, NULL);
	return put < 0 && (errno == EINTR || errno == EAGAIN) ? 0 : put;
}

ssize_t mt_spool__push(struct mt_spool *spool, int timeout_ms)
{
	size_t backlog = mt_spool__backlog(spool);
	ssize_t put;

	if (!backlog || poll(&(struct pollfd){ spool->fd, POLLOUT }, 1, timeout_ms) <= 0)
		return 0;
	put = write_briefly(spool->fd, spool->waiting->str + spool->written, backlog);
	if (put < 0 || (size_t)put == backlog)
		mt_spool__clear(spool);
	else
		spool->written += put;
	return put;
}

void mt_spool__finish(struct mt_spool *spool)
{
	while (mt_spool__backlog(spool))
		mt_spool__push(spool, -1);
}

int mt_spool__detach(struct mt_spool *spool)
{
	pid_t pid = mt_spool__backlog(spool) ? fork() : 1;

	if (pid < 0)
		return -1;
	if (pid) {
		mt_spool__clear(spool);
		return 0;
	}
	signal(SIGTERM, SIG_DFL);
	spool->fd = dup2(spool->fd, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	mt_spool__finish(spool);
	_exit(0);
}
