// SPDX-License-Identifier: GPL-2.0
/* agent PORT: runs the shell commands that qemu.py sends to a guest. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_JOBS      64
#define STILL_RUNNING (-1)

enum verb {
	START, /* runs the text with the input, and answers with its pid */
	WAIT,  /* answers with the status and output, early if the text shows on stderr */
	RESET, /* ends every other process of the guest */
};

struct request {
	uint32_t verb, pid, text_size, input_size;
};

struct reply {
	int32_t value;
	uint32_t out_size, err_size;
};

struct job {
	pid_t pid;
	int streams[3];
};

static struct job jobs[MAX_JOBS];
static FILE *from_host, *to_host;

static char *receive(size_t size)
{
	char *bytes = calloc(size + 1, 1);

	if (!bytes || fread(bytes, 1, size, from_host) != size)
		err(1, "reading from the host");
	return bytes;
}

static char *contents(int fd, uint32_t *size)
{
	off_t end = lseek(fd, 0, SEEK_END);
	char *bytes = end < 0 ? NULL : calloc(end + 1, 1);

	if (!bytes || pread(fd, bytes, end, 0) != end)
		err(1, "reading a job's output");
	*size = end;
	return bytes;
}

static void answer(int value, const struct job *job)
{
	struct reply reply = { value };
	char *out = job ? contents(job->streams[1], &reply.out_size) : NULL;
	char *errors = job ? contents(job->streams[2], &reply.err_size) : NULL;

	fwrite(&reply, sizeof(reply), 1, to_host);
	if (job) {
		fwrite(out, 1, reply.out_size, to_host);
		fwrite(errors, 1, reply.err_size, to_host);
	}
	fflush(to_host);
	free(out);
	free(errors);
}

static struct job *find_job(pid_t pid)
{
	for (int i = 0; i < MAX_JOBS; i++)
		if (jobs[i].pid == pid)
			return &jobs[i];
	errx(1, "no job with pid %d", pid);
}

static void forget(struct job *job)
{
	for (int i = 0; job->pid && i < 3; i++)
		close(job->streams[i]);
	job->pid = 0;
}

static void start(const char *command, const char *input, ssize_t input_size)
{
	struct job *job = find_job(0);

	for (int i = 0; i < 3; i++)
		job->streams[i] = memfd_create("stream", MFD_CLOEXEC);
	if (pwrite(job->streams[0], input, input_size, 0) != input_size)
		err(1, "writing a job's input");
	job->pid = fork();
	if (!job->pid) {
		for (int i = 0; i < 3; i++)
			dup2(job->streams[i], i);
		execl("/bin/sh", "sh", "-ec", command, NULL);
		_exit(127);
	}
	answer(job->pid, NULL);
}

static bool has_said(const struct job *job, const char *text)
{
	uint32_t size;
	char *said = contents(job->streams[2], &size);
	bool found = strstr(said, text);

	free(said);
	return found;
}

static void wait_for(struct job *job, const char *text)
{
	int status;

	while (!waitpid(job->pid, &status, *text ? WNOHANG : 0)) {
		if (has_said(job, text))
			return answer(STILL_RUNNING, job);
		usleep(20000);
	}
	answer(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), job);
	forget(job);
}

static void reset(void)
{
	if (getpid() != 1)
		errx(2, "only a guest's first process may end all others");
	kill(-1, SIGKILL);
	while (wait(NULL) > 0)
		;
	for (int i = 0; i < MAX_JOBS; i++)
		forget(&jobs[i]);
	answer(0, NULL);
}

int main(int argc, char **argv)
{
	struct request request;
	int port;

	if (argc != 2)
		errx(2, "usage: agent PORT");
	while ((port = open(argv[1], O_RDWR | O_CLOEXEC)) < 0)
		usleep(10000);
	from_host = fdopen(port, "r");
	to_host = fdopen(port, "w");
	answer(0, NULL);
	while (fread(&request, sizeof(request), 1, from_host)) {
		char *text = receive(request.text_size), *input = receive(request.input_size);

		if (request.verb == START)
			start(text, input, request.input_size);
		else if (request.verb == WAIT)
			wait_for(find_job(request.pid), text);
		else
			reset();
		free(text);
		free(input);
	}
	return 0;
}
