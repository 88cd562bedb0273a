// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "base/file.h"
#include "names/kernel.h"
#include "names/spans.h"

#define RUN_SYMBOLS 32

/*
 * There are a few hundred thousand, so they are packed, in runs of one module. A symbol is its
 * distance from the one before in two bytes, how much of that one's name it repeats, and the rest
 * of its name. One without a name only ends the function before.
 */
struct run {
	__u64 address;
	__u32 offset, count; /* of its bytes; of its symbols */
	const char *module;
};

struct table {
	GArray *runs;
	GByteArray *bytes;
	struct mt_kernel_symbol last; /* that was added */
};

struct mt_kernel {
	struct table own, of_modules;
	GStringChunk *module_names;
	GArray *modules; /* spans */
	char *modules_path;
	__u64 text, stext, etext;
};

/* A module's symbols come in no order. */
struct unsorted {
	GArray *symbols; /* struct module_symbol */
	GStringChunk *names;
};

struct module_symbol {
	__u64 address;
	const char *name, *module;
};

GArray *mt_kernel__read_modules(const char *path)
{
	g_autofree char *text = mt_file__text("%s", path);
	GArray *spans = mt_spans__new();

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *size = strchr(line, ' '), *address = strstr(line, " 0x");
		__u64 start = address ? strtoull(address, NULL, 16) : 0;

		if (start)
			mt_spans__add(spans, start, start + strtoull(size, NULL, 10), NULL);
	}
	mt_spans__sort(spans, NULL);
	return spans;
}

/* Symbols come in the order of their addresses. Aliases stay in one run. */
static void add_symbol(struct table *table, __u64 address, const char *name, const char *module)
{
	struct mt_kernel_symbol *last = &table->last;
	struct run *run = table->runs->len ?
				  &g_array_index(table->runs, struct run, table->runs->len - 1) :
				  NULL;
	__u8 packed[3 + sizeof(last->name)];
	size_t shared = 0, rest;

	if (address < last->start || (!*name && !*last->name))
		return;
	if (!run || address - last->start > G_MAXUINT16 || module != run->module ||
	    (run->count >= RUN_SYMBOLS && address != last->start)) {
		g_array_append_vals(table->runs,
				    &(struct run){ address, table->bytes->len, .module = module },
				    1);
		run = &g_array_index(table->runs, struct run, table->runs->len - 1);
		last->start = address;
		*last->name = '\0';
	}
	while (shared < G_MAXUINT8 && name[shared] && name[shared] == last->name[shared])
		shared++;
	rest = strnlen(name + shared, sizeof(last->name) - 1 - shared);
	memcpy(last->name + shared, name + shared, rest);
	last->name[shared + rest] = '\0';
	packed[0] = address - last->start;
	packed[1] = (address - last->start) >> 8;
	packed[2] = shared;
	memcpy(packed + 3, last->name + shared, rest + 1);
	g_byte_array_append(table->bytes, packed, 3 + rest + 1);
	last->start = address;
	run->count++;
}

static __u16 distance_at(const __u8 *packed)
{
	return packed[0] | packed[1] << 8;
}

/* Turns @symbol into the next one, and returns the bytes of the one after that. */
static const __u8 *unpack(const __u8 *packed, struct mt_kernel_symbol *symbol)
{
	size_t rest = strlen((const char *)packed + 3) + 1;

	symbol->start += distance_at(packed);
	memcpy(symbol->name + packed[2], packed + 3, rest);
	return packed + 3 + rest;
}

/* A line is "ADDRESS TYPE NAME", and then perhaps a tab and "[MODULE]". */
static void add_line(struct mt_kernel *kernel, char *line, struct unsorted *unsorted)
{
	__u64 address = strtoull(line, &line, 16);
	char *name, *module;
	bool is_code;

	if (!address || strnlen(line, 4) < 4)
		return;
	is_code = strchr("tTwW", line[1]);
	module = g_strchomp(line + 3);
	name = strsep(&module, "\t");
	/* Each function may have padding before it, with a symbol of its own. */
	if (*name == '$' || (*name == '_' && (g_str_has_prefix(name, "__pfx_") ||
					      g_str_has_prefix(name, "__cfi_"))))
		return;
	if (module) {
		struct module_symbol symbol = {
			address, is_code ? g_string_chunk_insert(unsorted->names, name) : "",
			g_string_chunk_insert_const(kernel->module_names, module)
		};

		g_array_append_val(unsorted->symbols, symbol);
		return;
	}
	if (is_code && !kernel->etext)
		add_symbol(&kernel->own, address, name, NULL);
	if (*name != '_')
		return;
	if (!strcmp(name, "_text"))
		kernel->text = address;
	else if (!strcmp(name, "_stext"))
		kernel->stext = address;
	else if (!strcmp(name, "_etext"))
		kernel->etext = address;
}

/* Look-ups take the first of several aliases, which the kernel lists first. The sort is stable. */
static int compare_symbols(const void *a, const void *b)
{
	const struct module_symbol *one = a, *other = b;

	if (one->address != other->address)
		return one->address < other->address ? -1 : 1;
	return !*one->name - !*other->name;
}

