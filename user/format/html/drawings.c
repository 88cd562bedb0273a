// SPDX-License-Identifier: GPL-2.0
/* Values that are pictures. The style sheet gives them their colours. */
#include <math.h>
#include "format/html/html.h"

#define AXIS_MARKS 5
/* A smaller segment of a mix is named only when pointed at. */
#define LEAST_NAMED 0.005

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define mt_for_each_segment(segment, segments)                                               \
	for (const struct mt_segment *segment = (const struct mt_segment *)(segments)->data; \
	     (segment) < (const struct mt_segment *)(segments)->data + (segments)->len;      \
	     (segment)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Opens an element that takes its colour from what @name names. */
static void open_segment(FILE *file, const char *name)
{
	fputs("<i", file);
	mt_html__attribute(file, "data-part", name);
}

static void put_tip(FILE *file, const char *name, const char *amount)
{
	fputs(" title=\"", file);
	mt_html__text(file, name ?: "");
	fputs(name ? ": " : "", file);
	mt_html__text(file, amount);
	fputc('"', file);
}

static void put_bar(FILE *file, const struct mt_table *table, unsigned int row, double share)
{
	fputs("<div class=\"bar\">", file);
	if (share > 0) {
		open_segment(file, mt_table__level(table, row));
		fprintf(file, " style=\"width:%.2f%%\"></i>", MIN(share, 1) * 100);
	}
	fputs("</div>", file);
}

/* For a segment that the style sheet does not know: the same in every row. */
static unsigned int hue_of(const char *name)
{
	return g_str_hash(name ?: "") % MT_NR_HUES;
}

static void put_mix(FILE *file, const GArray *segments)
{
	fputs("<div class=\"bar mix\">", file);
	mt_for_each_segment(segment, segments) {
		g_autofree char *percent = mt_words__percent(segment->amount, 1);

		if (!(segment->amount > 0))
			continue;
		open_segment(file, segment->name);
		put_tip(file, segment->name, percent);
		fprintf(file, " class=\"hue%u\" style=\"width:%.2f%%\"></i>", hue_of(segment->name),
			segment->amount * 100);
	}
	fputs("</div><div class=\"legend\">", file);
	mt_for_each_segment(segment, segments) {
		g_autofree char *percent = mt_words__percent(segment->amount, 0);
		g_autofree char *text = g_strjoin(" ", segment->name ?: "-", percent, NULL);

		if (!(segment->amount > LEAST_NAMED))
			continue;
		fputs("<span>", file);
		open_segment(file, segment->name);
		fprintf(file, " class=\"hue%u\"></i>", hue_of(segment->name));
		mt_html__text(file, text);
		fputs("</span> ", file);
	}
	fputs("</div>", file);
}

static char *amount_text(const struct mt_table *table, double amount)
{
	struct mt_value value = { .known = true, .real = amount };

	if (table->series_type == MT_TYPE_BYTES)
		value.number = fmin(fmax(amount, 0), 0x1p63);
	return mt_words__value(&value, table->series_type ?: MT_TYPE_REAL);
}

void mt_html__scale(FILE *file, const struct mt_table *table, double peak)
{
	g_autofree char *most = amount_text(table, peak);

	fprintf(file, "<div class=\"scale legend\"><span>0 <i class=\"ramp\"></i>%s ", most);
	mt_html__text(file, table->series_unit ?: "");
	fputs("</span> <span><i class=\"unseen\"></i>not seen</span></div>", file);
}

static void put_series(FILE *file, const struct mt_table *table, const GArray *segments,
		       double peak)
{
	fputs("<div class=\"series\">", file);
	mt_for_each_segment(segment, segments) {
		g_autofree char *number = amount_text(table, fmax(segment->amount, 0));
		g_autofree char *amount = g_strjoin(" ", number, table->series_unit, NULL);

		fputs("<i", file);
		put_tip(file, segment->name, isnan(segment->amount) ? "not seen" : amount);
		if (segment->amount > 0)
			fprintf(file, " style=\"--shade:%.2f\"",
				0.12 + 0.88 * segment->amount / peak);
		fputs(isnan(segment->amount) ? " class=\"unseen\"></i>" : "></i>", file);
	}
	fputs("</div>", file);
}

static void put_histogram(FILE *file, const GArray *segments, const char *level)
{
	double peak = 0;

	mt_for_each_segment(segment, segments)
		peak = fmax(peak, segment->amount);
	fputs("<div class=\"histogram\">", file);
	mt_for_each_segment(segment, segments) {
		g_autofree char *percent = mt_words__percent(segment->amount, 1);

		open_segment(file, level);
		put_tip(file, segment->name, percent);
		fprintf(file, " style=\"height:%.0f%%\"></i>",
			segment->amount > 0 ? 4 + 96 * segment->amount / peak : 0);
	}
	fputs("</div>", file);
}

static void open_byte(FILE *file, char letter)
{
	if (g_ascii_isalpha(letter))
		fprintf(file, "<i class=\"hue%d %s\"", (g_ascii_tolower(letter) - 'a') % MT_NR_HUES,
			g_ascii_isupper(letter) ? "written" : "read");
	else
		fprintf(file, "<i class=\"%s\"", letter == '*' ? "shared" : "unused");
}

static void put_bytes(FILE *file, const GArray *segments)
{
	static const char *const uses[] = { "not seen in use", "read", "written" };
	const struct mt_segment *bytes = (const struct mt_segment *)segments->data;
	g_autofree char *letters = mt_words__bytes(segments);
	bool named[128] = { ['.'] = true };

	fputs("<div class=\"bytes\">", file);
	for (unsigned int i = 0; i < segments->len; i++) {
		g_autofree char *tip = g_strdup_printf(
			"byte %u, %s", i,
			uses[(letters[i] != '.') + (bytes[i].amount == MT_BYTE_WRITTEN)]);

		open_byte(file, letters[i]);
		put_tip(file, bytes[i].name, tip);
		if (i % 8 == 0)
			fprintf(file, " data-offset=\"%u\"", i);
		fputs("></i>", file);
	}
	fputs("</div><div class=\"legend\">", file);
	for (unsigned int i = 0; i < segments->len; i++) {
		if (named[(int)letters[i]])
			continue;
		named[(int)letters[i]] = true;
		fputs("<span>", file);
		open_byte(file, letters[i]);
		fputs("></i>", file);
		mt_html__text(file, letters[i] == '*' ? "more than one" : bytes[i].name);
		if (letters[i] != '*')
			fputs(g_ascii_isupper(letters[i]) ? " writes" : " reads", file);
		fputs("</span> ", file);
	}
	fputs("</div>", file);
}

void mt_html__drawing(FILE *file, const struct mt_table *table, unsigned int row,
		      unsigned int column, double peak)
{
	const struct mt_value *value = mt_table__value(table, row, column);

	switch (mt_table__column_at(table, column)->type) {
	case MT_TYPE_MIX:
		put_mix(file, value->segments);
		break;
	case MT_TYPE_SERIES:
		put_series(file, table, value->segments, peak);
		break;
	case MT_TYPE_HISTOGRAM:
		put_histogram(file, value->segments, mt_table__level(table, row));
		break;
	case MT_TYPE_BYTEMAP:
		put_bytes(file, value->segments);
		break;
	default:
		put_bar(file, table, row, value->real);
	}
}

void mt_html__axis(FILE *file, const struct mt_table *table, unsigned int column)
{
	const GArray *segments = NULL;

	for (unsigned int row = 0; row < mt_table__rows(table) && !segments; row++) {
		const struct mt_value *value = mt_table__value(table, row, column);

		if (value->known && !value->is_text)
			segments = value->segments;
	}
	if (!segments)
		return;
	fputs("<div class=\"axis\">", file);
	for (unsigned int i = 0; i < segments->len;
	     i += (segments->len + AXIS_MARKS - 1) / AXIS_MARKS) {
		fprintf(file, "<span style=\"left:%.2f%%\">", 100.0 * i / segments->len);
		mt_html__text(file, g_array_index(segments, struct mt_segment, i).name ?: "");
		fputs("</span>", file);
	}
	fputs("</div>", file);
}
