// SPDX-License-Identifier: GPL-2.0
/*
 * causes CASE bad|fixed SECONDS: a fault of a kind that people report, or its fix. It prints the
 * operations a second. tests/causes.py says what a report on each must name.
 */
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define HOT   __attribute__((noinline, noclone, used)) static /* NOLINT */
#define MIB   (1UL << 20)
#define BATCH 50000

static int fixed;
static double seconds;
static __thread volatile uint64_t sink;
static __thread uint64_t seed = 88172645463325252;
static void *memory, *more_memory;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static inline uint64_t next_random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	return *state ^= *state << 17;
}

static void *map(size_t bytes)
{
	return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *filled(size_t bytes, int advice, int value)
{
	char *start = map(bytes + 2 * MIB);

	start += -(uintptr_t)start % (2 * MIB);
	madvise(start, bytes, advice);
	return memset(start, value, bytes);
}

/* Sharing. Each batch function runs on two threads. */

static _Alignas(64) atomic_long counters[16];

HOT void count_event(atomic_long *counter)
{
	atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

static long atomic_neighbours(int id)
{
	for (int i = 0; i < BATCH; i++)
		count_event(&counters[fixed ? 8 * id : id]);
	return BATCH;
}

static _Alignas(64) struct tally {
	uint64_t bin[4];
} tallies[2];

HOT void tally_samples(struct tally *tally, const uint8_t *samples)
{
	for (int i = 0; i < 8192; i++)
		tally->bin[samples[i] & 3] += samples[i];
}

static long plain_store_neighbours(int id)
{
	struct tally own = tallies[id];
	uint8_t samples[8192];

	for (size_t i = 0; i < sizeof(samples); i++)
		samples[i] = next_random(&seed) >> 20;
	for (int i = 0; i < 64; i++)
		tally_samples(fixed ? &own : &tallies[id], samples);
	return 64 * sizeof(samples);
}

static _Alignas(128) struct {
	long limit;
	atomic_long issued;
	_Alignas(128) atomic_long issued_apart;
} quota = { .limit = 1000 };

HOT int within_limit(const volatile long *limit, long size)
{
	return size < *limit;
}

static long readmostly_beside_counter(int id)
{
	long passed = 0;

	for (int i = 0; i < BATCH; i++)
		if (id)
			count_event(fixed ? &quota.issued_apart : &quota.issued);
		else
			passed += within_limit(&quota.limit, i & 511);
	return passed;
}

static _Alignas(128) struct {
	atomic_int lock;
	long accounts[4];
	_Alignas(128) long accounts_apart[4];
} ledger;

HOT void spin_lock(atomic_int *lock)
{
	while (atomic_exchange_explicit(lock, 1, memory_order_acquire))
		;
}

HOT void update_ledger(long *accounts, uint64_t state)
{
	for (int i = 0; i < 400; i++)
		accounts[next_random(&state) & 3] += i;
}

static long spinlock_beside_data(int id)
{
	for (int i = 0; i < 200; i++) {
		spin_lock(&ledger.lock);
		update_ledger(fixed ? ledger.accounts_apart : ledger.accounts, next_random(&seed));
		atomic_store_explicit(&ledger.lock, 0, memory_order_release);
	}
	return 200;
}

static _Alignas(128) struct {
	atomic_long reads, writes, hits, misses;
} statistics[4];

HOT void count_requests(atomic_long *one, atomic_long *other)
{
	for (int i = 0; i < BATCH; i++) {
		++*one;
		++*other;
	}
}

static long four_counters(int id)
{
	typeof(*statistics) *own = &statistics[fixed ? 2 * id : 0];

	count_requests(id ? &own->writes : &own->reads, id ? &own->misses : &own->hits);
	return BATCH;
}

static struct {
	_Alignas(64) atomic_long refs;
	_Alignas(64) int values[256];
} dictionary;

HOT void add_reference(atomic_long *refs, int change)
{
	*refs += change;
}

static long shared_refcount(int id)
{
	for (int i = 0; i < BATCH; i++) {
		if (!fixed || !i)
			add_reference(&dictionary.refs, 1);
		sink += dictionary.values[i & 255];
		if (!fixed || i == BATCH - 1)
			add_reference(&dictionary.refs, -1);
	}
	return BATCH;
}

/* Layout and order. */

/* One hot line in each page, spread over the cache's sets. Each probe needs the one before. */
HOT uint64_t probe_table(const uint64_t (*lines)[8], uint64_t state)
{
	uint64_t displacement = 0;

	for (int i = 0; i < BATCH; i++) {
		uint64_t page = next_random(&state) % (128 * MIB / 4096);

		displacement = lines[page * 64 + ((page ^ page >> 6) & 63) + displacement][0];
	}
	return displacement;
}

static long small_pages(int id)
{
	memory = memory ?: filled(128 * MIB, fixed ? MADV_HUGEPAGE : MADV_NOHUGEPAGE, 0);
	sink = probe_table(memory, next_random(&seed) * 3);
	return BATCH;
}

static _Alignas(4096) uint32_t columns[24 * (4096 + 16)];

HOT void append_rows(uint32_t *table, size_t pitch, uint32_t stamp)
{
	for (size_t row = 0; row < 4096; row++)
		for (size_t field = 0; field < 24; field++)
			table[field * pitch + row] = stamp + field;
}

static long power_of_two_stride(int id)
{
	append_rows(columns, fixed ? 4096 + 16 : 4096, sink++);
	return 4096;
}

struct buffer {
	struct buffer *next;
};

HOT struct buffer *walk_headers(struct buffer *buffer)
{
	for (int i = 0; i < BATCH; i++)
		buffer = buffer->next;
	return buffer;
}

/* The headers of 256 buffers would fit L1, if the buffers were not all aligned alike. */
static long aligned_headers(int id)
{
	size_t size = (64 << 10) + (fixed ? 64 : 0);

	if (!memory) {
		memory = filled(18 * MIB, MADV_HUGEPAGE, 0);
		for (size_t i = 0; i < 256; i++)
			((struct buffer *)(memory + i * size))->next =
				memory + (i * 5 + 1) % 256 * size;
	}
	memory = walk_headers(memory);
	return BATCH;
}

typedef uint64_t loose_u64 __attribute__((aligned(1)));

static _Alignas(4096) struct __attribute__((packed)) {
	char header[4092];
	loose_u64 sent;
	char padding[4];
	loose_u64 sent_aligned;
} connection;

HOT void note_sent(loose_u64 *sent, uint64_t bytes)
{
	*sent += bytes;
}

/* No lock prefix: a locked access across two lines stalls the whole machine. */
static long straddling_field(int id)
{
	for (int i = 0; i < BATCH; i++)
		note_sent(fixed ? &connection.sent_aligned : &connection.sent, i);
	return BATCH;
}

#define SIDE 5005
static double matrix[SIDE][SIDE];

HOT double largest_by_columns(void)
{
	double best = 0;

	for (int column = 0; column < SIDE; column++)
		for (int row = 0; row < SIDE; row++)
			best = matrix[row][column] > best ? matrix[row][column] : best;
	return best;
}

HOT double largest_by_rows(void)
{
	double best = 0;

	for (int row = 0; row < SIDE; row++)
		for (int column = 0; column < SIDE; column++)
			best = matrix[row][column] > best ? matrix[row][column] : best;
	return best;
}

static long column_walk(int id)
{
	memory = memory ?: memset(matrix, 1, sizeof(matrix));
	sink = fixed ? largest_by_rows() : largest_by_columns();
	return SIDE * SIDE;
}

#define ENTITIES 1000000

struct entity {
	char name[72];
	uint32_t due, kind;
	double state[14];
};

HOT long count_due_records(const struct entity *entities, uint32_t tick)
{
	long due = 0;

	for (int i = 0; i < ENTITIES; i++)
		due += entities[i].due <= tick;
	return due;
}

HOT long count_due_dense(const uint32_t *due_at, uint32_t tick)
{
	long due = 0;

	for (int i = 0; i < ENTITIES; i++)
		due += due_at[i] <= tick;
	return due;
}

static long fat_struct_scan(int id)
{
	memory = memory ?: filled(ENTITIES * sizeof(struct entity), MADV_NORMAL, 1);
	sink = fixed ? count_due_dense(memory, sink) : count_due_records(memory, sink);
	return ENTITIES;
}

#define ITEMS (2 * MIB)

struct item {
	struct item *next;
	long weight;
	char label[48];
};

HOT struct item *sum_list(struct item *item)
{
	long sum = 0;

	for (int i = 0; i < BATCH; i++, item = item->next)
		sum += item->weight;
	sink = sum;
	return item;
}

HOT void sum_array(const struct item *items)
{
	long sum = 0;

	for (size_t i = 0; i < ITEMS; i++)
		sum += items[i].weight;
	sink = sum;
}

static long list_chase(int id)
{
	if (!memory) {
		struct item *items = memory = filled(ITEMS * sizeof(*items), MADV_NORMAL, 1);

		for (size_t i = 0; i < ITEMS; i++)
			items[i].next = &items[(i * 6364136223846793005ULL + 1) % ITEMS];
	}
	if (fixed)
		sum_array(memory);
	else
		memory = sum_list(memory);
	return fixed ? ITEMS : BATCH;
}

HOT uint64_t look_up_keys(const uint64_t *slots, uint64_t mask, uint64_t state)
{
	uint64_t sum = 0;

	for (int i = 0; i < BATCH; i++)
		sum += slots[next_random(&state) & mask];
	return sum;
}

static long hash_lookups(int id)
{
	size_t bytes = fixed ? 16 << 10 : 512 * MIB;

	memory = memory ?: filled(bytes, MADV_HUGEPAGE, 1);
	sink = look_up_keys(memory, bytes / 8 - 1, next_random(&seed) * 3);
	return BATCH;
}

HOT const uint64_t *stage_frame(uint64_t *staging, const uint64_t *frame)
{
	memcpy(staging, frame, 128 * MIB);
	sink = staging[0];
	return staging;
}

HOT uint64_t checksum_frame(const uint64_t *frame)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < 128 * MIB / 8; i++)
		sum += frame[i];
	return sum;
}

