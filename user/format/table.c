// SPDX-License-Identifier: GPL-2.0
/* The report on a terminal. */
#include <string.h>
#include "base/text.h"
#include "format/draw.h"
#include "format/format.h"

#define PAGE_WIDTH   100
#define GAP	     2
#define INDENT	     4
#define BAR_WIDTH    20
#define LEAST_BAR    8
#define LEAST_TEXT   12 /* holds any level, and a container's short id */
#define LEGIBLE_TEXT 24

struct page {
	FILE *file;
	bool colour;
	unsigned int width;
	bool has_text;
	bool has_byte_map;
};

/* A column that is shown. */
struct slot {
	unsigned int column;
	enum mt_type type;
	char *heading;
	unsigned int width, least, used;
	double peak;
};

static bool is_drawn(const struct mt_value *value, enum mt_type type)
{
	return !value->is_text && (type == MT_TYPE_BAR || mt_type__has_segments(type));
}

static char *cell_text(const struct mt_value *value, const struct slot *slot, unsigned int width)
{
	g_autofree char *text = NULL;

	if (!is_drawn(value, slot->type)) {
		text = mt_words__value(value, slot->type);
		return value->is_text ? mt_draw__text(text, width) : g_steal_pointer(&text);
	}
	if (!value->known)
		return g_strdup(slot->type == MT_TYPE_MIX ? "-" : "");
	if (slot->type == MT_TYPE_BAR)
		return mt_draw__bar(value->real, MIN(width, BAR_WIDTH));
	if (slot->type == MT_TYPE_MIX)
		return mt_draw__mix(value->segments, width, false);
	if (slot->type == MT_TYPE_BYTEMAP)
		return mt_draw__bytes(value->segments, width);
	if (slot->type == MT_TYPE_HISTOGRAM)
		return mt_draw__histogram(value->segments, width);
	return mt_draw__series(value->segments, slot->peak, width);
}

static struct slot measure(const struct mt_table *table, unsigned int column)
{
	const struct mt_column *about = mt_table__column_at(table, column);
	struct slot slot = { column, about->type, mt_text__printable(about->heading) };

	slot.width = slot.least = mt_draw__width(slot.heading);
	if (slot.type == MT_TYPE_SERIES)
		slot.peak = mt_table__peak(table, column);
	if (slot.type == MT_TYPE_BAR) {
		slot.width = MAX(slot.width, BAR_WIDTH);
		slot.least = MAX(slot.least, LEAST_BAR);
		return slot;
	}
	for (unsigned int row = 0; row < mt_table__rows(table); row++) {
		const struct mt_value *value = mt_table__value(table, row, column);
		g_autofree char *full = cell_text(value, &slot, G_MAXINT);
		g_autofree char *tight = cell_text(value, &slot, LEAST_TEXT);

		slot.width = MAX(slot.width, mt_draw__width(full));
		slot.least = MAX(slot.least, mt_draw__width(tight));
	}
	return slot;
}

static void clear_slot(void *slot)
{
	g_free(((struct slot *)slot)->heading);
}

static unsigned int total_width(const GArray *slots)
{
	unsigned int total = 0;

	for (unsigned int i = 0; i < slots->len; i++)
		total += g_array_index(slots, struct slot, i).width + (i ? GAP : 0);
	return total;
}

/* Takes from the widest columns, down to @floor, until the table fits. */
static void narrow(GArray *slots, unsigned int room, bool bars, unsigned int floor)
{
	while (total_width(slots) > room) {
		struct slot *widest = NULL;

		for (unsigned int i = 0; i < slots->len; i++) {
			struct slot *slot = &g_array_index(slots, struct slot, i);

			if ((slot->type == MT_TYPE_BAR) == bars &&
			    slot->width > MAX(slot->least, floor) &&
			    (!widest || slot->width > widest->width))
				widest = slot;
		}
		if (!widest)
			return;
		widest->width = MIN(widest->width - 1, MAX(room, widest->least));
	}
}

/* Bars and mixes seldom fill the width that they are drawn for. */
static void trim(const struct mt_table *table, struct slot *slot)
{
	slot->used = mt_draw__width(slot->heading);
	for (unsigned int row = 0; row < mt_table__rows(table); row++) {
		g_autofree char *text =
			cell_text(mt_table__value(table, row, slot->column), slot, slot->width);

		slot->used = MAX(slot->used, mt_draw__width(text));
	}
}

