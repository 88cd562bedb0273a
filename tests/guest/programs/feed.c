// SPDX-License-Identifier: GPL-2.0
/*
 * Plays the script on its standard input to the test PMU. A line is one of:
 *
 *   cgroup DIRECTORY   join that cgroup, making it and its parents if need be
 *   cpu N              move to that CPU
 *   comm NAME          take that name
 *   map BYTES [NODE]   map and touch memory, bound to NODE; print "map ADDRESS"
 *   access KEY=VALUE...  see settings[]. addr=+N is relative to the last map.
 *   repeat N           play the rest of the script N times
 *   fork, thread       play the rest of the script in a new process or thread; print "tid N"
 *   descend N          play the rest of the script N calls deeper
 *   clock N            read the clock N times
 *   sleep MILLISECONDS
 *   pause              say "paused" on stderr, and wait for SIGUSR1
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <linux/mempolicy.h>
#include "../pmu/access.h"

#define BATCH	 1000
#define MAX_LINE 4096

/* @count accesses, @stride bytes apart, starting over after @span bytes. */
struct burst {
	struct tp_access access;
	__u64 count, stride, span;
};

static const struct {
	const char *name;
	size_t offset;
} settings[] = {
	{ "ip", offsetof(struct burst, access.ip) },
	{ "skid", offsetof(struct burst, access.skid) },
	{ "addr", offsetof(struct burst, access.addr) },
	{ "data_src", offsetof(struct burst, access.data_src) },
	{ "weight", offsetof(struct burst, access.weight) },
	{ "period", offsetof(struct burst, access.period) },
	{ "event", offsetof(struct burst, access.event) },
	{ "spe_events", offsetof(struct burst, access.spe_events) },
	{ "spe_source", offsetof(struct burst, access.spe_source) },
	{ "spe_collision", offsetof(struct burst, access.spe_collision) },
	{ "count", offsetof(struct burst, count) },
	{ "stride", offsetof(struct burst, stride) },
	{ "span", offsetof(struct burst, span) },
};

static int device;
static char *mapping;
static sigset_t go_on;

static void play(const char *script);

static void join_cgroup(char *directory)
{
	char path[MAX_LINE + 16];
	int fd;

	snprintf(path, sizeof(path), "%s/cgroup.procs", directory);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
	fd = open(path, O_WRONLY);
	if (fd < 0 || write(fd, "0", 1) != 1)
		err(1, "%s", path);
	close(fd);
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cpu %d", cpu);
}

static void map(char *arguments)
{
	size_t size = strtoull(arguments, &arguments, 0);
	unsigned long nodes = 1UL << strtoul(arguments, NULL, 0);

	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mapping == MAP_FAILED)
		err(1, "mmap");
	if (*arguments && syscall(SYS_mbind, mapping, size, MPOL_BIND, &nodes, 64, 0))
		err(1, "mbind");
	for (size_t offset = 0; offset < size; offset += 4096)
		mapping[offset] = 1;
	printf("map %p\n", mapping);
}

static void set(struct burst *burst, char *setting)
{
	const char *name = strsep(&setting, "=");

	for (size_t i = 0; setting && i < sizeof(settings) / sizeof(settings[0]); i++) {
		if (strcmp(name, settings[i].name) != 0)
			continue;
		*(__u64 *)((char *)burst + settings[i].offset) =
			strtoull(setting, NULL, 0) + (*setting == '+' ? (__u64)mapping : 0);
		return;
	}
	errx(2, "unknown setting: %s", name);
}

static void send_burst(char *arguments)
{
	struct burst burst = { .access.spe_source = TP_NO_SOURCE, .count = 1, .span = ~0ULL };
	static struct tp_access batch[BATCH];

	burst.access.ip = (__u64)send_burst;
	while (arguments)
		set(&burst, strsep(&arguments, " "));
	for (__u64 i = 0; i < burst.count; i++) {
		ssize_t size = (i % BATCH + 1) * sizeof(batch[0]);

		batch[i % BATCH] = burst.access;
		batch[i % BATCH].addr += i * burst.stride % burst.span;
		if ((size == sizeof(batch) || i == burst.count - 1) &&
		    write(device, batch, size) != size)
			err(1, "/dev/testpmu");
	}
}

static void *play_as_new_task(void *script)
{
	printf("tid %d\n", gettid());
	play(script);
	return NULL;
}

static void play_in_child(const char *script)
{
	int status;

	if (!fork()) {
		play_as_new_task((void *)script);
		exit(0);
	}
	if (wait(&status) < 0 || status)
		exit(1);
}

static void play_in_thread(const char *script)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, play_as_new_task, (void *)script))
		errx(1, "cannot start a thread");
	pthread_join(thread, NULL);
}

__attribute__((noinline)) static void descend(const char *script, int depth)
{
	if (depth)
		descend(script, depth - 1);
	else
		play(script);
	asm volatile(""); /* so that those are no tail calls */
}

static void step(const char *verb, char *arguments)
{
	if (!strcmp(verb, "pause")) {
		fputs("paused\n", stderr);
		sigwaitinfo(&go_on, NULL);
	} else if (!arguments) {
		errx(2, "%s needs an argument", verb);
	} else if (!strcmp(verb, "cgroup")) {
		join_cgroup(arguments);
	} else if (!strcmp(verb, "cpu")) {
		move_to(atoi(arguments));
	} else if (!strcmp(verb, "comm")) {
		prctl(PR_SET_NAME, arguments);
	} else if (!strcmp(verb, "map")) {
		map(arguments);
	} else if (!strcmp(verb, "access")) {
		send_burst(arguments);
	} else if (!strcmp(verb, "clock")) {
		for (int left = atoi(arguments); left > 0; left--)
			time(NULL);
	} else if (!strcmp(verb, "sleep")) {
		usleep(atoi(arguments) * 1000);
	} else {
		errx(2, "unknown line: %s", verb);
	}
}

static void play(const char *script)
{
	while (*script) {
		int length = strcspn(script, "\n");
		char line[MAX_LINE], *arguments = line, *verb;

		snprintf(line, sizeof(line), "%.*s", length, script);
		script += length + !!script[length];
		verb = strsep(&arguments, " ");
		if (!strcmp(verb, "fork"))
			return play_in_child(script);
		if (!strcmp(verb, "thread"))
			return play_in_thread(script);
		if (!strcmp(verb, "descend") && arguments)
			return descend(script, atoi(arguments));
		if (!strcmp(verb, "repeat") && arguments)
			for (int rounds = atoi(arguments); rounds > 1; rounds--)
				play(script);
		else
			step(verb, arguments);
	}
}

int main(void)
{
	char *script = NULL;
	size_t size = 0;

	setlinebuf(stdout);
	sigaddset(&go_on, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go_on, NULL);
	device = open("/dev/testpmu", O_WRONLY);
	if (device < 0)
		err(1, "/dev/testpmu");
	if (getdelim(&script, &size, '\0', stdin) > 0)
		play(script);
	free(script);
	return 0;
}
