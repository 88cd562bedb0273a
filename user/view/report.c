// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdarg.h>
#include "base/text.h"
#include "view/report.h"

const char *mt_report__keep(struct mt_report *report, const char *text)
{
	return text ? g_string_chunk_insert_const(report->strings, text) : NULL;
}

static const char *keep_and_free(struct mt_report *report, char *text)
{
	const char *kept = mt_report__keep(report, text);

	g_free(text);
	return kept;
}

static void free_table(void *data)
{
	struct mt_table *table = data;

	mt_table__drop_rows(table);
	for (unsigned int i = 0; i < table->columns->len; i++)
		g_array_unref(mt_table__column_at(table, i)->values);
	g_array_unref(table->columns);
	g_free(table);
}

struct mt_report *mt_report__new(const struct mt_profile *profile, const char *view)
{
	struct mt_report *report = g_new0(struct mt_report, 1);

	report->profile = profile;
	report->strings = g_string_chunk_new(4096);
	report->view = mt_report__keep(report, view);
	report->tables = g_ptr_array_new_with_free_func(free_table);
	report->details = g_ptr_array_new_with_free_func(free_table);
	report->sections = g_ptr_array_new_with_free_func((GDestroyNotify)mt_report__free);
	report->causes = g_ptr_array_new_with_free_func(g_free);
	report->findings = g_ptr_array_new();
	report->notes = g_ptr_array_new();
	report->fields = json_object();
	if (profile)
		mt_for_each(char, note, profile->notes)
			mt_report__note(report, "%s", note);
	return report;
}

void mt_report__free(struct mt_report *report)
{
	if (!report)
		return;
	g_ptr_array_unref(report->tables);
	g_ptr_array_unref(report->details);
	g_ptr_array_unref(report->sections);
	g_ptr_array_unref(report->causes);
	g_ptr_array_unref(report->findings);
	g_ptr_array_unref(report->notes);
	json_decref(report->fields);
	g_string_chunk_free(report->strings);
	g_free(report);
}

G_GNUC_PRINTF(3, 0)
static void add_sentence(struct mt_report *report, GPtrArray *list, const char *format,
			 va_list args)
{
	const char *sentence = keep_and_free(report, g_strdup_vprintf(format, args));

	if (!g_ptr_array_find(list, sentence, NULL))
		g_ptr_array_add(list, (char *)sentence);
}

void mt_report__finding(struct mt_report *report, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_sentence(report, report->findings, format, args);
	va_end(args);
}

void mt_report__note(struct mt_report *report, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_sentence(report, report->notes, format, args);
	va_end(args);
}

const char *mt_report__printf(struct mt_report *report, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	return keep_and_free(report, text);
}

const char *mt_report__count(struct mt_report *report, __u64 count)
{
	return keep_and_free(report, mt_text__count(count));
}

const char *mt_report__bytes(struct mt_report *report, __u64 bytes)
{
	return keep_and_free(report, mt_text__bytes(bytes));
}

static struct mt_table *new_table(struct mt_report *report, GPtrArray *owner)
{
	struct mt_table *table = g_new0(struct mt_table, 1);

	table->report = report;
	table->columns = g_array_new(FALSE, FALSE, sizeof(struct mt_column));
	g_ptr_array_add(owner, table);
	return table;
}

struct mt_table *mt_report__table(struct mt_report *report, const char *name, const char *title)
{
	struct mt_table *table = new_table(report, report->tables);

	table->name = mt_report__keep(report, name);
	table->title = mt_report__keep(report, title);
	return table;
}

struct mt_table *mt_report__find(const struct mt_report *report, const char *name)
{
	mt_for_each(struct mt_table, table, report->tables)
		if (!g_strcmp0(table->name, name))
			return table;
	return NULL;
}

static void clear_segments(void *data)
{
	struct mt_value *value = data;

	if (value->known && !value->is_text)
		g_array_unref(value->segments);
}

void mt_table__add_row(struct mt_table *table)
{
	table->nr_rows++;
	table->next_column = 0;
}

void mt_table__drop_rows(struct mt_table *table)
{
	for (unsigned int i = 0; i < table->columns->len; i++)
		g_array_set_size(mt_table__column_at(table, i)->values, 0);
	table->nr_rows = 0;
}

