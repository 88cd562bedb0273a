// SPDX-License-Identifier: GPL-2.0
/*
 * A table on the page. Each row has a tbody of its own, so that its parts and details move with it.
 */
#include "format/html/html.h"

struct slot {
	unsigned int column;
	enum mt_type type;
	double peak;
};

static bool is_drawn(enum mt_type type)
{
	return type == MT_TYPE_BAR || mt_type__has_segments(type);
}

static const char *class_of(enum mt_type type)
{
	if (is_drawn(type))
		return "drawn";
	return mt_type__is_numeric(type) ? "number" : "text";
}

static void put_heading(FILE *file, const struct mt_table *table, const struct slot *slot)
{
	const char *heading = mt_table__column_at(table, slot->column)->heading;
	bool sorts = !is_drawn(slot->type) && *heading && mt_table__rows(table) > 1;

	fprintf(file, "<th scope=\"col\" class=\"%s\">", class_of(slot->type));
	mt_html__element(file, sorts ? "button" : "span", NULL, heading);
	if (slot->type == MT_TYPE_SERIES || slot->type == MT_TYPE_HISTOGRAM)
		mt_html__axis(file, table, slot->column);
	fputs("</th>", file);
}

/* What the script sorts by, since the text is rounded and has units. */
static void put_sort_key(FILE *file, const struct mt_value *value, enum mt_type type)
{
	if (type == MT_TYPE_REAL || type == MT_TYPE_SECONDS || type == MT_TYPE_SHARE ||
	    type == MT_TYPE_SHADE)
		fprintf(file, " data-key=\"%.9g\"", value->real);
	else
		fprintf(file, " data-key=\"%llu\"", value->number);
	if (type == MT_TYPE_SHADE)
		fprintf(file, " style=\"--shade:%.3f\"", value->real);
}

static void put_cell(FILE *file, const struct mt_table *table, unsigned int row,
		     const struct slot *slot)
{
	const struct mt_value *value = mt_table__value(table, row, slot->column);
	bool is_typed = value->known && !value->is_text;

	fprintf(file, "<td class=\"%s%s\"", class_of(slot->type), value->known ? "" : " unknown");
	mt_html__attribute(file, "data-heading", mt_table__column_at(table, slot->column)->heading);
	if (is_typed && !is_drawn(slot->type))
		put_sort_key(file, value, slot->type);
	fputc('>', file);
	if (is_typed && is_drawn(slot->type)) {
		mt_html__drawing(file, table, row, slot->column, slot->peak);
	} else if (value->known || slot->type != MT_TYPE_BAR) {
		g_autofree char *text = mt_words__value(value, slot->type);

		mt_html__text(file, text);
	}
	fputs("</td>", file);
}

static void put_details(FILE *file, const struct mt_table *table, unsigned int row,
			unsigned int span)
{
	for (unsigned int column = 0; column < table->columns->len; column++) {
		const struct mt_column *about = mt_table__column_at(table, column);
		const struct mt_value *value = mt_table__value(table, row, column);

		if (about->type != MT_TYPE_TABLE || !about->heading || !value->known ||
		    (!value->is_text && !mt_table__rows(value->table)))
			continue;
		fprintf(file, "<tr class=\"details\"><td colspan=\"%u\">", span);
		if (value->is_text)
			mt_html__text(file, value->text);
		else
			mt_html__table(file, value->table);
		fputs("</td></tr>", file);
	}
}

/* Views indent a row that is a part of the one above. */
static bool is_part(const struct mt_table *table, unsigned int row)
{
	for (unsigned int column = 0; row && column < table->columns->len; column++) {
		const struct mt_value *value = mt_table__value(table, row, column);

		if (value->is_text && g_str_has_prefix(value->text, "  "))
			return true;
	}
	return false;
}

void mt_html__table(FILE *file, const struct mt_table *table)
{
	g_autofree struct slot *slots = g_new0(struct slot, table->columns->len);
	unsigned int count = 0;
	bool has_headings = false;

	for (unsigned int column = 0; column < table->columns->len; column++) {
		enum mt_type type = mt_table__column_at(table, column)->type;

		if (type != MT_TYPE_TABLE && mt_table__shows(table, column))
			slots[count++] = (struct slot){ column, type,
							type == MT_TYPE_SERIES ?
								mt_table__peak(table, column) :
								0 };
	}
	for (unsigned int i = 0; i < count; i++)
		has_headings |= *mt_table__column_at(table, slots[i].column)->heading != '\0';
	fprintf(file, "<div class=\"grid\"><table><thead%s><tr>", has_headings ? "" : " hidden");
	for (unsigned int i = 0; i < count; i++)
		put_heading(file, table, &slots[i]);
	fputs("</tr></thead>\n", file);
	for (unsigned int row = 0; row < mt_table__rows(table); row++) {
		if (is_part(table, row))
			fputs("<tr class=\"part\">", file);
		else
			fputs(row ? "</tbody>\n<tbody><tr>" : "<tbody><tr>", file);
		for (unsigned int i = 0; i < count; i++)
			put_cell(file, table, row, &slots[i]);
		fputs("</tr>", file);
		put_details(file, table, row, count);
	}
	fputs("</tbody></table></div>\n", file);
	for (unsigned int i = 0; i < count; i++)
		if (slots[i].peak > 0)
			mt_html__scale(file, table, slots[i].peak);
}
