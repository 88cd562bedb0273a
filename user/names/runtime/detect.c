// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <string.h>
#include "names/image.h"
#include "names/runtime/detect.h"
#include "names/runtime/managed.h"
#include "names/runtime/runtime.h"

/*
 * A runtime may map some of its code a second time, so this takes the largest part. No pattern
 * starts with a wildcard.
 */
static bool find_file(const GArray *mappings, const char *pattern, struct mt_mapping *code)
{
	*code = (struct mt_mapping){};
	for (unsigned int i = 0; i < mappings->len; i++) {
		const struct mt_mapping *mapping = &g_array_index(mappings, struct mt_mapping, i);
		const char *name = strrchr(mapping->object->name, '/');

		if (name && name[1] == *pattern &&
		    mapping->end - mapping->start > code->end - code->start &&
		    (g_str_equal(pattern, name + 1) || !fnmatch(pattern, name + 1, 0)))
			*code = *mapping;
	}
	return code->object;
}

int mt_runtime__detect(struct mt_tasks *tasks, const struct mt_when *when, struct mt_mapping *code)
{
	g_autoptr(GArray) mappings = mt_tasks__code_mappings(tasks, when);

	for (int i = 0; mappings && mt_runtimes[i]; i++) {
		const struct mt_managed *managed = mt_runtimes[i]->managed;

		for (int j = 0; managed && managed->files[j]; j++)
			if (find_file(mappings, managed->files[j], code))
				return mt_tasks__find(tasks, when, code->start, code) ? i : -1;
	}
	return -1;
}

const char *mt_runtime__name(struct mt_symbols *symbols, const struct mt_when *when)
{
	struct mt_tasks *tasks = mt_symbols__tasks(symbols);
	g_autoptr(GArray) mappings = NULL;
	g_autofree char *pattern = NULL;
	const struct mt_image *image;
	struct mt_mapping code;
	int managed = mt_runtime__detect(tasks, when, &code);

	if (managed >= 0)
		return mt_runtimes[managed]->name;
	pattern = g_strdup(mt_tasks__program(tasks, when));
	mappings = mt_tasks__code_mappings(tasks, when);
	if (!pattern || !find_file(mappings, pattern, &code) ||
	    !mt_tasks__find(tasks, when, code.start, &code))
		return NULL;
	image = mt_symbols__image(symbols, code.object);
	return image ? mt_image__runtime(image) : NULL;
}