static void read_symbols(struct mt_kernel *kernel, FILE *file)
{
	g_autoptr(GArray) symbols = g_array_new(FALSE, FALSE, sizeof(struct module_symbol));
	g_autoptr(GStringChunk) names = g_string_chunk_new(256 << 10);
	g_autofree char *line = NULL;
	size_t size;

	while (getline(&line, &size, file) > 0)
		add_line(kernel, line, &(struct unsorted){ symbols, names });
	g_array_sort(symbols, compare_symbols);
	for (unsigned int i = 0; i < symbols->len; i++) {
		const struct module_symbol *symbol =
			&g_array_index(symbols, struct module_symbol, i);

		add_symbol(&kernel->of_modules, symbol->address, symbol->name, symbol->module);
	}
}

static struct table new_table(void)
{
	return (struct table){ g_array_new(FALSE, FALSE, sizeof(struct run)), g_byte_array_new() };
}

static void clear_table(struct table *table)
{
	g_array_unref(table->runs);
	g_byte_array_unref(table->bytes);
}

struct mt_kernel *mt_kernel__read(const char *symbols_path, const char *modules_path)
{
	struct mt_kernel *kernel = g_new0(struct mt_kernel, 1);
	FILE *file = fopen(symbols_path, "re");

	kernel->own = new_table();
	kernel->of_modules = new_table();
	kernel->module_names = g_string_chunk_new(4096);
	kernel->modules_path = g_strdup(modules_path);
	kernel->modules = mt_kernel__read_modules(modules_path);
	if (file) {
		read_symbols(kernel, file);
		fclose(file);
	}
	return kernel;
}

void mt_kernel__free(struct mt_kernel *kernel)
{
	if (!kernel)
		return;
	clear_table(&kernel->own);
	clear_table(&kernel->of_modules);
	g_string_chunk_free(kernel->module_names);
	g_array_unref(kernel->modules);
	g_free(kernel->modules_path);
	g_free(kernel);
}

bool mt_kernel__is_stale(const struct mt_kernel *kernel)
{
	g_autoptr(GArray) now = mt_kernel__read_modules(kernel->modules_path);

	return now->len != kernel->modules->len ||
	       (now->len &&
		memcmp(now->data, kernel->modules->data, now->len * sizeof(struct mt_span)) != 0);
}

static bool find_nearest(const struct table *table, __u64 address, struct mt_kernel_symbol *symbol)
{
	const struct run *runs = (const struct run *)table->runs->data, *run;
	unsigned int low = 0, high = table->runs->len;
	struct mt_kernel_symbol next;
	const __u8 *packed;

	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (runs[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	run = &runs[low - 1];
	packed = table->bytes->data + run->offset;
	next.start = run->address;
	symbol->start = 0;
	symbol->module = run->module;
	for (__u32 i = 0; i < run->count && next.start + distance_at(packed) <= address; i++) {
		packed = unpack(packed, &next);
		if (next.start != symbol->start)
			g_stpcpy(symbol->name, next.name);
		symbol->start = next.start;
	}
	return *symbol->name;
}

bool mt_kernel__function(const struct mt_kernel *kernel, __u64 address,
			 struct mt_kernel_symbol *symbol)
{
	const struct mt_span *module;

	if (address >= kernel->stext && address < kernel->etext)
		return find_nearest(&kernel->own, address, symbol);
	/*
	 * Symbols have no sizes, so the nearest may be far from code that came later, as BPF does.
	 * A module's size includes its data, which lies elsewhere: BPF may be in that range too.
	 */
	module = mt_spans__find(kernel->modules, address, NULL);
	return module && find_nearest(&kernel->of_modules, address, symbol) &&
	       symbol->start >= module->start && strcmp(symbol->module, "[bpf]") != 0;
}

/* A function ends where the next begins, aliases apart. 0 if none does. */
static __u64 size_of(const struct table *table, unsigned int run, __u32 left, const __u8 *packed,
		     __u64 start)
{
	for (; left; left--, packed += 3 + strlen((const char *)packed + 3) + 1)
		if (distance_at(packed))
			return distance_at(packed);
	return ++run < table->runs->len ?
		       g_array_index(table->runs, struct run, run).address - start :
		       0;
}

void mt_kernel__for_each_function(const struct mt_kernel *kernel,
				  void (*visit)(const char *name, __u64 start, __u64 size,
						void *context),
				  void *context)
{
	const struct table *table = &kernel->own;
	const __u8 *packed = table->bytes->data;
	struct mt_kernel_symbol symbol;

	for (unsigned int run = 0; run < table->runs->len; run++) {
		symbol.start = g_array_index(table->runs, struct run, run).address;
		for (__u32 left = g_array_index(table->runs, struct run, run).count; left--;) {
			packed = unpack(packed, &symbol);
			visit(symbol.name, symbol.start,
			      size_of(table, run, left, packed, symbol.start), context);
		}
	}
}

__u64 mt_kernel__landmark(const struct mt_kernel *kernel, const char *name)
{
	return !strcmp(name, "_text") ? kernel->text : !strcmp(name, "_stext") ? kernel->stext : 0;
}
