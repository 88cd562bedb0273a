// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include <curses.h>
#include "base/text.h"
#include "format/draw.h"
#include "top/screen.h"

#define HEAD_LINES  5
#define FOOT_LINES  3
#define BAR_WIDTH   20
#define SHORT_WIDTH 10
#define NAME_WIDTH  22 /* the least, before other columns give way */
#define MAX_COLUMNS 16
#define GAP	    2

/* A stretch of a bar. Each has its own glyph, for terminals and eyes without colour. */
struct ink {
	const char *name, *glyph, *ascii;
	short colour;
};

/* The first ones are those of enum mt_reach. */
static const struct ink inks[] = {
	[MT_REACH_UNKNOWN] = { "unknown", "?", "?", COLOR_WHITE },
	[MT_REACH_CORE] = { "L1, L2", "░", "-", COLOR_GREEN },
	[MT_REACH_SHARED] = { "L3", "▒", "=", COLOR_CYAN },
	[MT_REACH_MEMORY] = { "DRAM", "▓", "#", COLOR_YELLOW },
	[MT_REACH_FAR] = { "farther", "█", "@", COLOR_RED },
	{ "L1-miss", "1", "1", COLOR_CYAN },
	{ "L2-miss", "2", "2", COLOR_CYAN },
	{ "L3-miss", "3", "3", COLOR_YELLOW },
	{ "load", "█", "#", COLOR_YELLOW },
	{ "store", "▓", "=", COLOR_RED },
	{ "compute", "░", "-", COLOR_GREEN },
	{ "kernel", "·", ".", COLOR_CYAN },
	{ "minor", "░", "-", COLOR_GREEN },
	{ "major", "█", "#", COLOR_RED },
};

static const char *const help[] = {
	"Up Down PgUp PgDn Home End   select a row; also k j b f g G",
	"Enter, Right                 go down: processes, functions, source lines",
	"Esc, Left, Backspace         drop the filter, or else go back up",
	"s, r                         sort by the next column; reverse",
	"/                            show only the names that contain a text",
	"p, Space                     pause the screen; sampling goes on",
	", .   < >                    with -i: one period back or on; ten periods",
	"q, Ctrl-C                    quit",
	"",
	"Figures are of the last five intervals, or of one period with -i.",
	"A share is of all rows at this depth.",
	"A history has a bar for each interval, scaled to the row's own peak.",
};

static const char *const time_help[] = {
	"CPU is in percent of one CPU. Waits is the part of it waiting for DRAM, and ns",
	"one access. Without probes, memory is the part at any access, cache hits too.",
	"Set size is a function's working set; for several, the largest but for a tenth",
	"of their time. ≥ marks a lower bound, ~ a size from inferred addresses.",
};

static bool is_unicode(void)
{
	return g_get_charset(NULL);
}

/* Drawn glyphs get stand-ins, one for one. So does anything else beyond ASCII. */
static char *to_ascii(const char *text)
{
	static const char glyphs[] = "▁▂▃▄▅▆▇█≥…▼▲", stand_ins[] = "_.,-~=*#>~v^";
	GString *ascii = g_string_new(NULL);

	for (; *text; text = g_utf8_next_char(text)) {
		const char *glyph = g_utf8_strchr(glyphs, -1, g_utf8_get_char(text));

		if (glyph)
			g_string_append_c(ascii,
					  stand_ins[g_utf8_pointer_to_offset(glyphs, glyph)]);
		else if (!g_unichar_iszerowidth(g_utf8_get_char(text)))
			g_string_append_c(ascii, *text & 0x80 ? '?' : *text);
	}
	return g_string_free(ascii, FALSE);
}

/* Printable text in at most @width columns. Returns the column after it. */
static int put(int y, int x, int width, const char *text)
{
	g_autofree char *fitted = NULL, *ascii = NULL;

	width = MIN(width, COLS - x);
	if (width <= 0)
		return x;
	fitted = mt_draw__text(text, width);
	ascii = is_unicode() ? NULL : to_ascii(fitted);
	mvaddstr(y, x, ascii ?: fitted);
	return x + mt_draw__width(fitted);
}

static void put_line(int y, attr_t look, const char *text)
{
	attrset(look);
	put(y, 0, COLS, text);
	attrset(A_NORMAL);
}

static unsigned int ink_of(const char *segment)
{
	for (unsigned int ink = MT_NR_REACHES; ink < G_N_ELEMENTS(inks); ink++)
		if (!strcmp(inks[ink].name, segment))
			return ink;
	return mt_reach__of(segment);
}

static void put_ink(int y, int x, unsigned int ink)
{
	attrset(COLOR_PAIR(inks[ink].colour));
	put(y, x, 1, is_unicode() ? inks[ink].glyph : inks[ink].ascii);
	attrset(A_NORMAL);
}

/* Returns the inks of its segments, as a mask. */
static unsigned int put_bar(int y, int x, int width, const GArray *segments)
{
	unsigned int used = 0;
	double reached = 0;
	int drawn = 0;

	for (unsigned int i = 0; i < segments->len; i++) {
		const struct mt_segment *segment = &g_array_index(segments, struct mt_segment, i);

		reached += segment->amount;
		for (; drawn < MIN(lround(reached * width), width); drawn++) {
			put_ink(y, x + drawn, ink_of(segment->name));
			used |= 1U << ink_of(segment->name);
		}
	}
	return used;
}

