// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "base/file.h"
#include "names/kernel.h"
#include "names/spans.h"

/* There are a few hundred thousand, so they are kept small. */
struct entry {
	__u64 address;
	__u32 name;   /* offset in the names; 0 for a symbol that only ends the function before */
	__u32 module; /* the same; 0 for none */
};

struct mt_kernel {
	GArray *entries;
	GString *names;
	GArray *modules; /* spans */
	char *modules_path;
	__u64 text, stext, etext;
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

static __u32 add_name(struct mt_kernel *kernel, const char *name)
{
	__u32 offset = kernel->names->len;

	g_string_append_len(kernel->names, name, strlen(name) + 1);
	return offset;
}

/* A line is "ADDRESS TYPE NAME", and then perhaps a tab and "[MODULE]". */
static void add_line(struct mt_kernel *kernel, char *line, __u32 *module)
{
	struct entry entry = { strtoull(line, &line, 16) };
	char *name, *rest;

	if (!entry.address || strnlen(line, 4) < 4)
		return;
	rest = g_strchomp(line + 3);
	name = strsep(&rest, "\t");
	if (!strcmp(name, "_text"))
		kernel->text = entry.address;
	else if (!strcmp(name, "_stext"))
		kernel->stext = entry.address;
	else if (!strcmp(name, "_etext"))
		kernel->etext = entry.address;
	/* Each function may have padding before it, with a symbol of its own. */
	if (g_str_has_prefix(name, "__pfx_") || g_str_has_prefix(name, "__cfi_") || *name == '$')
		return;
	if (strchr("tTwW", line[1]))
		entry.name = add_name(kernel, name);
	else if (!rest)
		return;
	if (rest && strcmp(kernel->names->str + *module, rest) != 0)
		*module = add_name(kernel, rest);
	entry.module = rest ? *module : 0;
	g_array_append_val(kernel->entries, entry);
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *one = a, *other = b;

	if (one->address != other->address)
		return one->address < other->address ? -1 : 1;
	/* Look-ups take the last. The kernel lists the best of several aliases first. */
	return (one->name < other->name) - (one->name > other->name);
}

struct mt_kernel *mt_kernel__read(const char *symbols_path, const char *modules_path)
{
	struct mt_kernel *kernel = g_new0(struct mt_kernel, 1);
	FILE *file = fopen(symbols_path, "re");
	g_autofree char *line = NULL;
	__u32 module = 0;
	size_t size;

	kernel->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	kernel->names = g_string_new_len("", 1);
	kernel->modules_path = g_strdup(modules_path);
	kernel->modules = mt_kernel__read_modules(modules_path);
	while (file && getline(&line, &size, file) > 0)
		add_line(kernel, line, &module);
	if (file)
		fclose(file);
	g_array_sort(kernel->entries, compare_entries);
	return kernel;
}

void mt_kernel__free(struct mt_kernel *kernel)
{
	if (!kernel)
		return;
	g_array_unref(kernel->entries);
	g_array_unref(kernel->modules);
	g_string_free(kernel->names, TRUE);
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

bool mt_kernel__function(const struct mt_kernel *kernel, __u64 address,
			 struct mt_kernel_symbol *symbol)
{
	const struct entry *entries = (const struct entry *)kernel->entries->data, *entry;
	const struct mt_span *module = mt_spans__find(kernel->modules, address, NULL);
	unsigned int low = 0, high = kernel->entries->len;

	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (entries[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	entry = &entries[low - 1];
	/* Symbols have no sizes, so the nearest may be far from code that came later, as BPF does.
	 */
	if (!entry->name || (entry->module ? !module || entry->address < module->start :
					     address < kernel->stext || address >= kernel->etext))
		return false;
	*symbol = (struct mt_kernel_symbol){ entry->address, kernel->names->str + entry->name,
					     entry->module ? kernel->names->str + entry->module :
							     NULL };
	/* A module's size includes its data, which lies elsewhere: BPF may be in that range. */
	return g_strcmp0(symbol->module, "[bpf]") != 0;
}

void mt_kernel__for_each_function(const struct mt_kernel *kernel,
				  void (*visit)(const char *name, __u64 start, __u64 size,
						void *context),
				  void *context)
{
	const struct entry *entry = (const struct entry *)kernel->entries->data;

	/* A function ends where the next begins, aliases apart. */
	for (unsigned int i = 0, next = 0; i < kernel->entries->len; i++) {
		while (next < kernel->entries->len && entry[next].address <= entry[i].address)
			next++;
		if (next < kernel->entries->len && entry[i].name && !entry[i].module)
			visit(kernel->names->str + entry[i].name, entry[i].address,
			      entry[next].address - entry[i].address, context);
	}
}

__u64 mt_kernel__landmark(const struct mt_kernel *kernel, const char *name)
{
	return !strcmp(name, "_text") ? kernel->text : !strcmp(name, "_stext") ? kernel->stext : 0;
}
