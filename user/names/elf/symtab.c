// SPDX-License-Identifier: GPL-2.0
/* Functions and variables from symbol tables. */
#include <lzma.h>
#include "names/elf/file.h"

#define UNPACK_STEP_BYTES (64 << 10)

/* Fedora and its relatives keep a compressed table inside stripped files. */
static Elf *embedded_file(struct mt_elf *file)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	const Elf_Data *packed;
	lzma_ret state;

	if (file->unpacked)
		return file->embedded;
	packed = elf_getdata(mt_elf__section(mt_elf__get(file, MT_FILE_MAIN), ".gnu_debugdata"),
			     NULL);
	if (!packed || !packed->d_buf)
		return NULL;
	state = lzma_auto_decoder(&stream, G_MAXUINT64, 0);
	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (state == LZMA_OK) {
		file->unpacked = g_realloc(file->unpacked, stream.total_out + UNPACK_STEP_BYTES);
		stream.next_out = (__u8 *)file->unpacked + stream.total_out;
		stream.avail_out = UNPACK_STEP_BYTES;
		state = lzma_code(&stream, LZMA_FINISH);
	}
	if (state == LZMA_STREAM_END)
		file->embedded = elf_memory(file->unpacked, stream.total_out);
	lzma_end(&stream);
	return file->embedded;
}

static __u64 lowest_address(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			return segment.p_vaddr;
	return 0;
}

static const struct mt_elf_symbols *symbols_of(struct mt_elf *file, bool of_variables)
{
	struct mt_elf_symbols *symbols = of_variables ? &file->variables : &file->functions;
	Elf *elf = mt_elf__get(file, MT_FILE_MAIN);
	__u64 base;

	if (symbols->are_indexed)
		return symbols;
	symbols->are_indexed = true;
	base = lowest_address(elf);
	for (int role = MT_FILE_MAIN; role <= MT_FILE_DEBUG; role++) {
		symbols->indexes[0] = mt_symbol_index__new(mt_elf__get(file, role), file->fds[role],
							   SHT_SYMTAB, base, of_variables);
		if (symbols->indexes[0])
			return symbols;
	}
	symbols->indexes[0] =
		mt_symbol_index__new(elf, file->fds[MT_FILE_MAIN], SHT_DYNSYM, base, of_variables);
	symbols->indexes[1] =
		mt_symbol_index__new(embedded_file(file), -1, SHT_SYMTAB, base, of_variables);
	for (const struct mt_runtime *const *runtime = mt_runtimes; *runtime; runtime++)
		if (!of_variables && (*runtime)->has_functions && (*runtime)->has_functions(elf))
			symbols->runtime = *runtime;
	return symbols;
}

static const struct mt_span *find_symbol(const struct mt_elf_symbols *symbols, __u64 address,
					 struct mt_interval *same)
{
	return mt_symbol_index__find(symbols->indexes[0], address, same) ?:
		       mt_symbol_index__find(symbols->indexes[1], address, same);
}

const struct mt_span *mt_elf__function(struct mt_elf *file, __u64 address, struct mt_interval *same)
{
	const struct mt_elf_symbols *functions = symbols_of(file, false);
	struct mt_interval unused = { address, address };
	const struct mt_span *span;

	same = same ?: &unused;
	span = find_symbol(functions, address, same);
	if (!span && functions->runtime)
		span = functions->runtime->function(mt_elf__get(file, MT_FILE_MAIN), address, same);
	return span ?: mt_elf__frame_entry(file, address, same);
}

const struct mt_span *mt_elf__variable(struct mt_elf *file, __u64 address, struct mt_interval *same)
{
	return find_symbol(symbols_of(file, true), address,
			   same ?: &(struct mt_interval){ address, address });
}

static GVariant *symbol_reply(struct mt_interval same, const struct mt_span *span, const char *name)
{
	size_t length = name ? strnlen(name, MT_MAX_NAME) : 0;
	struct mt_symbol_reply *reply = g_malloc0(sizeof(*reply) + length + 1);

	*reply = (struct mt_symbol_reply){ same.start, same.end, span ? span->start : 0,
					   span ? span->end - span->start : 0 };
	memcpy(reply->name, name ?: "", length);
	return g_variant_new_from_data(G_VARIANT_TYPE_BYTESTRING, reply,
				       sizeof(*reply) + length + 1, TRUE, g_free, reply);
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
	const struct mt_span *span = mt_elf__function(file, address, &same);
	const char *name = span ? span->item : NULL;

	/* Assembly code often has a symbol without a size, and a frame entry without a name. */
	for (size_t i = 0; span && !name && i < G_N_ELEMENTS(file->functions.indexes); i++)
		name = mt_symbol_index__label(file->functions.indexes[i], span->start);
	return demangled_reply(same, span, name);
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