/* A bar repeats a number, so it gives way before names become hard to read. */
static GArray *lay_out(const struct mt_table *table, unsigned int room)
{
	GArray *slots = g_array_new(FALSE, FALSE, sizeof(struct slot));

	g_array_set_clear_func(slots, clear_slot);
	for (unsigned int column = 0; column < table->columns->len; column++) {
		if (mt_table__column_at(table, column)->type != MT_TYPE_TABLE &&
		    mt_table__shows(table, column)) {
			struct slot slot = measure(table, column);

			g_array_append_val(slots, slot);
		}
	}
	narrow(slots, room, true, 0);
	narrow(slots, room, false, LEGIBLE_TEXT);
	for (unsigned int i = slots->len; i-- > 0 && total_width(slots) > room;)
		if (g_array_index(slots, struct slot, i).type == MT_TYPE_BAR)
			g_array_remove_index(slots, i);
	narrow(slots, room, false, 0);
	for (unsigned int i = 0; i < slots->len; i++)
		trim(table, &g_array_index(slots, struct slot, i));
	return slots;
}

static char *styled_cell(const struct mt_table *table, unsigned int row, const struct slot *slot)
{
	const struct mt_value *value = mt_table__value(table, row, slot->column);
	const char *tint = mt_reach_colours[mt_reach__of(mt_table__level(table, row))];
	g_autofree char *text = NULL;

	if (slot->type == MT_TYPE_MIX && value->known && !value->is_text)
		return mt_draw__mix(value->segments, slot->width, true);
	text = cell_text(value, slot, slot->width);
	if (slot->type == MT_TYPE_BAR && tint)
		return g_strconcat(tint, text, MT_PLAIN, NULL);
	return g_steal_pointer(&text);
}

/* The headings for a @row of -1. */
static char *line_of(const struct mt_table *table, const GArray *slots, long row, bool colour)
{
	GString *line = g_string_new(NULL);

	for (unsigned int i = 0; i < slots->len; i++) {
		const struct slot *slot = &g_array_index(slots, struct slot, i);
		g_autofree char *plain =
			row < 0 ? g_strdup(slot->heading) :
				  cell_text(mt_table__value(table, row, slot->column), slot,
					    slot->width);
		g_autofree char *styled = colour ? styled_cell(table, row, slot) : NULL;
		int spare = slot->used - mt_draw__width(plain);
		int before = mt_type__is_numeric(slot->type) ? spare : 0;

		g_string_append_printf(line, "%*s%s%*s", before, "", styled ?: plain,
				       spare - before + GAP, "");
	}
	return g_strchomp(g_string_free(line, FALSE));
}

static void put_line(struct page *page, unsigned int indent, const char *style, const char *text)
{
	bool styled = page->colour && style;

	fprintf(page->file, "%*s%s%s%s\n", *text ? indent : 0, "", styled ? style : "", text,
		styled ? MT_PLAIN : "");
	page->has_text = true;
}

static void begin_block(struct page *page)
{
	if (page->has_text)
		fputc('\n', page->file);
}

/* Wraps at spaces, with later lines under the first word after @label. */
static void put_sentence(struct page *page, unsigned int indent, const char *style,
			 const char *label, const char *sentence)
{
	g_autofree char *safe = mt_text__printable(sentence);
	g_auto(GStrv) words = g_strsplit(safe, " ", -1);
	g_autoptr(GString) line = g_string_new(label);
	unsigned int margin = strlen(label), room = page->width - indent - margin, used = 0;

	for (char **at = words; *at; at++) {
		g_autofree char *word = mt_draw__text(*at, room);
		unsigned int width = mt_draw__width(word);

		if (used && used + 1 + width > room) {
			put_line(page, indent, style, g_strchomp(line->str));
			g_string_printf(line, "%*s", margin, "");
			used = 0;
		}
		g_string_append_printf(line, "%s%s", used ? " " : "", word);
		used += !!used + width;
	}
	put_line(page, indent, style, line->str);
}