static void put_history(int y, int x, int width, const GArray *segments)
{
	g_autoptr(GArray) latest = g_array_copy((GArray *)segments);
	g_autofree char *bars = NULL;

	g_array_remove_range(latest, 0, latest->len - width);
	bars = mt_draw__histogram(latest, width);
	put(y, x, width, bars);
}

static int wanted_width(const struct mt_table *table, unsigned int column, bool roomy)
{
	const struct mt_column *about = mt_table__column_at(table, column);
	unsigned int width = strlen("100.0%");

	if (!mt_table__shows(table, column))
		return 0;
	if (about->type == MT_TYPE_MIX)
		return roomy ? BAR_WIDTH : SHORT_WIDTH;
	if (about->type == MT_TYPE_HISTOGRAM)
		return roomy ? MT_TOP_PERIODS : MT_TOP_PERIODS / 2;
	for (unsigned int row = 0; row < mt_table__rows(table); row++) {
		g_autofree char *text =
			mt_words__value(mt_table__value(table, row, column), about->type);

		width = MAX(width, mt_draw__width(text));
	}
	return MAX(width, strlen(about->heading));
}

/* The name takes what the others leave. If that is too little, figures go first, then drawings. */
static void lay_out(const struct mt_top *top, int widths[MAX_COLUMNS])
{
	const struct mt_table *table = top->page->table;

	widths[0] = COLS;
	for (unsigned int column = 1; column < table->columns->len; column++) {
		widths[column] = wanted_width(table, column, COLS >= 110);
		widths[0] -= widths[column] ? widths[column] + GAP : 0;
	}
	for (int drawings = 0; drawings < 2; drawings++)
		for (unsigned int column = table->columns->len - 1; column > 1; column--) {
			if (widths[0] >= NAME_WIDTH || !widths[column] ||
			    column == top->sort_column ||
			    drawings !=
				    mt_type__has_segments(mt_table__column_at(table, column)->type))
				continue;
			widths[0] += widths[column] + GAP;
			widths[column] = 0;
		}
	widths[0] = MAX(widths[0], 1);
}

static void put_cell(int y, int x, int width, enum mt_type type, const char *text)
{
	int spare = mt_type__is_numeric(type) ? MAX(width - (int)mt_draw__width(text), 0) : 0;

	put(y, x + spare, width - spare, text);
}

static int put_time(int x, const struct mt_profile *period)
{
	struct mt_origin whole = mt_origins__whole(period->origins);
	g_autofree char *start = mt_origin__local_time(whole.start_ns),
			*end = mt_origin__local_time(whole.end_ns);
	g_autofree char *text = g_strdup_printf("%s to %s", start, end);

	return put(0, x, COLS, text);
}

static void draw_headings(const struct mt_top *top, const int *widths)
{
	const struct mt_table *table = top->page->table;
	int x = 0;

	for (unsigned int column = 0; column < table->columns->len; column++) {
		const struct mt_column *about = mt_table__column_at(table, column);

		if (!widths[column])
			continue;
		attrset(A_BOLD | (column == top->sort_column ? A_UNDERLINE : 0));
		put_cell(HEAD_LINES - 1, x, widths[column], about->type, about->heading);
		if (column == top->sort_column)
			put(HEAD_LINES - 1,
			    x + (column ? widths[column] : (int)strlen(about->heading)), 1,
			    top->reversed == !column ? "▼" : "▲");
		x += widths[column] + GAP;
	}
	attrset(A_NORMAL);
}

/* Returns the inks that it used. */
static unsigned int draw_row(const struct mt_table *table, unsigned int row, int y,
			     const int *widths)
{
	unsigned int used = 0;
	int x = 0;

	for (unsigned int column = 0; column < table->columns->len; column++) {
		const struct mt_value *value = mt_table__value(table, row, column);
		enum mt_type type = mt_table__column_at(table, column)->type;

		if (!widths[column])
			continue;
		if (value->known && type == MT_TYPE_MIX) {
			used |= put_bar(y, x, widths[column], value->segments);
		} else if (value->known && type == MT_TYPE_HISTOGRAM) {
			put_history(y, x, widths[column], value->segments);
		} else {
			g_autofree char *text = mt_words__value(value, type);

			put_cell(y, x, widths[column], type, text);
		}
		x += widths[column] + GAP;
	}
	return used;
}

static void draw_legend(int y, unsigned int used)
{
	int x = 0;

	for (unsigned int i = 1; i <= G_N_ELEMENTS(inks); i++) {
		unsigned int ink = i % G_N_ELEMENTS(inks);

		if (!(used & 1U << ink))
			continue;
		put_ink(y, x, ink);
		x = put(y, x + 2, COLS, inks[ink].name) + GAP;
	}
}

