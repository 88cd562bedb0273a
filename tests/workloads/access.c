// SPDX-License-Identifier: GPL-2.0
/*
 * access PATTERN KIB SECONDS: prepares that much memory, prints "ready", waits for a line or for
 * the end of its input, and runs the function of that name for SECONDS of its own CPU time.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define PATTERN	    __attribute__((noinline)) static void
#define KEEP(value) asm volatile("" : "+r"(value) : : "memory")
#define STEPS	    50000
#define LINE_WORDS  8
#define SMALL_WORDS 2048

static uint64_t *memory, small[SMALL_WORDS];
static size_t words; /* a power of two */
static uint64_t state = 1;

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static inline uint64_t scramble(uint64_t value)
{
	return value * 6364136223846793005ULL + 1442695040888963407ULL;
}

/* Makes one cycle of all the lines, in an order that no prefetcher follows. */
static void link_lines(uint64_t *table, size_t count, uint64_t base, uint64_t scale)
{
	size_t lines = count / LINE_WORDS;

	for (size_t line = 0; line < lines; line++)
		table[line * LINE_WORDS] =
			base + (scramble(line) & (lines - 1)) * LINE_WORDS * scale;
}

/* Each read decides the next. */
__attribute__((noinline, used)) static uint64_t read_randomly(const uint64_t *table, uint64_t at,
							      int steps)
{
	while (steps--)
		at = table[at];
	return at;
}

PATTERN reads(void)
{
	static uint64_t at;

	at = read_randomly(memory, at, STEPS);
}

PATTERN list(void)
{
	static void **rest;
	void **node = rest ?: (void **)memory;

	for (int i = 0; i < STEPS; i++)
		node = *node;
	rest = node;
}

PATTERN arithmetic(void)
{
	uint64_t value = state;

	for (int i = 0; i < 20 * STEPS; i++)
		value = scramble(value) ^ value >> 7;
	state = value;
}

/* Half of the time on each table, through one and the same instruction. */
PATTERN split(void)
{
	static uint64_t at;
	double began = cpu_seconds(), until;

	reads();
	for (until = 2 * cpu_seconds() - began; cpu_seconds() < until;)
		at = read_randomly(small, at, 2 * STEPS);
}

/* Nine in ten accesses are to the small table. */
PATTERN skewed(void)
{
	static uint64_t at;

	reads();
	at = read_randomly(small, at, 9 * STEPS);
}

PATTERN scan(void)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < words; i += LINE_WORDS)
		sum += memory[i];
	KEEP(sum);
}

/* It makes no access but these, which soon wait for each other. */
PATTERN prefetch(void)
{
	uint64_t value = state, *table = memory, mask = words - 1;

	for (int i = 0; i < STEPS; i++) {
		value = scramble(value);
		__builtin_prefetch(&table[value >> 20 & mask]);
	}
	state = value;
}

/* There and back, because a memcpy by one string instruction shows only its destination. */
PATTERN copy(void)
{
	memcpy(memory, memory + words / 2, words / 2 * sizeof(*memory));
	memcpy(memory + words / 2, memory, words / 2 * sizeof(*memory));
}

PATTERN scatter(void)
{
	uint64_t value = state;

	for (int i = 0; i < 32; i++) {
		value = scramble(value);
		memory[value >> 20 & (words - 1)] = value;
	}
	state = value;
}

PATTERN innocent(void)
{
	for (int i = 0; i < 128; i++)
		((volatile uint64_t *)small)[i] = i;
}

/* The stores that miss are done only when those of the next function wait behind them. */
PATTERN stores(void)
{
	for (int i = 0; i < 2000; i++) {
		scatter();
		innocent();
	}
}

#ifdef __x86_64__
PATTERN move_string(void)
{
	void *to = memory, *from = memory + words / 2;
	size_t count = words / 2 * sizeof(*memory);

	asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

PATTERN divide(void)
{
	for (int i = 0; i < 4 * STEPS; i++) {
		uint64_t low = ~0ULL, high = 0;

		asm volatile("divq %2" : "+a"(low), "+d"(high) : "m"(memory[i % 1024 | 1]));
	}
}

/* Two loops that take turns at one address, with their instructions at the same offsets. */
PATTERN rewrite(void)
{
	static const unsigned char loops[2][10] = {
		/* mov rdi, [rdi]; dec esi; jnz to the start; ret */
		{ 0x48, 0x8b, 0x3f, 0xff, 0xce, 0x75, 0xf9, 0xc3 },
		/* imul edx, edx in place of the load */
		{ 0x0f, 0xaf, 0xd2, 0xff, 0xce, 0x75, 0xf9, 0xc3 },
	};
	static unsigned char *code;

	code = code  ?:
		       mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int which = 0; which < 2; which++) {
		double until = cpu_seconds() + 0.1;

		memcpy(code, loops[which], sizeof(loops[which]));
		while (cpu_seconds() < until)
			((void (*)(void *, int))code)(memory, 10 * STEPS);
	}
}
#endif

static const struct pattern {
	const char *name;
	void (*run)(void);
	int has_pointers;
} patterns[] = {
	{ "reads", reads },
	{ "list", list, 1 },
	{ "arithmetic", arithmetic },
	{ "split", split },
	{ "skewed", skewed },
	{ "scan", scan },
	{ "prefetch", prefetch },
	{ "copy", copy },
	{ "stores", stores },
#ifdef __x86_64__
	{ "move_string", move_string },
	{ "divide", divide },
	{ "rewrite", rewrite, 1 },
#endif
	{},
};

int main(int argc, char **argv)
{
	const struct pattern *pattern = patterns;

	while (argc == 4 && pattern->name && strcmp(pattern->name, argv[1]) != 0)
		pattern++;
	if (argc != 4 || !pattern->name)
		return 2;
	words = strtoull(argv[2], NULL, 10) * 1024 / sizeof(*memory);
	memory = malloc(words * sizeof(*memory) + 64);
	memory += -(uintptr_t)memory % 64 / sizeof(*memory);
	memset(memory, 1, words * sizeof(*memory));
	link_lines(small, SMALL_WORDS, 0, 1);
	link_lines(memory, words, pattern->has_pointers ? (uintptr_t)memory : 0,
		   pattern->has_pointers ? sizeof(*memory) : 1);

	puts("ready");
	fflush(stdout);
	getchar();
	for (double end = cpu_seconds() + strtod(argv[3], NULL); cpu_seconds() < end;)
		pattern->run();
	/* Unmapping is kernel time that is no part of the pattern. */
	puts("done");
	fflush(stdout);
	getchar();
	return 0;
}
