// SPDX-License-Identifier: GPL-2.0
/* The bounds of functions from .eh_frame, which stripping leaves in place. */
#include <dwarf.h>
#include <string.h>
#include "names/elf/file.h"

struct table {
	const unsigned char *ident;
	Elf_Data *data;
	__u64 address;
};

/* 0 for the encodings of varying size, which no compiler uses here. */
static unsigned int encoded_size(const struct table *table, __u8 encoding)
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
static __u8 address_encoding(const struct table *table, const Dwarf_CIE *cie)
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

static __u64 read_number(const struct table *table, const __u8 *at, __u8 encoding)
{
	unsigned int size = encoded_size(table, encoding);
	__u64 number = 0;

	for (unsigned int i = 0; i < size; i++)
		number = number << 8 | at[table->ident[EI_DATA] == ELFDATA2MSB ? i : size - 1 - i];
	return size == 4 && encoding & DW_EH_PE_signed ? (__u64)(__s32)number : number;
}

static void add_entry(GArray *spans, const struct table *table, const Dwarf_FDE *fde, __u8 encoding)
{
	unsigned int size = encoded_size(table, encoding);
	__u64 start;

	if (!size || fde->end - fde->start < 2 * size || (encoding & 0xf0) > DW_EH_PE_pcrel)
		return;
	start = read_number(table, fde->start, encoding);
	if (encoding & DW_EH_PE_pcrel)
		start += table->address + (fde->start - (const __u8 *)table->data->d_buf);
	mt_spans__add(spans, start, start + read_number(table, fde->start + size, encoding), NULL);
}

GArray *mt_elf__read_frame_entries(Elf *elf)
{
	g_autoptr(GHashTable) encodings = g_hash_table_new(NULL, NULL);
	Elf_Scn *section = mt_elf__section(elf, ".eh_frame");
	struct table table = { (const unsigned char *)elf_getident(elf, NULL),
			       elf_getdata(section, NULL) };
	GArray *spans = mt_spans__new();
	Dwarf_CFI_Entry entry;
	GElf_Shdr header;
	void *encoding;

	if (!table.data || !table.data->d_buf || !gelf_getshdr(section, &header))
		return spans;
	table.address = header.sh_addr;
	for (Dwarf_Off at = 0, next;
	     !dwarf_next_cfi(table.ident, table.data, true, at, &next, &entry); at = next) {
		if (dwarf_cfi_cie_p(&entry))
			g_hash_table_insert(encodings, GSIZE_TO_POINTER(at),
					    GINT_TO_POINTER(address_encoding(&table, &entry.cie)));
		else if (g_hash_table_lookup_extended(encodings,
						      GSIZE_TO_POINTER(entry.fde.CIE_pointer), NULL,
						      &encoding))
			add_entry(spans, &table, &entry.fde, GPOINTER_TO_INT(encoding));
	}
	mt_spans__sort(spans, NULL);
	return spans;
}