/* The next column like that one. If there is none, it is made at this place in the row. */
static GArray *values_of(MT_PUT_AT, enum mt_type type)
{
	struct mt_column column;

	for (unsigned int i = table->next_column; i < table->columns->len; i++) {
		column = *mt_table__column_at(table, i);
		if (column.type == type && !g_strcmp0(column.name, name) &&
		    (name || !g_strcmp0(column.heading, heading))) {
			table->next_column = i + 1;
			return column.values;
		}
	}
	g_assert(!name || mt_table__find(table, name) < 0);
	column = (struct mt_column){ mt_report__keep(table->report, name),
				     mt_report__keep(table->report, heading), type,
				     g_array_new(FALSE, TRUE, sizeof(struct mt_value)) };
	if (mt_type__has_segments(type))
		g_array_set_clear_func(column.values, clear_segments);
	g_array_insert_val(table->columns, table->next_column++, column);
	return column.values;
}

static void put(MT_PUT_AT, enum mt_type type, struct mt_value value)
{
	GArray *values = g_array_set_size(values_of(table, name, heading, type), table->nr_rows);

	g_array_index(values, struct mt_value, table->nr_rows - 1) = value;
}

void mt_put_text_as(MT_PUT_AT, enum mt_type type, const char *text)
{
	put(table, name, heading, type,
	    (struct mt_value){ text, text, .text = mt_report__keep(table->report, text) });
}

void mt_put_number_as(MT_PUT_AT, enum mt_type type, __u64 number)
{
	put(table, name, heading, type,
	    (struct mt_value){ number != MT_UNKNOWN, .number = number });
}

void mt_put_real_as(MT_PUT_AT, enum mt_type type, double real)
{
	put(table, name, heading, type, (struct mt_value){ isfinite(real), .real = real });
}

void mt_put_segments(MT_PUT_AT, enum mt_type type, const struct mt_segment *segments,
		     unsigned int count)
{
	struct mt_value value = { .known = count };

	if (count)
		value.segments = g_array_sized_new(FALSE, FALSE, sizeof(*segments), count);
	for (unsigned int i = 0; i < count; i++) {
		struct mt_segment kept = { mt_report__keep(table->report, segments[i].name),
					   segments[i].amount };

		g_array_append_val(value.segments, kept);
	}
	put(table, name, heading, type, value);
}

struct mt_table *mt_put_table(MT_PUT_AT)
{
	struct mt_table *details = new_table(table->report, table->report->details);

	put(table, name, heading, MT_TYPE_TABLE, (struct mt_value){ true, .table = details });
	return details;
}

void mt_put_label(struct mt_table *table, const char *heading, const struct mt_row *row,
		  enum mt_dim dim)
{
	union mt_label label = mt_row__label(row, dim);
	enum mt_dim_kind kind = mt_dims[dim].kind;
	enum mt_type type = kind == MT_KIND_NUMBER  ? MT_TYPE_ID :
			    kind == MT_KIND_ADDRESS ? MT_TYPE_ADDRESS :
						      MT_TYPE_TEXT;

	if (mt_label__known(label) && type != MT_TYPE_TEXT)
		mt_put_number_as(table, mt_dims[dim].name, heading, type, label.number);
	else
		mt_put_text_as(table, mt_dims[dim].name, heading, type, mt_label__text(dim, label));
}

unsigned int mt_table__rows(const struct mt_table *table)
{
	return table->nr_rows;
}

const struct mt_column *mt_table__column_at(const struct mt_table *table, unsigned int column)
{
	return &g_array_index(table->columns, struct mt_column, column);
}

const struct mt_value *mt_table__value(const struct mt_table *table, unsigned int row,
				       unsigned int column)
{
	static const struct mt_value unknown;
	const GArray *values = mt_table__column_at(table, column)->values;

	return row < values->len ? &g_array_index(values, struct mt_value, row) : &unknown;
}

int mt_table__find(const struct mt_table *table, const char *name)
{
	for (unsigned int column = 0; column < table->columns->len; column++)
		if (!g_strcmp0(mt_table__column_at(table, column)->name, name))
			return column;
	return -1;
}

bool mt_table__column_is_empty(const struct mt_table *table, unsigned int column)
{
	for (unsigned int row = 0; row < mt_table__rows(table); row++)
		if (mt_table__value(table, row, column)->known)
			return false;
	return true;
}
