// SPDX-License-Identifier: GPL-2.0
/* A stripped Go program has neither symbols nor frame entries, but its runtime keeps a table. */
#include <string.h>
#include "names/elf/file.h"

#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

struct header {
	__u32 magic;
	__u8 padding[2], instruction_size, pointer_size;
	__u64 nr_functions, nr_files, text;
	__u64 names, units, files, programs, functions; /* offsets from here */
};

/* One more follows the last function, and marks its end. */
struct entry {
	__u32 start;  /* from the text */
	__u32 record; /* from the first entry; its second word is the offset of the name */
};

static bool read_at(const Elf_Data *table, __u64 base, __u64 offset, void *value, size_t size)
{
	if (base > table->d_size || offset + size > table->d_size - base)
		return false;
	memcpy(value, (const char *)table->d_buf + base + offset, size);
	return true;
}

static const char *name_of(const Elf_Data *table, const struct header *header, __u64 record)
{
	const char *name;
	__u32 offset;

	if (!read_at(table, header->functions, record + 4, &offset, sizeof(offset)) ||
	    header->names >= table->d_size || offset >= table->d_size - header->names)
		return NULL;
	name = (const char *)table->d_buf + header->names + offset;
	return memchr(name, 0, table->d_size - header->names - offset) ? name : NULL;
}

static const Elf_Data *find_table(Elf *elf, struct header *header)
{
	Elf_Data *table = elf_getdata(mt_elf__section(elf, ".gopclntab") ?:
					      mt_elf__section(elf, ".data.rel.ro.gopclntab"),
				      NULL);
	GElf_Shdr text;

	if (!table || !table->d_buf || !read_at(table, 0, 0, header, sizeof(*header)) ||
	    (header->magic != GO_1_18 && header->magic != GO_1_20) || header->pointer_size != 8)
		return NULL;
	/* It may be filled in only at run time. Go's code comes first unless C was linked in. */
	if (!header->text && !mt_elf__section(elf, ".eh_frame") &&
	    gelf_getshdr(mt_elf__section(elf, ".text"), &text))
		header->text = text.sh_addr;
	return header->text && header->nr_functions - 1 < table->d_size ? table : NULL;
}

static bool has_functions(Elf *elf)
{
	return find_table(elf, &(struct header){});
}

static const struct mt_span *function_at(Elf *elf, __u64 address, struct mt_interval *same)
{
	static struct mt_span found;
	struct header header;
	const Elf_Data *table = find_table(elf, &header);
	struct entry pair[2];

	for (__u64 low = 0, high = table ? header.nr_functions : 0; low < high;) {
		__u64 middle = low + (high - low) / 2;

		if (!read_at(table, header.functions, middle * sizeof(*pair), pair, sizeof(pair)))
			break;
		found = (struct mt_span){ header.text + pair[0].start,
					  header.text + pair[1].start };
		if (mt_span__around(&found, address, same)) {
			found.item = name_of(table, &header, pair[0].record);
			return found.item ? &found : NULL;
		}
		if (address < found.start)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}

const struct mt_runtime mt_runtime_go = {
	.name = "go",
	.section = ".go.buildinfo",
	.has_functions = has_functions,
	.function = function_at,
};
