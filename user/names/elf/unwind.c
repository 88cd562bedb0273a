// SPDX-License-Identifier: GPL-2.0
/* The bounds of functions from .eh_frame, which stripping leaves in place. */
#include <dwarf.h>
#include <unistd.h>
#include "base/cursor.h"
#include "names/elf/file.h"

/* .eh_frame_hdr: a version, three encodings, the address of .eh_frame, a count, and sorted rows. */
#define HEADER_BYTES  12
#define ROW_BYTES     8
#define ROWS_A_READ   128
#define MAX_CIE_BYTES 256

struct mt_frame_entries {
	const unsigned char *ident;
	int fd;
	GElf_Shdr frames, header;
	__u32 nr_rows;
	__u64 *starts; /* of the first row in each read; 0 until it is needed */
	GArray *spans; /* of all entries, if there is no header, as in a static program */
	__u64 cie;     /* the address of the last one that was read */
	__u8 encoding; /* that it gives */
	struct mt_span found;
};

/* 0 for the encodings of varying size, which no compiler uses here. */
static unsigned int encoded_size(const struct mt_frame_entries *table, __u8 encoding)
{
	switch (encoding & 0x07) {
	case DW_EH_PE_absptr:
		return table->ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	case DW_EH_PE_udata4:
		return 4;
	case DW_EH_PE_udata8:
		return 8;
	default:
		return 0;
	}
}

/* How the entries that share @cie encode addresses, or DW_EH_PE_omit. */
static __u8 address_encoding(const struct mt_frame_entries *table, const Dwarf_CIE *cie)
{
	size_t at = 0;

	if (cie->augmentation[0] != 'z')
		return cie->augmentation[0] ? DW_EH_PE_omit : DW_EH_PE_absptr;
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		if (!strchr("RPL", *letter))
			continue;
		if (at >= cie->augmentation_data_size)
			return DW_EH_PE_omit;
		if (*letter == 'R')
			return cie->augmentation_data[at];
		if (*letter == 'P' && !encoded_size(table, cie->augmentation_data[at]))
			return DW_EH_PE_omit;
		at += 1 + (*letter == 'P' ? encoded_size(table, cie->augmentation_data[at]) : 0);
	}
	return DW_EH_PE_absptr;
}

static __u64 read_number(const struct mt_frame_entries *table, const __u8 *at, __u8 encoding)
{
	unsigned int size = encoded_size(table, encoding);
	__u64 number = mt_load(at, size, table->ident[EI_DATA] == ELFDATA2MSB);

	return size == 4 && encoding & DW_EH_PE_signed ? (__u64)(__s32)number : number;
}

/* @bytes follow an entry's pointer to its CIE, and are loaded at @address. */
static struct mt_span bounds_in(const struct mt_frame_entries *table, const __u8 *bytes,
				size_t count, __u64 address, __u8 encoding)
{
	size_t size = encoded_size(table, encoding);
	__u64 start;

	if (!size || count < 2 * size || (encoding & 0xf0) > DW_EH_PE_pcrel)
		return (struct mt_span){};
	start = read_number(table, bytes, encoding) + (encoding & DW_EH_PE_pcrel ? address : 0);
	return (struct mt_span){ start, start + read_number(table, bytes + size, encoding) };
}

static void read_all(struct mt_frame_entries *table, Elf_Data *data)
{
	g_autoptr(GHashTable) encodings = g_hash_table_new(NULL, NULL);
	Dwarf_CFI_Entry entry;
	void *encoding;

	table->spans = mt_spans__new();
	for (Dwarf_Off at = 0, next;
	     data && data->d_buf && !dwarf_next_cfi(table->ident, data, true, at, &next, &entry);
	     at = next) {
		const Dwarf_FDE *fde = &entry.fde;

		if (dwarf_cfi_cie_p(&entry)) {
			g_hash_table_insert(encodings, GSIZE_TO_POINTER(at),
					    GINT_TO_POINTER(address_encoding(table, &entry.cie)));
		} else if (g_hash_table_lookup_extended(encodings,
							GSIZE_TO_POINTER(fde->CIE_pointer), NULL,
							&encoding)) {
			struct mt_span span = bounds_in(
				table, fde->start, fde->end - fde->start,
				table->frames.sh_addr + (fde->start - (const __u8 *)data->d_buf),
				GPOINTER_TO_INT(encoding));

			mt_spans__add(table->spans, span.start, span.end, NULL);
		}
	}
	mt_spans__sort(table->spans, NULL);
}

/* Zeros stand for what is not in @section. */
static void read_at(const struct mt_frame_entries *table, const GElf_Shdr *section, __u64 address,
		    __u8 *bytes, size_t size)
{
	__u64 at = address - section->sh_addr;

	memset(bytes, 0, size);
	if (at < section->sh_size &&
	    pread(table->fd, bytes, MIN(size, section->sh_size - at), section->sh_offset + at) < 0)
		memset(bytes, 0, size);
}

