// SPDX-License-Identifier: GPL-2.0
/*
 * faults [-w] [-r] [-s] [-t THREADS] [-m FILE] [-n NAME] PAGES [CGROUP_DIRECTORY...]
 *
 * Causes exactly PAGES page faults in each cgroup in turn, and none besides while it is there.
 * With no cgroup, it causes them where it is.
 *   -w  print a line and wait for one, before and after
 *   -r  create each cgroup first, and remove it afterwards
 *   -s  spread them, each on a page of its own
 *   -t  do it in that many new threads, PAGES each
 *   -m  make them major faults, on that file
 *   -n  take that command name
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define WINDOW_PAGES 64

static long pages, page_size;
static int file = -1;
static bool spread;

static void *cause_faults(void *unused)
{
	long window_pages = spread ? pages : WINDOW_PAGES;
	size_t size = window_pages * page_size;
	volatile char *window =
		mmap(NULL, size, PROT_READ, MAP_PRIVATE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);

	if (window == MAP_FAILED)
		err(1, "mmap");
	madvise((void *)window, size, MADV_RANDOM);
	madvise((void *)window, size, MADV_NOHUGEPAGE);
	for (long page = 0; page < pages; page++) {
		if (page % window_pages == 0) {
			madvise((void *)window, size, MADV_DONTNEED);
			if (file >= 0)
				posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
		}
		window[page % window_pages * page_size];
	}
	munmap((void *)window, size);
	return NULL;
}

static void cause_in_threads(long count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], &small, cause_faults, NULL))
			errx(1, "cannot start a thread");
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static void join(const char *directory, const char *up)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%scgroup.procs", directory, up);
	fd = open(path, O_WRONLY);
	if (fd < 0 || write(fd, "0", 1) != 1)
		err(1, "%s", path);
	close(fd);
}

static void visit(const char *directory, bool transient)
{
	if (transient && mkdir(directory, 0755))
		err(1, "%s", directory);
	join(directory, "");
	cause_faults(NULL);
	join(directory, "../");
	if (transient && rmdir(directory))
		err(1, "%s", directory);
}

static void pause_for_line(void)
{
	char byte;

	if (write(STDOUT_FILENO, "\n", 1) != 1 || read(STDIN_FILENO, &byte, 1) < 0)
		err(1, "waiting");
}

static void warm_up(void)
{
	long wanted = pages;

	pages = 1;
	cause_faults(NULL);
	pages = wanted;
}

int main(int argc, char **argv)
{
	bool wait = false, transient = false;
	long threads = 0;
	int option;

	page_size = sysconf(_SC_PAGESIZE);
	while ((option = getopt(argc, argv, "wrst:m:n:")) != -1) {
		wait |= option == 'w';
		transient |= option == 'r';
		spread |= option == 's';
		if (option == 't')
			threads = strtol(optarg, NULL, 10);
		if (option == 'm' && (file = open(optarg, O_RDONLY)) < 0)
			err(1, "%s", optarg);
		if (option == 'n')
			prctl(PR_SET_NAME, optarg);
	}
	if (optind == argc)
		errx(2, "how many pages?");
	pages = strtol(argv[optind++], NULL, 10);
	warm_up();
	if (mlockall(MCL_CURRENT))
		err(1, "mlockall");
	if (wait)
		pause_for_line();
	if (threads)
		cause_in_threads(threads);
	else if (optind == argc)
		cause_faults(NULL);
	for (; optind < argc; optind++)
		visit(argv[optind], transient);
	if (wait)
		pause_for_line();
	return 0;
}
