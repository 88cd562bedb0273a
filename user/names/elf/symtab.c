// SPDX-License-Identifier: GPL-2.0
/* Functions and variables from symbol tables. */
#include <fcntl.h>
#include <string.h>
#include "names/elf/file.h"

static void add_symbol(struct mt_elf *file, const GElf_Sym *symbol, const char *name)
{
	__u64 start = symbol->st_value, end = start + symbol->st_size;
	int type = GELF_ST_TYPE(symbol->st_info);

	if (!name || !*name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return;
	if (type == STT_OBJECT)
		mt_spans__add(file->variables, start, end, name);
	else if ((type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_size)
		mt_spans__add(file->functions, start, end, name);
	else if (type == STT_FUNC)
		mt_spans__add(file->entries, start, start + 1, name);
}

static bool read_table(struct mt_elf *file, Elf *elf, unsigned int type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	while (elf && (section = elf_nextscn(elf, section))) {
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_type != type)
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(data, i, &symbol); i++)
			add_symbol(file, &symbol, elf_strptr(elf, header.sh_link, symbol.st_name));
		return true;
	}
	return false;
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *path, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

/* Fedora and its relatives keep a compressed table inside stripped files. */
static void read_embedded_table(struct mt_elf *file)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = no_debug_file };
	Dwfl_Module *module;
	GElf_Addr address;
	GElf_Sym symbol;

	file->embedded = dwfl_begin(&callbacks);
	module = dwfl_report_elf(file->embedded, "", "", fcntl(file->fds[MT_FILE_MAIN], F_DUPFD, 0),
				 0, true);
	for (int i = dwfl_module_getsymtab(module) - 1; i > 0; i--)
		add_symbol(file, &symbol,
			   dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL));
}

/* Of aliases, people know malloc better than __libc_malloc. */
static int prefer_plain(const void *a, const void *b)
{
	int order = strspn(a, "_") - strspn(b, "_");

	return order ?: (int)(strcspn(a, "@") - strcspn(b, "@")) ?: strcmp(a, b);
}

static void read_symbols(struct mt_elf *file)
{
	Elf *elf = mt_elf__get(file, MT_FILE_MAIN);

	if (file->functions)
		return;
	file->functions = mt_spans__new();
	file->variables = mt_spans__new();
	file->entries = mt_spans__new();
	if (!read_table(file, elf, SHT_SYMTAB) &&
	    !read_table(file, mt_elf__get(file, MT_FILE_DEBUG), SHT_SYMTAB)) {
		read_table(file, elf, SHT_DYNSYM);
		for (const struct mt_runtime *const *runtime = mt_runtimes; *runtime; runtime++)
			if ((*runtime)->add_functions)
				(*runtime)->add_functions(elf, file->functions);
		if (mt_elf__section(elf, ".gnu_debugdata"))
			read_embedded_table(file);
	}
	mt_spans__sort(file->functions, prefer_plain);
	mt_spans__sort(file->variables, prefer_plain);
	mt_spans__sort(file->entries, prefer_plain);
}

const struct mt_span *mt_elf__function(struct mt_elf *file, __u64 address, struct mt_interval *same)
{
	const struct mt_span *symbol;

	read_symbols(file);
	symbol = mt_spans__find(file->functions, address, same);
	if (symbol)
		return symbol;
	if (!file->frames)
		file->frames = mt_elf__read_frame_entries(mt_elf__get(file, MT_FILE_MAIN));
	return mt_spans__find(file->frames, address, same);
}

const struct mt_span *mt_elf__variable(struct mt_elf *file, __u64 address, struct mt_interval *same)
{
	read_symbols(file);
	return mt_spans__find(file->variables, address, same);
}

static GVariant *symbol_reply(struct mt_interval same, const struct mt_span *span, const char *name)
{
	return g_variant_new("(tttt@ay)", same.start, same.end, span ? span->start : 0,
			     span ? span->end - span->start : 0, mt_elf__text(name));
}

static GVariant *demangled_reply(struct mt_interval same, const struct mt_span *span,
				 const char *name)
{
	g_autofree char *readable = name ? mt_elf__demangle(name) : NULL;

	return symbol_reply(same, span, readable);
}

GVariant *mt_elf__reply_function(struct mt_elf *file, __u64 address)
{
	struct mt_interval same = { 0, G_MAXUINT64 };
	const struct mt_span *span = mt_elf__function(file, address, &same), *named = span;

	/* Assembly code often has a symbol without a size, and a frame entry without a name. */
	if (span && !span->item)
		named = mt_spans__find(file->entries, span->start, NULL);
	return demangled_reply(same, span, named ? named->item : NULL);
}

GVariant *mt_elf__reply_variable(struct mt_elf *file, __u64 address)
{
	struct mt_interval same = { 0, G_MAXUINT64 };
	const struct mt_span *span = mt_elf__variable(file, address, &same);

	return demangled_reply(same, span, span ? span->item : NULL);
}

GVariant *mt_elf__reply_jit(struct mt_elf *file, __u64 address)
{
	const struct mt_process process = { .perf_map_fd = file->fds[MT_FILE_MAIN] };
	struct mt_interval same = { 0, G_MAXUINT64 };
	const struct mt_span *span = NULL;

	for (const struct mt_runtime *const *runtime = mt_runtimes; *runtime && !file->runtime;
	     runtime++)
		if ((*runtime)->code && (file->runtime_state = (*runtime)->attach(&process)))
			file->runtime = *runtime;
	if (file->runtime)
		span = file->runtime->code(file->runtime_state, address, &same);
	return symbol_reply(same, span, span ? span->item : NULL);
}