static long needless_copy(int id)
{
	memory = memory ?: filled(128 * MIB, MADV_NORMAL, 1);
	more_memory = more_memory ?: filled(128 * MIB, MADV_NORMAL, 2);
	sink = checksum_frame(fixed ? memory : stage_frame(more_memory, memory));
	return 128;
}

/* Page faults. */

HOT void fill_message(uint64_t *message, size_t bytes)
{
	for (size_t i = 0; i < bytes / 8; i++)
		message[i] = i;
}

static long malloc_trim_storm(int id)
{
	uint64_t *messages[32];

	if (fixed)
		mallopt(M_TRIM_THRESHOLD, 16 * MIB);
	for (int i = 0; i < 32; i++)
		fill_message(messages[i] = malloc(48 << 10), 48 << 10);
	for (int i = 0; i < 32; i++) {
		sink = messages[i][7];
		free(messages[i]);
	}
	return 32;
}

static long mmap_per_request(int id)
{
	memory = fixed && memory ? memory : map(256 << 10);
	fill_message(memory, 256 << 10);
	if (!fixed)
		munmap(memory, 256 << 10);
	return 1;
}

static long purged_arena(int id)
{
	memory = memory ?: filled(8 * MIB, MADV_NOHUGEPAGE, 0);
	fill_message(memory, 8 * MIB);
	if (!fixed)
		madvise(memory, 8 * MIB, MADV_DONTNEED);
	return 1;
}

