// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include "base/util.h"
#include "capture/calibration.h"
#include "sample.h"

#define STREAM_BYTES (512UL << 10)
#define STREAM_RUNS  3
#define READS	     127
#define PAGE_BYTES   4096UL
#define HUGE_BYTES   (2UL << 20)
#define CHASE_NS     (4 * MT_NS_PER_MS)
#define CHASE_RUNS   9
#define CHASE_STEPS  2000
/* No DRAM is as quick as this, so flushing did nothing, as in an emulator. */
#define LEAST_DRAM_NS 35

/* Returns false where a program cannot take a line out of the caches. */
static bool flush(const volatile char *line)
{
#if defined(__x86_64__)
	__builtin_ia32_clflush((const void *)line);
#elif defined(__aarch64__)
	asm volatile("dc civac, %0" : : "r"(line) : "memory");
#else
	return false;
#endif
	return true;
}

static void finish_accesses(void)
{
#if defined(__x86_64__)
	asm volatile("mfence; lfence" : : : "memory");
#elif defined(__aarch64__)
	asm volatile("dsb sy; isb" : : : "memory");
#endif
}

static double time_read(const volatile char *line)
{
	__u64 began_ns = mt_now_ns();

	(void)*line;
	finish_accesses();
	return (double)(mt_now_ns() - began_ns);
}

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double quantile(double *values, size_t count, double q)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[(size_t)(q * (double)(count - 1))];
}

/* The least step that the clock takes. Reads in a row can differ by more, but never by less. */
static double clock_grain_ns(void)
{
	struct timespec resolution = {};

	clock_getres(CLOCK_MONOTONIC, &resolution);
#ifdef __aarch64__
	__u64 hz;

	asm("mrs %0, cntfrq_el0" : "=r"(hz));
	return fmax(1e9 / (double)hz, (double)resolution.tv_nsec);
#else
	return (double)resolution.tv_nsec;
#endif
}

static void time_reads(const char *buffer, struct mt_calibration *calibration)
{
	double misses[READS], hits[READS];

	for (size_t i = 0; i < READS; i++) {
		const char *page = buffer + i * 37 % (STREAM_BYTES / PAGE_BYTES) * PAGE_BYTES;
		const char *line = page + MT_PROBE_LINE * (size_t)g_random_int_range(8, 64);
		double first_ns, second_ns;

		/* Cached first, so that only the flush can make it slow. */
		time_read(line);
		time_read(page);
		flush(line);
		finish_accesses();
		first_ns = time_read(line);
		second_ns = time_read(line);
		misses[i] = first_ns - second_ns;
		hits[i] = fabs(time_read(line) - second_ns);
	}
	calibration->dram_ns = quantile(misses, READS, 0.5);
	calibration->clock_error_ns = fmax(quantile(hits, READS, 0.75), clock_grain_ns());
}

static double time_stream(const volatile char *buffer)
{
	__u64 began_ns;

	for (size_t at = 0; at < STREAM_BYTES; at += MT_PROBE_LINE)
		flush(buffer + at);
	finish_accesses();
	began_ns = mt_now_ns();
	for (size_t at = 0; at < STREAM_BYTES; at += MT_PROBE_LINE)
		(void)buffer[at];
	finish_accesses();
	return (double)(mt_now_ns() - began_ns);
}

static char *map_memory(size_t bytes, int flags)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

struct mt_calibration mt_calibration__measure(void)
{
	struct mt_calibration calibration = { NAN, NAN, NAN };
	char *buffer = map_memory(STREAM_BYTES, MAP_POPULATE);
	double stream_ns = INFINITY;

	if (buffer && flush(buffer)) {
		/* A host may back pages that were never written with one and the same. */
		memset(buffer, 1, STREAM_BYTES);
		for (int run = 0; run < STREAM_RUNS; run++)
			stream_ns = fmin(stream_ns, time_stream(buffer));
		calibration.bytes_per_ns = STREAM_BYTES / stream_ns;
		time_reads(buffer, &calibration);
	}
	if (buffer)
		munmap(buffer, STREAM_BYTES);
	return calibration;
}

double mt_calibration__threshold_ns(const struct mt_calibration *calibration)
{
	return 0.55 * calibration->dram_ns;
}

const char *mt_calibration__obstacle(const struct mt_calibration *calibration)
{
	if (isnan(calibration->dram_ns))
		return "there are no probes for this architecture";
	if (calibration->dram_ns < LEAST_DRAM_NS)
		return "the clock shows no difference between a cache and memory";
	if (calibration->clock_error_ns > calibration->dram_ns / 2)
		return "the clock is too coarse to tell a cache from memory";
	return NULL;
}

/* Sattolo's shuffle gives one cycle through all the lines. */
static void link_lines(char *memory, size_t lines)
{
	for (size_t i = 0; i < lines; i++)
		*(char **)(memory + i * MT_PROBE_LINE) = memory + i * MT_PROBE_LINE;
	for (size_t i = lines - 1; i; i--) {
		char **one = (char **)(memory + i * MT_PROBE_LINE), *next = *one;
		char **other = (char **)(memory + (size_t)random() % i * MT_PROBE_LINE);

		*one = *other;
		*other = next;
	}
}

/* By our own CPU time, which leaves out the turns of other programs. */
static double chase(char **at)
{
	__u64 began_ns = mt_cpu_time_ns(), steps = 0, until_ns = mt_now_ns() + CHASE_NS;
	char *line = *at;

	for (; mt_now_ns() < until_ns || !steps; steps += CHASE_STEPS)
		for (int i = 0; i < CHASE_STEPS; i++)
			line = *(char *volatile *)line;
	*at = line;
	return (double)(mt_cpu_time_ns() - began_ns) / (double)steps;
}

double mt_calibration__chase_ns(size_t bytes)
{
	char *mapped = map_memory(bytes + HUGE_BYTES, 0), *at;
	double runs[CHASE_RUNS];

	if (!mapped)
		return NAN;
	at = mapped + -(size_t)mapped % HUGE_BYTES;
	madvise(mapped, bytes + HUGE_BYTES, MADV_HUGEPAGE);
	link_lines(at, bytes / MT_PROBE_LINE);
	for (int run = 0; run < CHASE_RUNS; run++)
		runs[run] = chase(&at);
	munmap(mapped, bytes + HUGE_BYTES);
	return quantile(runs, CHASE_RUNS, 0.5);
}
