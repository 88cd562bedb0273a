// SPDX-License-Identifier: GPL-2.0
/*
 * sharing PATTERN [SECONDS [MICROSECONDS]]: two threads, each on a CPU of its own, use counters in
 * the way that PATTERN names. MICROSECONDS is the length of a turn. Prints the rounds a second.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PATTERN __attribute__((noinline)) static void
#define APART	_Alignas(256)
#define STEPS	100

struct {
	APART atomic_long requests;
	atomic_long errors;
} stats;

struct {
	APART atomic_long requests;
	APART atomic_long errors;
} padded_stats;

struct {
	APART atomic_long requests;
	_Alignas(64) atomic_long errors;
} paired_stats;

struct {
	APART volatile long limit;
	volatile long used;
} quota;

struct {
	APART volatile unsigned char entries[64];
} table;

struct {
	APART atomic_int whose;
	APART sem_t may_go[2];
} turn;

APART atomic_int locks[2];

static APART atomic_long *page[2];
static cpu_set_t allowed;
static double end, turn_seconds;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void move_to(int which)
{
	cpu_set_t set;
	int cpu = 0;

	which %= CPU_COUNT(&allowed);
	while (!CPU_ISSET(cpu, &allowed) || which--)
		cpu++;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cpu %d", cpu);
}

static inline void count(atomic_long *counter)
{
	for (int step = 0; step < STEPS; step++)
		atomic_fetch_add(counter, 1);
}

static inline void compute(long steps)
{
	for (unsigned long value = 1; steps--; value = value * 3 + 1)
		asm volatile("" : "+r"(value));
}

PATTERN adjacent(int me)
{
	count(me ? &stats.errors : &stats.requests);
}

PATTERN padded(int me)
{
	count(me ? &padded_stats.errors : &padded_stats.requests);
}

/* In two lines of 64 bytes that make one of 128. */
PATTERN paired(int me)
{
	count(me ? &paired_stats.errors : &paired_stats.requests);
}

PATTERN same(int me)
{
	count(&stats.requests);
}

PATTERN now_and_then(int me)
{
	for (int step = 0; step < STEPS; step++) {
		compute(500);
		atomic_fetch_add(me ? &stats.errors : &stats.requests, 1);
	}
}

PATTERN rare(int me)
{
	compute(200000);
	atomic_fetch_add(&stats.requests, 1);
}

/* One thread only reads, beside bytes that the other writes with plain stores. */
PATTERN bystander(int me)
{
	for (int step = 0; step < STEPS; step++)
		if (me)
			quota.used++;
		else
			compute(quota.limit);
}

PATTERN two_locks(int me)
{
	for (int step = 0; step < STEPS; step++) {
		while (atomic_exchange(&locks[me], 1))
			;
		atomic_store_explicit(&locks[me], 0, memory_order_release);
		compute(100);
	}
}

PATTERN reading(int me)
{
	for (int step = 0; step < 10 * STEPS; step++)
		compute(table.entries[(step + me) % 64]);
}

static void take_turn(int me)
{
	for (double until = now() + turn_seconds; now() < until;)
		adjacent(me);
}

PATTERN migrating(int me)
{
	static int moves;

	if (me) {
		usleep(10000);
		return;
	}
	move_to(++moves);
	take_turn(moves % 2);
}

PATTERN sleeping_turns(int me)
{
	sem_wait(&turn.may_go[me]);
	take_turn(me);
	sem_post(&turn.may_go[!me]);
}

PATTERN spinning_turns(int me)
{
	for (int spins = 0; turn.whose != me; spins++)
		if (spins == 100000)
			return;
	take_turn(me);
	turn.whose = !me;
}

/* This and the next run in two processes. */
PATTERN shared_page(int me)
{
	count(page[me] + me);
}

PATTERN private_pages(int me)
{
	adjacent(me);
}

#define ENTRY(name, ...)                 \
	{                                \
#name, name, __VA_ARGS__ \
	}

static const struct pattern {
	const char *name;
	void (*round)(int me);
	int forks;
} patterns[] = {
	ENTRY(adjacent),       ENTRY(padded),	      ENTRY(paired),	       ENTRY(same),
	ENTRY(now_and_then),   ENTRY(rare),	      ENTRY(bystander),	       ENTRY(two_locks),
	ENTRY(reading),	       ENTRY(migrating),      ENTRY(sleeping_turns),   ENTRY(spinning_turns),
	ENTRY(shared_page, 1), ENTRY(private_pages, 1),
}, *pattern;

static void *work(void *second)
{
	int me = !!second;
	long rounds = 0;

	move_to(me);
	for (; now() < end; rounds++)
		pattern->round(me);
	sem_post(&turn.may_go[!me]);
	return (void *)rounds;
}

/* One page at two addresses. */
static void map_twice(void)
{
	int fd = memfd_create("counters", 0);

	if (fd < 0 || ftruncate(fd, 4096))
		err(1, "memfd");
	for (int i = 0; i < 2; i++) {
		page[i] = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (page[i] == MAP_FAILED)
			err(1, "mmap");
	}
}

int main(int argc, char **argv)
{
	double seconds = argc > 2 ? atof(argv[2]) : 1;
	pthread_t thread = 0;
	long rounds;

	for (size_t i = 0; argc > 1 && i < sizeof(patterns) / sizeof(patterns[0]); i++)
		if (!strcmp(argv[1], patterns[i].name))
			pattern = &patterns[i];
	if (!pattern)
		errx(2, "usage: sharing PATTERN [SECONDS [MICROSECONDS]]");
	sched_getaffinity(0, sizeof(allowed), &allowed);
	sem_init(&turn.may_go[0], 0, 1);
	sem_init(&turn.may_go[1], 0, 0);
	map_twice();
	turn_seconds = (argc > 3 ? atof(argv[3]) : 1000) / 1e6;
	end = now() + seconds;

	if (pattern->forks && !fork())
		return !work(argv);
	if (!pattern->forks && pthread_create(&thread, NULL, work, argv))
		errx(1, "cannot start a thread");
	rounds = (long)work(NULL);
	if (pattern->forks)
		wait(NULL);
	else
		pthread_join(thread, NULL);
	printf("%.0f rounds a second\n", rounds / seconds);
	return 0;
}
