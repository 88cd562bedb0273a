// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include "base/error.h"
#include "base/text.h"
#include "format/format.h"
#include "format/json.h"

/* A spreadsheet runs a cell that starts like this, even in quotes. */
static bool looks_like_formula(const char *text)
{
	text += strspn(text, " ");
	return *text && strchr("=+-@", *text);
}

static void put_text(FILE *file, const char *bytes)
{
	g_autofree char *text = mt_text__printable(bytes);
	bool quoted = strpbrk(text, "\",;");

	fprintf(file, "%s%s", quoted ? "\"" : "", looks_like_formula(text) ? "'" : "");
	for (const char *at = text; *at; at++) {
		if (*at == '"')
			fputc('"', file);
		fputc(*at, file);
	}
	fputs(quoted ? "\"" : "", file);
}

/* As in JSON, which is also how a cell holds a list. Unknown is an empty cell. */
static void put_value(FILE *file, const struct mt_value *value, enum mt_type type)
{
	json_auto_t *json = mt_json__value(value, type);

	if (json_is_string(json)) {
		put_text(file, json_string_value(json));
	} else if (json_is_array(json) || json_is_object(json)) {
		char *text = json_dumps(json, MT_JSON_FLAGS | JSON_COMPACT);

		put_text(file, text);
		free(text);
	} else if (!json_is_null(json)) {
		json_dumpf(json, file, MT_JSON_FLAGS);
	}
}

/* The header for a @row of -1. */
static void put_record(FILE *file, const struct mt_table *table, long row, const char *prefix)
{
	unsigned int fields = 0;

	fputs(prefix, file);
	for (unsigned int i = 0; i < table->columns->len; i++) {
		const struct mt_column *column = mt_table__column_at(table, i);

		if (!column->name)
			continue;
		fputs(fields++ ? "," : "", file);
		if (row < 0)
			put_text(file, column->name);
		else
			put_value(file, mt_table__value(table, row, i), column->type);
	}
	fputc('\n', file);
}

static int print_csv(const struct mt_report *report, const struct mt_output *output)
{
	const struct mt_table *table = mt_report__find(report, "rows");
	g_autofree char *now = mt_json__now();
	g_autofree char *interval = g_strdup_printf("%u,%s,", output->printed + 1, now);

	if (!table)
		return mt_fail(MT_EXIT_USAGE, "%s has no rows to print as CSV; try -f json",
			       report->view);
	if (!output->printed)
		put_record(output->file, table, -1, output->series ? "interval,time," : "");
	for (unsigned int row = 0; row < mt_table__rows(table); row++)
		put_record(output->file, table, row, output->series ? interval : "");
	mt_format__warn_of_limits(report, output);
	return 0;
}

const struct mt_format mt_format_csv = { .name = "csv", .repeats = true, .print = print_csv };
