// SPDX-License-Identifier: GPL-2.0
/*
 * registers RESOURCE OFFSET SECONDS: maps a PCI device, loads pointers to one of its registers, and
 * then reads that register in ways that tempt a profiler to read it too. Prints its own reads.
 *
 * The runs are long for the reason given in straight.c.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define RUN_LENGTH   1000
#define RUN(pattern) ".rept 1000\n" pattern ".endr\n"

/* The last load of each overwrites its own address, which then has to be inferred or reloaded. */
#ifdef __aarch64__
#define LOAD_POINTER  "eor %0, %1, %2, ror #1\n ldr %0, [%0]\n nop\n"
#define READ_REGISTER "ldr %0, [%1]\n ldr %w0, [%0]\n nop\n"
#else
#define LOAD_POINTER  "xchg %1, %0\n mov %0, %1\n bswap %0\n bswap %0\n mov (%0), %0\n"
#define READ_REGISTER "mov (%1), %0\n mov (%0), %k0\n nop\n"
#endif

static char *device_register;

__attribute__((noipa)) static void load_pointers(void)
{
	char **pointer = &device_register;
	long value = 0;

	for (int i = 0; i < 100; i++)
		asm volatile(RUN(LOAD_POINTER) : "+&r"(value), "+&r"(pointer) : "r"(0L) : "memory");
}

__attribute__((noipa)) static void read_register(void)
{
	long value;

	asm volatile(RUN(READ_REGISTER) : "=&r"(value) : "r"(&device_register) : "memory");
}

int main(int argc, char **argv)
{
	clock_t half;
	long reads = 0;
	char *page;

	if (argc != 4)
		errx(2, "usage: registers RESOURCE OFFSET SECONDS");
	page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, open(argv[1], O_RDONLY), 0);
	if (page == MAP_FAILED)
		err(1, "%s", argv[1]);
	device_register = page + strtol(argv[2], NULL, 0);
	half = atof(argv[3]) * CLOCKS_PER_SEC / 2;
	for (clock_t end = clock() + half; clock() < end;)
		load_pointers();
	for (clock_t end = clock() + half; clock() < end; reads += RUN_LENGTH)
		read_register();
	fprintf(stderr, "%ld reads\n", reads);
	return 0;
}
