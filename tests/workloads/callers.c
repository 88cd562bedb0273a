// SPDX-License-Identifier: GPL-2.0
/*
 * callers faults: one function takes 300 page faults for one caller, and 100 for another.
 * callers reads: the two callers read a large table, one three times as much as the other.
 * callers paths N: takes a page fault at the end of each of N different call paths.
 * It is built without optimisation, so that every function has a frame.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE	    65536L /* at least one page on every machine */
#define TABLE_BYTES (64L << 20)
#define PATH_DEPTH  40

static char *fresh(long bytes)
{
	char *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	return memory;
}

static void touch(char *memory, long pages)
{
	for (long i = 0; i < pages; i++)
		memory[i * PAGE] = 1;
}

static void scatter(const char *table, long reads)
{
	for (unsigned long at = 1; reads--;)
		at = at * 6364136223846793005UL + 1 + table[(at >> 32) % TABLE_BYTES];
}

static void heavy(char *table)
{
	table ? scatter(table, 1500000) : touch(fresh(300 * PAGE), 300);
}

static void light(char *table)
{
	table ? scatter(table, 500000) : touch(fresh(100 * PAGE), 100);
}

static void right(char *page, long path, int depth);

static void left(char *page, long path, int depth)
{
	depth ? (path & 1 ? right : left)(page, path / 2, depth - 1) : touch(page, 1);
}

static void right(char *page, long path, int depth)
{
	depth ? (path & 1 ? right : left)(page, path / 2, depth - 1) : touch(page, 1);
}

int main(int argc, char **argv)
{
	char *table = argc == 2 && !strcmp(argv[1], "reads") ? fresh(TABLE_BYTES) : NULL;

	if (argc == 3) {
		char *page = fresh(PAGE);

		for (long path = atol(argv[2]); path--; madvise(page, PAGE, MADV_DONTNEED))
			left(page, path, PATH_DEPTH);
		return 0;
	}
	if (table)
		memset(table, 2, TABLE_BYTES);
	heavy(table);
	light(table);
	return 0;
}