static void put_table(struct page *page, const struct mt_table *table, unsigned int indent);

static bool put_details(struct page *page, const struct mt_table *table, unsigned int row,
			unsigned int indent)
{
	bool any = false;

	for (unsigned int column = 0; column < table->columns->len; column++) {
		const struct mt_column *about = mt_table__column_at(table, column);
		const struct mt_value *value = mt_table__value(table, row, column);

		if (about->type != MT_TYPE_TABLE || !about->heading || !value->known)
			continue;
		if (value->is_text)
			put_sentence(page, indent, NULL, "", value->text);
		else
			put_table(page, value->table, indent);
		any = any || value->is_text || mt_table__rows(value->table);
	}
	return any;
}

static void put_table(struct page *page, const struct mt_table *table, unsigned int indent)
{
	g_autoptr(GArray) slots = lay_out(table, page->width - indent);
	g_autofree char *headings = line_of(table, slots, -1, false);
	bool after_details = false;

	for (unsigned int i = 0; i < slots->len; i++)
		page->has_byte_map |= g_array_index(slots, struct slot, i).type == MT_TYPE_BYTEMAP;
	if (*headings)
		put_line(page, indent, MT_FAINT, headings);
	for (unsigned int row = 0; slots->len && row < mt_table__rows(table); row++) {
		g_autofree char *line = line_of(table, slots, row, page->colour);

		if (after_details)
			begin_block(page);
		put_line(page, indent, NULL, line);
		after_details = put_details(page, table, row, indent + INDENT);
	}
}

static void put_sentences(struct page *page, const GPtrArray *sentences, const char *label)
{
	if (sentences->len)
		begin_block(page);
	mt_for_each(char, sentence, sentences)
		put_sentence(page, 0, NULL, label, sentence);
}

static void put_causes(struct page *page, const GPtrArray *causes)
{
	mt_for_each(struct mt_cause, cause, causes) {
		g_autofree char *head = mt_words__cause(cause);

		begin_block(page);
		put_sentence(page, 0, MT_BOLD, "", head);
		put_sentence(page, GAP, NULL, "Why: ", cause->evidence);
		put_sentence(page, GAP, NULL, "Fix: ", cause->fix);
	}
}

static void put_time(struct page *page, const struct mt_output *output)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *time = g_date_time_format(now, "%T");
	g_autoptr(GString) rule = g_string_new(NULL);

	g_string_printf(rule, "── %s, interval %u ", time, output->printed + 1);
	for (unsigned int at = mt_draw__width(rule->str); at < PAGE_WIDTH; at++)
		g_string_append(rule, "─");
	begin_block(page);
	put_line(page, 0, MT_FAINT, rule->str);
}

static int print_table(const struct mt_report *report, const struct mt_output *output)
{
	struct page page = { output->file, output->colour, MAX(output->columns, PAGE_WIDTH),
			     output->printed };

	if (output->series)
		put_time(&page, output);
	put_causes(&page, report->causes);
	if (report->verdict) {
		begin_block(&page);
		put_sentence(&page, 0, report->causes->len ? NULL : MT_BOLD, "", report->verdict);
	}
	mt_for_each(struct mt_table, table, report->tables) {
		if (!table->title || !mt_table__rows(table))
			continue;
		begin_block(&page);
		if (*table->title)
			put_sentence(&page, 0, MT_BOLD, "", table->title);
		put_table(&page, table, 0);
	}
	if (page.has_byte_map) {
		begin_block(&page);
		put_sentence(&page, 0, MT_FAINT, "",
			     "In a line's bytes each thread has a letter, a capital where it "
			     "writes; * is more than one thread.");
	}
	put_sentences(&page, report->findings, report->findings->len > 1 ? "* " : "");
	put_sentences(&page, report->notes, "Note: ");
	if (report->profile) {
		g_autofree char *status = mt_words__status(report->profile);

		begin_block(&page);
		put_sentence(&page, 0, mt_words__has_losses(report->profile) ? MT_BOLD : MT_FAINT,
			     "", status);
	}
	return 0;
}

const struct mt_format mt_format_table = {
	.name = "table",
	.for_people = true,
	.repeats = true,
	.print = print_table,
};
