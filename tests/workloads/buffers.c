// SPDX-License-Identifier: GPL-2.0
/*
 * buffers SECONDS: runs each function for that much CPU time, on memory that no other uses, and
 * prints its name and bounds. The tests build it with each compiler, at each level.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#define USER  __attribute__((noinline, used))
#define BYTES (4 << 20)
#define WORDS (BYTES / 8)
#define GUARD (16 << 20)

struct record {
	uint8_t tag;
	int16_t weight;
	uint32_t next;
	uint64_t total;
	struct record *link;
	char padding[40];
};

static __thread uint64_t per_thread[WORDS];
static uint64_t global[WORDS];
static volatile uint64_t sink;

USER static void sum(void *buffer)
{
	uint64_t total = 0;

	for (const uint32_t *at = buffer; at < (uint32_t *)buffer + BYTES / 4; at++)
		total += *at;
	sink = total;
}

USER static void shuffle(void *buffer)
{
	uint64_t *table = buffer, state = sink;

	for (int i = 0; i < WORDS / 4; i++) {
		state = state * 6364136223846793005ULL + 1;
		table[(state >> 33) % WORDS] += table[(state >> 13) % WORDS] + i;
	}
}

USER static void fields(void *buffer)
{
	struct record *records = buffer;
	const uint32_t count = BYTES / sizeof(*records);

	for (uint32_t i = 0, at = 0; i < count; i++) {
		struct record *record = &records[at];

		record->next = (at * 1664525 + 1013904223) % count;
		if (record->link && record->link->tag & 1)
			record->total += record->link->weight;
		record->link = &records[(at * 69069 + 1) % count];
		record->tag += at;
		at = record->next;
	}
}

USER static void search(void *buffer)
{
	const unsigned char *bytes = buffer;
	long at = 0;

	while (at < BYTES - 64 && bytes[at] != 7)
		at += 61;
	sink = at;
}

USER static void in_thread_storage(void *buffer)
{
	for (uint32_t i = 0; i < WORDS / 4; i++)
		per_thread[i * 2654435761U % WORDS] += i;
}

USER static void in_global(void *buffer)
{
	for (uint32_t i = 0; i < WORDS / 4; i++)
		global[i * 2654435761U % WORDS] ^= i;
}

USER static void atomics(void *buffer)
{
	for (uint32_t i = 0; i < WORDS / 4; i++)
		__atomic_fetch_add((uint64_t *)buffer + i * 2654435761U % WORDS, 1,
				   __ATOMIC_SEQ_CST);
}

#ifdef __x86_64__
USER __attribute__((target("avx"))) static void vectors(void *buffer)
{
	float *numbers = buffer;

	for (int i = 0; i < BYTES / 8; i += 8)
		_mm256_storeu_ps(numbers + i,
				 _mm256_add_ps(_mm256_loadu_ps(numbers + i),
					       _mm256_loadu_ps(numbers + BYTES / 8 + i)));
}

USER static void strings(void *buffer)
{
	char *to = buffer, *from = to + BYTES / 2;
	size_t count = BYTES / 2;

	asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
	to = buffer;
	count = WORDS;
	asm volatile("rep stosq" : "+D"(to), "+c"(count) : "a"(0) : "memory");
	to = buffer;
	count = BYTES / 32;
	asm volatile("repne scasb" : "+D"(to), "+c"(count) : "a"(1) : "memory", "cc");
	from = buffer;
	for (int i = 0; i < WORDS / 8; i++)
		asm volatile("lodsq" : "+S"(from) : : "rax", "memory");
}
#endif

static void run(const char *name, void (*user)(void *), void *buffer, double seconds)
{
	/* Far apart, so that a wrong address is outside. */
	if (!buffer)
		buffer = (char *)mmap(NULL, BYTES + 2 * GUARD, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
			 GUARD;
	printf("%s %p %p\n", name, buffer, (char *)buffer + BYTES);
	for (double end = (double)clock() + seconds * CLOCKS_PER_SEC; (double)clock() < end;)
		user(buffer);
}

#define RUN(user, buffer) run(#user, user, buffer, strtod(argv[1], NULL))

int main(int argc, char **argv)
{
	char *frame = __builtin_frame_address(0);

	if (argc != 2)
		return 2;
	/* Without optimisation, variables live on the stack. */
	printf("stack %p %p\n", frame - 2048, frame);
	RUN(sum, NULL);
	RUN(shuffle, NULL);
	RUN(fields, NULL);
	RUN(search, NULL);
	RUN(in_thread_storage, per_thread);
	RUN(in_global, global);
	RUN(atomics, NULL);
#ifdef __x86_64__
	RUN(vectors, NULL);
	RUN(strings, NULL);
#endif
	return 0;
}
