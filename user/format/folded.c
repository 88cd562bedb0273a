// SPDX-License-Identifier: GPL-2.0
/* What flame graph tools read: a line for each stack, outermost frame first, then its weight. */
#include <string.h>
#include "base/text.h"
#include "format/format.h"
#include "view/stacks.h"

static int compare_lines(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

static gboolean put_line(void *stack, void *weight, void *file)
{
	g_autofree char *text = mt_text__printable(stack);

	fprintf(file, "%s %zu\n", text, GPOINTER_TO_SIZE(weight));
	return FALSE;
}

/* The command is the outermost frame. */
static char *line_of(const struct mt_table *table, unsigned int row)
{
	const struct mt_value *comm = mt_table__value(table, row, mt_table__find(table, "comm"));
	g_autofree char *root = mt_frame__name(comm->known ? comm->text : NULL);

	return g_strconcat(root, MT_FRAME_SEPARATOR, mt_table__value(table, row, 0)->text, NULL);
}

static int print_folded(const struct mt_report *report, const struct mt_output *output)
{
	const struct mt_table *table = mt_report__find(report, MT_STACKS_TABLE);
	g_autoptr(GTree) weights = g_tree_new_full(compare_lines, NULL, g_free, NULL);

	for (unsigned int row = 0; row < mt_table__rows(table); row++) {
		gsize weight = mt_table__value(table, row, table->columns->len - 1)->number;
		char *line;

		if (!weight)
			continue;
		line = line_of(table, row);
		weight += GPOINTER_TO_SIZE(g_tree_lookup(weights, line));
		g_tree_insert(weights, line, GSIZE_TO_POINTER(weight));
	}
	g_tree_foreach(weights, put_line, output->file);
	mt_format__warn_of_limits(report, output);
	return 0;
}

const struct mt_format mt_format_folded = {
	.name = "folded",
	.needs_stacks = true,
	.print = print_folded,
};
