// SPDX-License-Identifier: GPL-2.0
/*
 * pointers SECONDS: loads pointers into a buffer, and never follows them. Prints how many KiB of
 * the buffer were resident and how many referenced at the end. Half of it was never touched.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define BYTES	 (64UL << 20)
#define POINTERS (1UL << 20)

/* The load overwrites its own address, so the loaded pointer is all that a sample has. */
__attribute__((noipa)) static void load(char **pointers)
{
	for (size_t i = 0; i < POINTERS; i++) {
		size_t slot = (size_t)&pointers[i * 4099 % POINTERS];

#ifdef __aarch64__
		asm volatile("rev %0, %0\n rev %0, %0\n ldr %0, [%0]" : "+r"(slot));
#else
		asm volatile("bswap %0\n bswap %0\n mov (%0), %0" : "+r"(slot));
#endif
	}
}

static void clear_references(void)
{
	FILE *file = fopen("/proc/self/clear_refs", "w");

	if (!file || fputs("1", file) < 0 || fclose(file))
		err(1, "clear_refs");
}

static void print_usage_of(const char *buffer)
{
	FILE *smaps = fopen("/proc/self/smaps", "r");
	char line[512], *end;
	int inside = 0;

	while (smaps && fgets(line, sizeof(line), smaps)) {
		unsigned long start = strtoul(line, &end, 16);

		if (*end == '-')
			inside = start == (unsigned long)buffer;
		else if (inside && (strstr(line, "Rss:") || strstr(line, "Referenced:")))
			fputs(line, stderr);
	}
	if (!smaps || fclose(smaps))
		err(1, "smaps");
}

int main(int argc, char **argv)
{
	char *buffer =
		mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	static char *pointers[POINTERS];
	clock_t end;

	if (argc != 2 || buffer == MAP_FAILED)
		errx(2, "usage: pointers SECONDS");
	madvise(buffer, BYTES, MADV_NOHUGEPAGE);
	memset(buffer, 1, BYTES / 2);
	for (size_t i = 0; i < POINTERS; i++)
		pointers[i] = buffer + random() % BYTES;
	clear_references();
	/* That leaves the TLB as it was, and a translation from there sets no accessed bit. */
	mprotect(buffer, BYTES, PROT_READ);
	for (end = clock() + atof(argv[1]) * CLOCKS_PER_SEC; clock() < end;)
		load(pointers);
	print_usage_of(buffer);
	return 0;
}
