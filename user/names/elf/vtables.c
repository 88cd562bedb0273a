// SPDX-License-Identifier: GPL-2.0
/* The class of a C++ object without DWARF: its first word points into the class's vtable. */
#include <string.h>
#include "arch/insn/isa.h"
#include "names/elf/file.h"

#define WORD		  8
#define MAX_DISPLACEMENT  4096
#define MAX_OFFSET_TO_TOP (1 << 20)

static bool names_a_vtable(Elf *elf, const char *strings)
{
	const Elf_Data *data = elf_getdata(mt_elf__section(elf, strings), NULL);

	return data && data->d_buf && memmem(data->d_buf, data->d_size, "\0_ZTV", 5);
}

GVariant *mt_elf__reply_has_vtables(struct mt_elf *file, __u64 address)
{
	Elf *elf = mt_elf__get(file, MT_FILE_MAIN);

	return g_variant_new_boolean(gelf_getclass(elf) == ELFCLASS64 &&
				     (mt_elf__section(elf, ".gcc_except_table") ||
				      names_a_vtable(elf, ".dynstr") ||
				      names_a_vtable(elf, ".strtab")));
}

GVariant *mt_elf__reply_displacement(struct mt_elf *file, __u64 address)
{
	const __u8 *bytes = mt_elf__bytes(file, address, MT_FEW_BYTES);
	const struct mt_isa *isa = mt_isa__of_machine(mt_elf__machine(file));
	struct mt_insn insn;
	const struct mt_operand *operand = &insn.operand;

	if (!bytes || !isa || !isa->decode(bytes, MT_FEW_BYTES, &insn) ||
	    operand->op == MT_OP_NONE || operand->base >= MT_REG_IP ||
	    operand->index != MT_REG_NONE || operand->thread_local ||
	    (__u64)operand->displacement >= MAX_DISPLACEMENT)
		return g_variant_new_int32(-1);
	return g_variant_new_int32(operand->displacement);
}

/* What the loader would put at @address, in the file's terms; 0 if that is in another file. */
static __u64 relocated(Elf *elf, __u64 address)
{
	Elf_Data *relocations = elf_getdata(mt_elf__section(elf, ".rela.dyn"), NULL);
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; gelf_getrela(relocations, i, &entry); i++) {
		if (entry.r_offset != address)
			continue;
		if (!GELF_R_SYM(entry.r_info))
			return entry.r_addend;
		return gelf_getsym(elf_getdata(mt_elf__section(elf, ".dynsym"), NULL),
				   GELF_R_SYM(entry.r_info), &symbol) &&
				       symbol.st_shndx != SHN_UNDEF ?
			       symbol.st_value + entry.r_addend :
			       0;
	}
	return 0;
}

static __u64 word_at(struct mt_elf *file, __u64 address)
{
	const __u8 *bytes = mt_elf__bytes(file, address, WORD);
	__u64 word = 0;

	if (bytes)
		memcpy(&word, bytes, WORD);
	return word ?: relocated(mt_elf__get(file, MT_FILE_MAIN), address);
}

/* Before the methods are the distance to the whole object, and the type_info, which has a name. */
static char *symbol_from_type_info(struct mt_elf *file, __u64 address)
{
	__u64 info = -word_at(file, address - 2UL * WORD) < MAX_OFFSET_TO_TOP ?
			     word_at(file, address - WORD) :
			     0;
	__u64 name = info ? word_at(file, info + WORD) : 0;
	g_autoptr(GString) symbol = g_string_new("_ZTV");
	const __u8 *letter = NULL;

	/* A star marks a class that is local to its file. */
	for (; name && symbol->len < MT_MAX_NAME && (letter = mt_elf__bytes(file, name, 1)) &&
	       *letter;
	     name++)
		if (*letter != '*')
			g_string_append_c(symbol, *letter);
	/* Any pair of letters is some built-in type. */
	if (!letter || *letter || symbol->len < strlen("_ZTV1A") ||
	    !strchr("123456789NSZ", symbol->str[4]))
		return NULL;
	return g_strdup(symbol->str);
}

GVariant *mt_elf__reply_class(struct mt_elf *file, __u64 address)
{
	const struct mt_span *variable = mt_elf__variable(file, address, NULL);
	g_autofree char *symbol =
		variable ? g_strdup(variable->item) : symbol_from_type_info(file, address);
	g_autofree char *name = symbol ? mt_elf__demangle(symbol) : NULL;

	return mt_elf__text(name && g_str_has_prefix(name, "vtable for ") ?
				    name + strlen("vtable for ") :
				    NULL);
}
