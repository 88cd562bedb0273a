// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "base/cursor.h"
#include "names/elf/symbol_index.h"

#define BLOCK_SYMBOLS	 2048
#define USUAL_NAME_BYTES 256
#define MAX_NAME_BYTES	 (64 << 10) /* as mangled */
#define SIZE_BITS	 6
#define DIGITS		 256
#define FEW_KEYS	 48

/*
 * A symbol takes one word, its key. From the top: its distance from the base, the bits in its size,
 * and its number in the table.
 */
struct mt_symbol_index {
	Elf *elf;
	int fd;
	bool is_wide, big_endian;
	GElf_Shdr table, names;
	unsigned int number_bits;
	__u64 base, largest;
	__u64 *keys; /* sorted */
	size_t count;
};

static size_t read_part(const struct mt_symbol_index *index, const GElf_Shdr *section, __u64 at,
			void *bytes, size_t size)
{
	size_t total;
	const char *image;

	size = MIN(size, section->sh_size - MIN(at, section->sh_size));
	at += section->sh_offset;
	if (index->fd >= 0) {
		ssize_t got = pread(index->fd, bytes, size, at);

		return MAX(got, 0);
	}
	image = elf_rawfile(index->elf, &total);
	if (!image || at >= total)
		return 0;
	memcpy(bytes, image + at, MIN(size, total - at));
	return MIN(size, total - at);
}