/* Linkers write only this form. */
static __u32 count_rows(const struct mt_frame_entries *table)
{
	static const __u8 usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
				      DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	__u8 bytes[HEADER_BYTES];
	__u64 count;

	read_at(table, &table->header, table->header.sh_addr, bytes, sizeof(bytes));
	count = read_number(table, bytes + 8, DW_EH_PE_udata4);
	return !memcmp(bytes, usual, sizeof(usual)) &&
			       HEADER_BYTES + count * ROW_BYTES <= table->header.sh_size ?
		       count :
		       0;
}

static struct mt_frame_entries *open_entries(Elf *elf, int fd)
{
	struct mt_frame_entries table = { (const unsigned char *)elf_getident(elf, NULL), fd,
					  .encoding = DW_EH_PE_omit };
	Elf_Scn *frames = mt_elf__section(elf, ".eh_frame");

	if (gelf_getshdr(frames, &table.frames) &&
	    gelf_getshdr(mt_elf__section(elf, ".eh_frame_hdr"), &table.header))
		table.nr_rows = count_rows(&table);
	if (table.nr_rows)
		table.starts = g_new0(__u64, table.nr_rows / ROWS_A_READ + 1);
	else
		read_all(&table, elf_getdata(frames, NULL));
	return g_memdup2(&table, sizeof(table));
}

void mt_frame_entries__free(struct mt_frame_entries *entries)
{
	g_clear_pointer(&entries->spans, g_array_unref);
	g_free(entries->starts);
	g_free(entries);
}

static void read_rows(const struct mt_frame_entries *table, size_t first, __u8 *rows, size_t count)
{
	read_at(table, &table->header, table->header.sh_addr + HEADER_BYTES + first * ROW_BYTES,
		rows, count * ROW_BYTES);
}

/* A row has the address of a function, then that of its entry. */
static __u64 address_in(const struct mt_frame_entries *table, const __u8 *rows, size_t row,
			size_t column)
{
	return table->header.sh_addr +
	       read_number(table, rows + row * ROW_BYTES + column * 4, DW_EH_PE_sdata4);
}

/* The first row of the read that has the last function up to @address. */
static size_t first_row_for(struct mt_frame_entries *table, __u64 address)
{
	size_t low = 0, high = (table->nr_rows - 1) / ROWS_A_READ;
	__u8 row[ROW_BYTES];

	while (low < high) {
		size_t middle = high - (high - low) / 2;

		if (!table->starts[middle]) {
			read_rows(table, middle * ROWS_A_READ, row, 1);
			table->starts[middle] = address_in(table, row, 0, 0);
		}
		if (table->starts[middle] <= address)
			low = middle;
		else
			high = middle - 1;
	}
	return low * ROWS_A_READ;
}

/* An entry has its length, the distance back to its CIE, and the function's start and size. */
static struct mt_span read_entry(struct mt_frame_entries *table, __u64 address)
{
	__u8 fde[24], cie[MAX_CIE_BYTES];
	__u64 cie_address;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	read_at(table, &table->frames, address, fde, sizeof(fde));
	cie_address = address + 4 - read_number(table, fde + 4, DW_EH_PE_udata4);
	if (cie_address != table->cie) {
		table->cie = cie_address;
		table->encoding = DW_EH_PE_omit;
		read_at(table, &table->frames, cie_address, cie, sizeof(cie));
		if (!dwarf_next_cfi(table->ident, &(Elf_Data){ cie, .d_size = sizeof(cie) }, true,
				    0, &next, &entry) &&
		    dwarf_cfi_cie_p(&entry))
			table->encoding = address_encoding(table, &entry.cie);
	}
	return bounds_in(table, fde + 8, sizeof(fde) - 8, address + 8, table->encoding);
}

static const struct mt_span *search_rows(struct mt_frame_entries *table, __u64 address,
					 struct mt_interval *same)
{
	size_t first = first_row_for(table, address), row = 0;
	size_t count = MIN(table->nr_rows - first, ROWS_A_READ + 1);
	__u8 rows[(ROWS_A_READ + 1) * ROW_BYTES];
	struct mt_span *found = &table->found;

	read_rows(table, first, rows, count);
	while (row < count && address_in(table, rows, row, 0) <= address)
		row++;
	if (row < count)
		same->end = MIN(same->end, address_in(table, rows, row, 0));
	if (!row--)
		return NULL;
	*found = read_entry(table, address_in(table, rows, row, 1));
	same->start = MAX(same->start, address_in(table, rows, row, 0));
	return found->start == address_in(table, rows, row, 0) ?
		       mt_span__around(found, address, same) :
		       NULL;
}

const struct mt_span *mt_elf__frame_entry(struct mt_elf *file, __u64 address,
					  struct mt_interval *same)
{
	if (!file->frame_entries)
		file->frame_entries =
			open_entries(mt_elf__get(file, MT_FILE_MAIN), file->fds[MT_FILE_MAIN]);
	if (file->frame_entries->spans)
		return mt_spans__find(file->frame_entries->spans, address, same);
	return search_rows(file->frame_entries, address, same);
}
