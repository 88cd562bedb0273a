// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>
#include <gelf.h>
#include "account.h"
#include "base/memory.h"
#include "names/elf/resident.h"
#include "names/runtime/process_memory.h"

#define CACHED_BLOCKS	  (MT_INSPECTOR_CACHE_BYTES / MT_REMOTE_BLOCK)
#define MAX_VARIABLE_NAME 128
#define PAGE_PRESENT	  (1ULL << 63)
#define PAGE_SWAPPED	  (1ULL << 62)

struct mt_process_memory {
	struct mt_remote remote;
	int mem_fd, pagemap_fd, file_fd;
	__u64 bias;
	GArray *segments;      /* GElf_Phdr, of the file */
	GHashTable *variables; /* name: address */
};

static struct cached_block {
	const struct mt_process_memory *memory;
	__u64 address;
	bool is_readable;
} cached[CACHED_BLOCKS];
static __u8 cached_bytes[CACHED_BLOCKS][MT_REMOTE_BLOCK];

void mt_process_memory__forget(void)
{
	memset(cached, 0, sizeof(cached));
}

static bool read_from_file(const struct mt_process_memory *memory, __u64 address, __u8 *bytes)
{
	for (unsigned int i = 0; memory->segments && i < memory->segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(memory->segments, GElf_Phdr, i);
		__u64 lead = segment->p_vaddr % MT_REMOTE_BLOCK;
		__u64 into = address - memory->bias - (segment->p_vaddr - lead);

		if (into >= lead + segment->p_memsz)
			continue;
		memset(bytes, 0, MT_REMOTE_BLOCK);
		return into >= lead + segment->p_filesz ||
		       pread(memory->file_fd, bytes,
			     MIN(MT_REMOTE_BLOCK, lead + segment->p_filesz - into),
			     segment->p_offset - lead + into) > 0;
	}
	return false;
}

static bool read_block(const struct mt_process_memory *memory, __u64 address, __u8 *bytes)
{
	__u64 page;

	if (address >> 56 || pread(memory->pagemap_fd, &page, sizeof(page),
				   address / getpagesize() * sizeof(page)) != sizeof(page))
		return false;
	if (page & PAGE_PRESENT)
		return pread(memory->mem_fd, bytes, MT_REMOTE_BLOCK, address) == MT_REMOTE_BLOCK;
	return !(page & PAGE_SWAPPED) && read_from_file(memory, address, bytes);
}

static const __u8 *block_at(void *memory, __u64 address)
{
	size_t index = mt_mix(0, address / MT_REMOTE_BLOCK) % CACHED_BLOCKS;
	struct cached_block *block = &cached[index];

	if (block->memory != memory || block->address != address)
		*block = (struct cached_block){ memory, address,
						read_block(memory, address, cached_bytes[index]) };
	return block->is_readable ? cached_bytes[index] : NULL;
}

static __u64 variable_named(void *context, const char *name)
{
	const struct mt_process_memory *memory = context;
	size_t length = strlen(name) - 1;
	void *known, *address;
	GHashTableIter iter;

	if (!memory->variables)
		return 0;
	if (name[length] != '*')
		return GPOINTER_TO_SIZE(g_hash_table_lookup(memory->variables, name));
	g_hash_table_iter_init(&iter, memory->variables);
	while (g_hash_table_iter_next(&iter, &known, &address))
		if (!strncmp(known, name, length))
			return GPOINTER_TO_SIZE(address);
	return 0;
}

struct mt_process_memory *mt_process_memory__new(int mem_fd, int pagemap_fd)
{
	struct mt_process_memory *memory = g_new(struct mt_process_memory, 1);

	*memory = (struct mt_process_memory){
		{ block_at, variable_named, memory }, mem_fd, pagemap_fd, -1
	};
	return memory;
}

void mt_process_memory__free(struct mt_process_memory *memory)
{
	if (!memory)
		return;
	mt_process_memory__close_file(memory);
	close(memory->mem_fd);
	close(memory->pagemap_fd);
	g_free(memory);
}

struct mt_remote *mt_process_memory__remote(struct mt_process_memory *memory)
{
	return &memory->remote;
}

static bool read_segments(struct mt_process_memory *memory, Elf *elf, __u64 start,
			  __u64 file_offset)
{
	bool is_placed = false;
	GElf_Phdr segment;

	for (int i = 0; i < 64 && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		g_array_append_val(memory->segments, segment);
		if (!(segment.p_flags & PF_X) || file_offset + getpagesize() <= segment.p_offset ||
		    file_offset >= segment.p_offset + segment.p_filesz)
			continue;
		memory->bias = start - file_offset + segment.p_offset - segment.p_vaddr;
		is_placed = true;
	}
	return is_placed;
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
	while (*prefixes && !g_str_has_prefix(name, *prefixes))
		prefixes++;
	return *prefixes;
}

static void read_variables(struct mt_process_memory *memory, Elf *elf, const char *const *prefixes)
{
	GElf_Shdr header, names;
	GElf_Sym symbol;
	Elf_Data *table;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM ||
		    !gelf_getshdr(elf_getscn(elf, header.sh_link), &names))
			continue;
		table = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
			char name[MAX_VARIABLE_NAME + 1] = {};

			if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || !symbol.st_shndx)
				continue;
			/* Names lie in no order, and little of the file stays mapped. */
			if (pread(memory->file_fd, name, MAX_VARIABLE_NAME,
				  names.sh_offset + symbol.st_name) > 0 &&
			    has_any_prefix(name, prefixes))
				g_hash_table_insert(
					memory->variables, g_strdup(name),
					GSIZE_TO_POINTER(symbol.st_value + memory->bias));
		}
		return;
	}
}

void mt_process_memory__open_file(struct mt_process_memory *memory, int fd, __u64 start,
				  __u64 file_offset, const char *const *prefixes)
{
	Elf *elf = mt_resident__begin(fd);

	memory->file_fd = fd;
	memory->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
	memory->variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (gelf_getclass(elf) == ELFCLASS64 && read_segments(memory, elf, start, file_offset))
		read_variables(memory, elf, prefixes);
	mt_resident__end(elf);
}

void mt_process_memory__close_file(struct mt_process_memory *memory)
{
	if (memory->file_fd >= 0)
		close(memory->file_fd);
	memory->file_fd = -1;
	g_clear_pointer(&memory->segments, g_array_unref);
	g_clear_pointer(&memory->variables, g_hash_table_unref);
	mt_process_memory__forget();
}
