// SPDX-License-Identifier: GPL-2.0
/*
 * churn mmap|shells|faults SECONDS: repeats that in batches of a few milliseconds, and prints the
 * nanoseconds that a median batch took.
 */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_BATCHES 100000

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void map(int times, size_t size, size_t touched)
{
	for (int i = 0; i < times; i++) {
		char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				   -1, 0);

		for (size_t at = 0; at < touched; at += 4096)
			bytes[at] = 1;
		munmap(bytes, size);
	}
}

static void run_shells(int times)
{
	pid_t pid;

	for (int i = 0; i < times; i++)
		if (posix_spawn(&pid, "/bin/sh", NULL, NULL, (char *[]){ "sh", "-c", ":", NULL },
				environ) ||
		    waitpid(pid, NULL, 0) < 0)
			exit(1);
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	static double took[MAX_BATCHES];
	double began = now_ns(), end = began + (argc == 3 ? strtod(argv[2], NULL) * 1e9 : 0);
	int count = 0;

	for (; began < end && count < MAX_BATCHES; began += took[count++]) {
		if (!strcmp(argv[1], "shells"))
			run_shells(10);
		else if (!strcmp(argv[1], "faults"))
			map(20, 1 << 20, 1 << 20);
		else
			map(4000, 4096, 0);
		took[count] = now_ns() - began;
	}
	qsort(took, count, sizeof(*took), compare);
	printf("%.0f\n", took[count / 2]);
	return !count;
}