/* The selected row's bar in figures, and as much of its name as fits. */
static void draw_details(const struct mt_table *table, unsigned int row, int y)
{
	const struct mt_value *bar = mt_table__value(table, row, table->columns->len - 2);
	g_autofree char *name = mt_words__value(mt_table__value(table, row, 0), MT_TYPE_TEXT);
	g_autofree char *mix = bar->known ? mt_draw__mix(bar->segments, COLS * 2 / 3, false) : NULL;
	int x = put(y, 0, COLS - (mix ? (int)mt_draw__width(mix) + GAP : 0), name);

	if (mix)
		put(y, put(y, x, GAP, ": "), COLS, mix);
}

static void draw_table(struct mt_top *top)
{
	const struct mt_table *table = top->page->table;
	const unsigned int *order = (const unsigned int *)top->order->data;
	bool has_foot = LINES > HEAD_LINES + FOOT_LINES;
	unsigned int used = 0, count = top->order->len;
	int widths[MAX_COLUMNS] = {};

	if (!count) {
		put_line(HEAD_LINES, A_NORMAL,
			 mt_table__rows(table) ? "No name matches the filter." :
						 "No samples here lately.");
		return;
	}
	top->rows_shown = MAX(LINES - HEAD_LINES - (has_foot ? FOOT_LINES : 1), 1);
	top->first_shown = MIN(top->first_shown, count - MIN(count, top->rows_shown));
	top->first_shown =
		CLAMP(top->first_shown, top->selected - MIN(top->selected, top->rows_shown - 1),
		      top->selected);
	lay_out(top, widths);
	draw_headings(top, widths);
	for (unsigned int i = 0; i < top->rows_shown && top->first_shown + i < count; i++)
		used |= draw_row(table, order[top->first_shown + i], HEAD_LINES + i, widths);
	mvchgat(HEAD_LINES + top->selected - top->first_shown, 0, widths[0], A_REVERSE, 0, NULL);
	if (!has_foot)
		return;
	draw_details(table, order[top->selected], LINES - 3);
	draw_legend(LINES - 2, used);
}

/* On two lines if need be, because the losses are at its end. */
static void draw_status(const struct mt_profile *recent)
{
	attr_t look = mt_words__has_losses(recent) ? COLOR_PAIR(COLOR_YELLOW) : A_NORMAL;
	g_autofree char *status = mt_words__status(recent);
	char *cut = (int)strlen(status) > COLS ? g_strrstr_len(status, COLS, ", ") : NULL;

	if (cut) {
		cut[1] = '\0';
		put_line(2, look, cut + 2);
	}
	put_line(1, look, status);
}

static void draw_head(const struct mt_top *top)
{
	g_autofree char *trail = mt_trail__text(&top->trail);
	int x;

	attrset(A_BOLD);
	x = put(0, 0, COLS, "memtrace top") + GAP;
	attrset(A_REVERSE);
	if (top->paused)
		x = put(0, x, COLS, "PAUSED") + GAP;
	if (top->trail.is_past && top->page)
		x = put_time(x, top->page->recent) + GAP;
	attrset(A_NORMAL);
	put(0, x, COLS, trail);
	if (top->page) {
		draw_status(top->page->recent);
		put_line(HEAD_LINES - 2, A_NORMAL, top->page->table->title);
	} else if (top->trail.depth) {
		put_line(2, A_NORMAL,
			 top->paused ? "Source lines are looked up from when a process is entered; "
				       "p goes on." :
				       "Looking up source lines.");
	} else {
		put_line(2, A_NORMAL, "Sampling the first interval.");
	}
}

static void draw_prompt(const struct mt_top *top)
{
	g_autofree char *filter = mt_text__printable(top->filter->str);
	g_autofree char *prompt =
		g_strdup_printf("Filter: %s%s", filter, top->typing ? "_" : "  (Esc drops it)");

	move(LINES - 1, 0);
	clrtoeol();
	put_line(LINES - 1, A_BOLD,
		 top->typing || *filter ? prompt :
		 top->trail.is_past ? ", . earlier, later  Enter down  Esc back  s sort  / filter  "
				      "? help  q quit" :
				      "Enter down  Esc back  s sort  r reverse  / filter  p "
				      "pause  ? help  q quit");
}

static void draw_help(const struct mt_top *top)
{
	int y = 2;

	put_line(0, A_BOLD, "Keys of memtrace top; any key goes back");
	for (size_t i = 0; i < G_N_ELEMENTS(help); i++)
		put_line(y++, A_NORMAL, help[i]);
	if (!top->page)
		return;
	for (size_t i = 0;
	     top->page->recent->info.unit == MT_UNIT_NS && i < G_N_ELEMENTS(time_help); i++)
		put_line(y++, A_NORMAL, time_help[i]);
	mt_for_each(char, note, top->page->recent->notes) {
		g_autofree char *printable = mt_text__printable(note);
		g_autofree char *text = to_ascii(printable);

		if (mvaddstr(y + 1, 0, text) == ERR)
			return;
		y = getcury(stdscr);
	}
}

void mt_screen__draw(struct mt_top *top)
{
	erase();
	if (top->helping) {
		draw_help(top);
	} else {
		draw_head(top);
		if (top->page)
			draw_table(top);
		draw_prompt(top);
	}
	refresh();
}
