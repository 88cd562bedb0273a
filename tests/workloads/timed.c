// SPDX-License-Identifier: GPL-2.0
/*
 * timed PATTERN KIB SECONDS: prepares that much memory, prints "ready", waits for a line or for the
 * end of its input, and runs the function of that name for SECONDS of its own CPU time. Then it
 * prints as JSON what a step took, also in its fastest and slowest lap, and the bytes of all steps.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Each returns its steps: the lines that it went through. */
#define PATTERN	    __attribute__((noipa)) static size_t
#define KEEP(value) asm volatile("" : "+r"(value) : : "memory")
#define STEPS	    50000
#define LAP_NS	    2.5e8
#define LINE	    64
#define PAGE	    4096
#define WINDOW	    16384
#define RECORD	    192

static char *memory;
static size_t bytes;
static int file;

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

/* Links @count places, @step apart, into one random cycle. */
static void link_places(char *first, size_t count, size_t step)
{
	for (size_t i = 0; i < count; i++)
		*(char **)(first + i * step) = first + i * step;
	for (size_t i = count - 1; i; i--) {
		char **one = (char **)(first + i * step), *next = *one;
		char **other = (char **)(first + random() % i * step);

		*one = *other;
		*other = next;
	}
}

PATTERN chase(void)
{
	static char *rest;
	char *at = rest ?: memory;

	for (int i = 0; i < STEPS; i++)
		at = *(char **)at;
	rest = at;
	return STEPS;
}

/* The same in a small window that moves on, so that nearly every read hits L1. */
PATTERN window(void)
{
	static size_t start;
	char *at = memory + start;

	for (int i = 0; i < 4 * STEPS; i++)
		at = *(char **)at;
	KEEP(at);
	start = (start + WINDOW) % bytes;
	return 4UL * STEPS;
}

/* The same through the first page of every four. */
PATTERN sparse(void)
{
	/* Translations from the TLB set no accessed bit, so this empties it. */
	mprotect(memory, bytes, PROT_NONE);
	mprotect(memory, bytes, PROT_READ);
	return chase();
}

/* Random reads that do not wait for each other. The size must be a power of two. */
PATTERN gather(void)
{
	static uint64_t state;
	uint64_t sum = 0, random = state;

	for (int i = 0; i < 20 * STEPS; i++) {
		random = random * 6364136223846793005ULL + 1;
		sum += *(uint64_t *)(memory + (random >> 24 & (bytes - LINE)));
		/* Fewer then overlap than the 16 from which traffic is only a lower bound. */
		asm volatile(".rept 8; nop; .endr");
	}
	KEEP(sum);
	state = random;
	return 20UL * STEPS;
}

PATTERN scan(void)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < bytes; at += LINE)
		sum += *(uint64_t *)(memory + at);
	KEEP(sum);
	return bytes / LINE;
}

PATTERN records(void)
{
	uint32_t sum = 0;

	for (size_t at = 0; at + RECORD <= bytes; at += RECORD)
		sum += *(uint32_t *)(memory + at);
	KEEP(sum);
	return bytes / RECORD;
}

PATTERN copy(void)
{
	memcpy(memory, memory + bytes / 2, bytes / 2);
	return bytes / LINE;
}

PATTERN read_file(void)
{
	return pread(file, memory, bytes, 0) / LINE;
}

/* The allocator gives a large block back at once, so each round faults it in anew. */
PATTERN refault(void)
{
	char *block = malloc(bytes);

	for (size_t at = 0; block && at < bytes; at += PAGE)
		block[at] = 1;
	KEEP(block);
	free(block);
	return bytes / PAGE;
}

static const struct pattern {
	const char *name;
	size_t (*run)(void);
} patterns[] = {
	{ "chase", chase },	{ "sparse", sparse },
	{ "window", window },	{ "gather", gather },
	{ "scan", scan },	{ "records", records },
	{ "copy", copy },	{ "read_file", read_file },
	{ "refault", refault }, {},
};

static void prepare(const struct pattern *pattern)
{
	memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, bytes, getenv("HUGE_PAGES") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	memset(memory, 1, bytes);
	for (size_t at = 0; pattern->run == sparse && at < bytes; at += 4UL * PAGE)
		madvise(memory + at + 2UL * PAGE, 2UL * PAGE, MADV_DONTNEED);
	if (pattern->run == sparse)
		link_places(memory, bytes / PAGE / 4, 4UL * PAGE);
	if (pattern->run == chase)
		link_places(memory, bytes / LINE, LINE);
	for (size_t at = 0; pattern->run == window && at < bytes; at += WINDOW)
		link_places(memory + at, WINDOW / LINE, LINE);
	file = memfd_create("timed", 0);
	if (pattern->run == read_file && write(file, memory, bytes) != (ssize_t)bytes)
		err(1, "write");
}

int main(int argc, char **argv)
{
	const struct pattern *pattern = patterns;
	double began_ns, ns, steps = 0, lap_ns = 0, lap_steps = 0, fastest = 1e9, slowest = 0;

	while (argc == 4 && pattern->name && strcmp(pattern->name, argv[1]) != 0)
		pattern++;
	if (argc != 4 || !pattern->name)
		errx(2, "usage: timed PATTERN KIB SECONDS");
	bytes = strtoull(argv[2], NULL, 10) * 1024;
	prepare(pattern);

	puts("ready");
	fflush(stdout);
	getchar();
	for (began_ns = cpu_ns(); (ns = cpu_ns() - began_ns) < 1e9 * strtod(argv[3], NULL);) {
		if (ns - lap_ns >= LAP_NS) {
			double step_ns = (ns - lap_ns) / (steps - lap_steps);

			fastest = step_ns < fastest ? step_ns : fastest;
			slowest = step_ns > slowest ? step_ns : slowest;
			lap_ns = ns;
			lap_steps = steps;
		}
		steps += (double)pattern->run();
	}
	printf("{\"step_ns\": %g, \"fastest_ns\": %g, \"slowest_ns\": %g, \"bytes\": %g}\n",
	       ns / steps, fastest, slowest, steps * LINE);
	fflush(stdout);
	/* Unmapping is kernel time that is no part of the pattern. */
	getchar();
	return 0;
}