static size_t symbol_size(const struct mt_symbol_index *index)
{
	return index->is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

#define FIELD(type, name) \
	.name = mt_load(bytes + offsetof(type, name), sizeof(((type *)0)->name), index->big_endian)
#define SYMBOL(type)                                                                    \
	((GElf_Sym){ FIELD(type, st_name), FIELD(type, st_info), FIELD(type, st_shndx), \
		     FIELD(type, st_value), FIELD(type, st_size) })

static inline GElf_Sym decode(const struct mt_symbol_index *index, const __u8 *bytes)
{
	return index->is_wide ? SYMBOL(Elf64_Sym) : SYMBOL(Elf32_Sym);
}

static bool is_wanted(const GElf_Sym *symbol, bool of_variables)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (!symbol->st_name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return false;
	if (of_variables)
		return type == STT_OBJECT && symbol->st_size;
	return type == STT_FUNC || (type == STT_GNU_IFUNC && symbol->st_size);
}

static void add_block(struct mt_symbol_index *index, const __u8 *bytes, size_t count, __u64 first,
		      bool of_variables)
{
	unsigned int shift = index->number_bits + SIZE_BITS;

	index->keys = g_renew(__u64, index->keys, index->count + count);
	for (size_t i = 0; i < count; i++) {
		GElf_Sym symbol = decode(index, bytes + i * symbol_size(index));
		__u64 distance = symbol.st_value - index->base;
		__u64 size_bits = symbol.st_size ? 64 - __builtin_clzll(symbol.st_size) : 0;

		if (!is_wanted(&symbol, of_variables) ||
		    (distance | symbol.st_size) >> (64 - shift))
			continue;
		index->largest = MAX(index->largest, symbol.st_size);
		index->keys[index->count++] =
			distance << shift | size_bits << index->number_bits | (first + i);
	}
}

static void sort_few(__u64 *keys, size_t count)
{
	for (size_t i = 1, to; i < count; i++) {
		__u64 key = keys[i];

		for (to = i; to && keys[to - 1] > key; to--)
			keys[to] = keys[to - 1];
		keys[to] = key;
	}
}

/* A radix sort in place: qsort() takes ten times as long, and as much memory again. */
static void sort_keys(__u64 *keys, size_t count)
{
	__u32 next[DIGITS] = {}, ends[DIGITS];
	__u64 least = G_MAXUINT64, most = 0;
	unsigned int shift = 0;

	if (count <= FEW_KEYS)
		return sort_few(keys, count);
	for (size_t i = 0; i < count; i++) {
		least = MIN(least, keys[i]);
		most = MAX(most, keys[i]);
	}
	while ((most - least) >> shift >= MIN(DIGITS, count / 4))
		shift++;
	for (size_t i = 0; i < count; i++)
		next[(keys[i] - least) >> shift]++;
	for (__u32 digit = 0, sum = 0; digit < DIGITS; digit++) {
		ends[digit] = sum + next[digit];
		next[digit] = sum;
		sum = ends[digit];
	}
	for (__u32 digit = 0, start = 0; start < count; start = ends[digit++]) {
		/* Each swap puts one key in its place, and does not wait for the swap before. */
		while (next[digit] < ends[digit])
			for (__u32 i = next[digit]; i < ends[digit]; i++) {
				__u64 key = keys[i], *place = &keys[next[(key - least) >> shift]++];

				keys[i] = *place;
				*place = key;
			}
		sort_keys(keys + start, ends[digit] - start);
	}
}

struct mt_symbol_index *mt_symbol_index__new(Elf *elf, int fd, unsigned int type, __u64 base,
					     bool of_variables)
{
	struct mt_symbol_index index = { elf, fd, .base = base };
	__u8 block[BLOCK_SYMBOLS * sizeof(Elf64_Sym)];
	Elf_Scn *section = NULL;
	size_t size, got;

	while ((section = elf_nextscn(elf, section)) &&
	       (!gelf_getshdr(section, &index.table) || index.table.sh_type != type))
		;
	if (!section || !gelf_getshdr(elf_getscn(elf, index.table.sh_link), &index.names) ||
	    index.names.sh_type != SHT_STRTAB || index.table.sh_size > G_MAXUINT32)
		return NULL;
	index.is_wide = gelf_getclass(elf) == ELFCLASS64;
	index.big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
	size = symbol_size(&index);
	index.number_bits = g_bit_storage(index.table.sh_size / size);
	for (__u64 first = 0;
	     (got = read_part(&index, &index.table, first * size, block, BLOCK_SYMBOLS * size) /
		    size);
	     first += got)
		add_block(&index, block, got, first, of_variables);
	index.keys = g_renew(__u64, index.keys, index.count);
	sort_keys(index.keys, index.count);
	return g_memdup2(&index, sizeof(index));
}

void mt_symbol_index__free(struct mt_symbol_index *index)
{
	if (index)
		g_free(index->keys);
	g_free(index);
}

static __u64 start_at(const struct mt_symbol_index *index, size_t at)
{
	return index->base + (index->keys[at] >> index->number_bits >> SIZE_BITS);
}

static __u64 most_size_at(const struct mt_symbol_index *index, size_t at)
{
	return (1ULL << (index->keys[at] >> index->number_bits) % (1 << SIZE_BITS)) - 1;
}

static size_t count_up_to(const struct mt_symbol_index *index, __u64 address)
{
	size_t low = 0, high = index->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (start_at(index, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static GElf_Sym symbol_at(const struct mt_symbol_index *index, size_t at)
{
	__u64 number = index->keys[at] % (1ULL << index->number_bits);
	__u8 bytes[sizeof(Elf64_Sym)] = {};

	read_part(index, &index->table, number * symbol_size(index), bytes, symbol_size(index));
	return decode(index, bytes);
}

/* NULL for one that is empty or has no end. */
static char *read_name(const struct mt_symbol_index *index, const GElf_Sym *symbol)
{
	for (size_t size = USUAL_NAME_BYTES; size <= MAX_NAME_BYTES; size *= 16) {
		g_autofree char *name = g_malloc(size);

		if (memchr(name, 0, read_part(index, &index->names, symbol->st_name, name, size)))
			return *name ? g_steal_pointer(&name) : NULL;
	}
	return NULL;
}

/* Of aliases, people know malloc better than __libc_malloc. */
static bool is_plainer(const char *a, const char *b)
{
	int order = strspn(a, "_") - strspn(b, "_");

	return (order ?: (int)(strcspn(a, "@") - strcspn(b, "@")) ?: strcmp(a, b)) < 0;
}

static struct mt_span found;

static void forget_found(void)
{
	g_free((void *)found.item);
	found = (struct mt_span){};
}

/* Of symbols with one start, the shortest wins. */
static void offer(const struct mt_symbol_index *index, __u64 start, const GElf_Sym *symbol)
{
	__u64 end = start + symbol->st_size;
	g_autofree char *name = found.item && end > found.end ? NULL : read_name(index, symbol);

	if (!name || (found.item && end == found.end && !is_plainer(name, found.item)))
		return;
	forget_found();
	found = (struct mt_span){ start, end, .item = g_steal_pointer(&name) };
}

const struct mt_span *mt_symbol_index__find(const struct mt_symbol_index *index, __u64 address,
					    struct mt_interval *same)
{
	size_t at = index ? count_up_to(index, address) : 0;

	forget_found();
	for (size_t next = at; index && next < index->count; next++)
		if (most_size_at(index, next)) {
			same->end = MIN(same->end, start_at(index, next));
			break;
		}
	while (at--) {
		__u64 start = start_at(index, at);
		GElf_Sym symbol;

		if (start < found.start || start + index->largest <= same->start)
			break;
		if (!most_size_at(index, at) || start + most_size_at(index, at) <= same->start)
			continue;
		symbol = symbol_at(index, at);
		if (address - start < symbol.st_size)
			offer(index, start, &symbol);
		else
			same->start = MAX(same->start, start + symbol.st_size);
	}
	return mt_span__around(&found, address, same);
}

const char *mt_symbol_index__label(const struct mt_symbol_index *index, __u64 address)
{
	forget_found();
	for (size_t at = index ? count_up_to(index, address) : 0;
	     at-- && start_at(index, at) == address;)
		if (!most_size_at(index, at)) {
			GElf_Sym symbol = symbol_at(index, at);

			offer(index, address, &symbol);
		}
	return found.item;
}
