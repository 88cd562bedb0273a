// SPDX-License-Identifier: GPL-2.0
/* Source lines, scopes and inlined functions from DWARF. */
#include <dwarf.h>
#include <string.h>
#include "names/elf/file.h"

#define MAX_FRAMES 32

Dwarf_Die *mt_elf__keep(struct mt_elf *file, const Dwarf_Die *die)
{
	Dwarf_Die *copy = g_memdup2(die, sizeof(*die));

	g_ptr_array_add(file->dies, copy);
	return copy;
}

static void add_ranges(struct mt_elf *file, GArray *spans, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	Dwarf_Die *kept = NULL;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		/* Linkers move the code that they discard to address 0 or 1. */
		if (start <= 1)
			continue;
		kept = kept ?: mt_elf__keep(file, die);
		mt_spans__add(spans, start, end, kept);
	}
}

/* Units are indexed here because clang writes no .debug_aranges. */
Dwarf *mt_elf__dwarf(struct mt_elf *file)
{
	Elf *elf, *shared;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (file->has_read_dwarf)
		return file->dwarf;
	file->has_read_dwarf = true;
	file->dies = g_ptr_array_new_with_free_func(g_free);
	file->subprograms = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	file->units = mt_spans__new();
	elf = mt_elf__get(file, MT_FILE_DEBUG) ?: mt_elf__get(file, MT_FILE_MAIN);
	shared = mt_elf__get(file, MT_FILE_SHARED_DEBUG);
	file->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	if (!file->dwarf)
		return NULL;
	file->shared_dwarf = shared ? dwarf_begin_elf(shared, DWARF_C_READ, NULL) : NULL;
	if (file->shared_dwarf)
		dwarf_setalt(file->dwarf, file->shared_dwarf);
	while (!dwarf_get_units(file->dwarf, unit, &unit, NULL, NULL, &die, NULL))
		add_ranges(file, file->units, &die);
	mt_spans__sort(file->units, NULL);
	return file->dwarf;
}

static Dwarf_Die *die_at(const GArray *spans, __u64 address)
{
	const struct mt_span *span = mt_spans__find(spans, address, NULL);

	return span ? (Dwarf_Die *)span->item : NULL;
}

static Dwarf_Die *unit_at(struct mt_elf *file, __u64 address)
{
	return mt_elf__dwarf(file) ? die_at(file->units, address) : NULL;
}

struct indexing {
	struct mt_elf *file;
	GArray *spans;
};

static int index_subprogram(Dwarf_Die *die, void *context)
{
	struct indexing *indexing = context;

	add_ranges(indexing->file, indexing->spans, die);
	return DWARF_CB_OK;
}

static Dwarf_Die *subprogram_at(struct mt_elf *file, __u64 address)
{
	Dwarf_Die *unit = unit_at(file, address);
	GArray *spans;

	if (!unit)
		return NULL;
	spans = g_hash_table_lookup(file->subprograms, unit);
	if (!spans) {
		spans = mt_spans__new();
		dwarf_getfuncs(unit, index_subprogram, &(struct indexing){ file, spans }, 0);
		mt_spans__sort(spans, NULL);
		g_hash_table_insert(file->subprograms, unit, spans);
	}
	return die_at(spans, address);
}

static bool narrow_scope(Dwarf_Die *scope, __u64 address)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

GArray *mt_elf__scopes(struct mt_elf *file, __u64 address)
{
	GArray *scopes = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
	Dwarf_Die *function = subprogram_at(file, address), scope;

	if (!function)
		return scopes;
	scope = *function;
	do
		g_array_append_val(scopes, scope);
	while (narrow_scope(&scope, address));
	return scopes;
}

struct position {
	const char *file;
	unsigned int line;
};

static struct position position_at(struct mt_elf *file, __u64 address)
{
	Dwarf_Die *unit = unit_at(file, address);
	Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;
	int number;

	/* Line 0 marks code that the compiler made from several lines, or from none. */
	if (!line || dwarf_lineno(line, &number) || number <= 0)
		return (struct position){};
	return (struct position){ dwarf_linesrc(line, NULL, NULL), number };
}

static struct position call_position(Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index, line;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &index) ||
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) || !line ||
	    dwarf_getsrcfiles(dwarf_diecu(inlined, &unit, NULL, NULL), &files, NULL))
		return (struct position){};
	return (struct position){ dwarf_filesrc(files, index, NULL, NULL), line };
}

static char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *linked =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	/* In C it is an alias for the linker, such as __GI_strlen. */
	if (linked && (g_str_has_prefix(linked, "_Z") || g_str_has_prefix(linked, "_R")))
		return mt_elf__demangle(linked);
	return g_strdup(dwarf_diename(die));
}

static void add_frame(GVariantBuilder *frames, const char *function, struct position position)
{
	g_variant_builder_add(frames, "(@ay@ayu)", mt_elf__text(function),
			      mt_elf__text(position.file), position.line);
}

static bool is_in_library(struct position position)
{
	return position.file && (g_str_has_prefix(position.file, "/usr/include/") ||
				 strstr(position.file, "/include/c++/"));
}

/* A line of a library's header is followed by the user's line that it was inlined into. */
GVariant *mt_elf__reply_line(struct mt_elf *file, __u64 address)
{
	struct position position = position_at(file, address);
	g_autoptr(GArray) scopes = is_in_library(position) ? mt_elf__scopes(file, address) : NULL;
	GVariantBuilder frames;

	g_variant_builder_init(&frames, G_VARIANT_TYPE(MT_FRAMES_TYPE));
	add_frame(&frames, NULL, position);
	for (unsigned int i = scopes ? scopes->len : 0; i--;) {
		position = call_position(&g_array_index(scopes, Dwarf_Die, i));
		if (position.file && !is_in_library(position)) {
			add_frame(&frames, NULL, position);
			break;
		}
	}
	return g_variant_builder_end(&frames);
}

/* The last frame has no name: that is the symbol's. */
GVariant *mt_elf__reply_frames(struct mt_elf *file, __u64 address)
{
	g_autoptr(GArray) scopes = mt_elf__scopes(file, address);
	struct position position = position_at(file, address);
	unsigned int count = 0;
	GVariantBuilder frames;

	g_variant_builder_init(&frames, G_VARIANT_TYPE(MT_FRAMES_TYPE));
	for (unsigned int i = scopes->len; i--;) {
		Dwarf_Die *scope = &g_array_index(scopes, Dwarf_Die, i);
		g_autofree char *name = NULL;

		if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
			continue;
		name = function_name(scope);
		if (name && ++count < MAX_FRAMES)
			add_frame(&frames, name, position);
		position = call_position(scope);
	}
	add_frame(&frames, NULL, position);
	return g_variant_builder_end(&frames);
}