/* Programs with nothing to fix. */

HOT uint64_t mix_rounds(const uint64_t *keys, uint64_t hash)
{
	for (int i = 0; i < BATCH; i++) {
		hash = (hash ^ keys[hash & 255]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
		hash *= 0xd6e8feb86659fd93;
		hash ^= hash >> 32;
	}
	return hash;
}

static long healthy_compute(int id)
{
	memory = memory ?: filled(2048, MADV_NORMAL, 7);
	sink = mix_rounds(memory, next_random(&seed));
	return BATCH;
}

HOT uint64_t search_window(const uint8_t *window, uint64_t hash)
{
	for (int i = 0; i < 32768; i++)
		hash = hash * 33 + window[(hash + i) % (16 << 10)];
	return hash;
}

static long healthy_moving_window(int id)
{
	static size_t at;

	memory = memory ?: filled(256 * MIB, MADV_NOHUGEPAGE, 7);
	at = (at + (16 << 10)) % (256 * MIB);
	sink = search_window(memory + at, sink);
	return 32768;
}

/* One load in nine lies across two lines, and none needs to be aligned. */
HOT uint64_t hash_substrings(const char *text)
{
	uint64_t sum = 0;

	for (int i = 0; i < 16000; i++)
		sum ^= *(const loose_u64 *)(text + i) + i;
	return sum;
}

static long healthy_unaligned(int id)
{
	memory = memory ?: filled(16 << 10, MADV_NORMAL, 7);
	sink = hash_substrings(memory);
	return 16000;
}

/* Four rows of a power of two are fewer than a cache has ways. */
HOT uint32_t sum_few_rows(const volatile uint32_t *table, size_t rows)
{
	uint32_t sum = 0;

	for (size_t column = 0; column < 1024; column++)
		for (size_t row = 0; row < rows; row++)
			sum += table[row * 1024 + column];
	return sum;
}

static long healthy_few_rows(int id)
{
	sink = sum_few_rows(columns, 4 + fixed);
	return 1024;
}

/* Its time goes to page faults too, but each page is faulted in once, and given back once. */
static long healthy_growth(int id)
{
	static size_t used;
	double until = now() + seconds / 1500;

	memory = memory ?: map(1024 * MIB);
	if (used < 1024 * MIB)
		fill_message(memory + used, MIB);
	else if (used == 1024 * MIB)
		munmap(memory, used);
	used += MIB;
	while (now() < until)
		sink = next_random(&seed);
	return 1;
}

#define CASE(name, threads)          \
	{                            \
#name, name, threads \
	}

static const struct one_case {
	const char *name;
	long (*batch)(int id);
	int threads;
} cases[] = {
	CASE(atomic_neighbours, 2), CASE(plain_store_neighbours, 2), CASE(readmostly_beside_counter, 2),
	CASE(spinlock_beside_data, 2), CASE(four_counters, 2), CASE(shared_refcount, 2), CASE(small_pages, 1),
	CASE(power_of_two_stride, 1), CASE(aligned_headers, 1), CASE(straddling_field, 1), CASE(column_walk, 1),
	CASE(fat_struct_scan, 1), CASE(list_chase, 1), CASE(hash_lookups, 1), CASE(needless_copy, 1),
	CASE(malloc_trim_storm, 1), CASE(mmap_per_request, 1), CASE(purged_arena, 1), CASE(healthy_compute, 1),
	CASE(healthy_moving_window, 1), CASE(healthy_unaligned, 1), CASE(healthy_few_rows, 1), CASE(healthy_growth, 1),
	{},
}, *chosen = cases;

static void pin(int nth)
{
	cpu_set_t allowed, one = {};

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && !nth--)
			CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static double rates[2];

static void *work(void *rate)
{
	int id = (double *)rate - rates;
	double ops = 0, began;

	if (chosen->threads > 1)
		pin(id);
	chosen->batch(id);
	for (began = now(); now() - began < seconds;)
		ops += chosen->batch(id);
	rates[id] = ops / (now() - began);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t other = 0;

	while (argc == 4 && chosen->name && strcmp(chosen->name, argv[1]) != 0)
		chosen++;
	if (argc != 4 || !chosen->name)
		return 2;
	fixed = !strcmp(argv[2], "fixed");
	seconds = strtod(argv[3], NULL);
	if (chosen->threads > 1 && pthread_create(&other, NULL, work, &rates[1]))
		return 1;
	work(&rates[0]);
	if (other)
		pthread_join(other, NULL);
	fprintf(stderr, "%.0f operations a second\n", rates[0] + rates[1]);
	return 0;
}
