// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include <curses.h>
#include "format/words.h"
#include "top/top.h"

#define SHARE_COLUMN 1
#define ESCAPE	     27
#define DELETE	     127
#define LONG_STEP    10
#define MAX_FILTER   200

struct mt_top *mt_top__new(void)
{
	struct mt_top *top = g_new0(struct mt_top, 1);

	top->periods = g_ptr_array_new_with_free_func((GDestroyNotify)mt_profile__free);
	top->held = g_ptr_array_new_with_free_func((GDestroyNotify)mt_profile__free);
	top->order = g_array_new(FALSE, FALSE, sizeof(unsigned int));
	top->filter = g_string_new(NULL);
	top->sort_column = SHARE_COLUMN;
	return top;
}

void mt_top__free(struct mt_top *top)
{
	mt_top_page__free(top->page);
	mt_trail__clear(&top->trail);
	g_ptr_array_unref(top->periods);
	g_ptr_array_unref(top->held);
	g_array_unref(top->order);
	g_string_free(top->filter, TRUE);
	g_free(top);
}

static double amount_at(const struct mt_table *table, unsigned int row, unsigned int column)
{
	enum mt_type type = mt_table__column_at(table, column)->type;
	const struct mt_value *value = mt_table__value(table, row, column);

	if (!value->known)
		return NAN;
	/* A size stands as text, with its marks, and in the next column as a number. */
	if (value->is_text)
		return mt_table__value(table, row, column + 1)->number;
	return type == MT_TYPE_COUNT ? (double)value->number : value->real;
}

/* Unknown values come last either way. Ties stay in the order of the ranking. */
static int compare_rows(const void *a, const void *b, void *context)
{
	unsigned int one = *(const unsigned int *)a, other = *(const unsigned int *)b;
	const struct mt_top *top = context;
	const struct mt_table *table = top->page->table;
	double first, second;
	int sign = top->reversed ? -1 : 1;

	if (!top->sort_column)
		return sign * strverscmp(mt_table__value(table, one, 0)->text,
					 mt_table__value(table, other, 0)->text);
	first = amount_at(table, one, top->sort_column);
	second = amount_at(table, other, top->sort_column);
	if (isnan(first) || isnan(second))
		return !!isnan(first) - !!isnan(second);
	return sign * ((first < second) - (first > second));
}

static bool passes_filter(const struct mt_top *top, unsigned int row)
{
	g_autofree char *name =
		mt_words__value(mt_table__value(top->page->table, row, 0), MT_TYPE_TEXT);
	g_autofree char *folded = g_utf8_casefold(name, -1);
	g_autofree char *wanted = g_strstrip(g_utf8_casefold(top->filter->str, -1));

	return strstr(folded, wanted);
}

static const struct mt_row *row_at(const struct mt_top *top, unsigned int place)
{
	if (place >= top->order->len)
		return NULL;
	return top->page->ranking->groups->rows
		->pdata[g_array_index(top->order, unsigned int, place)];
}

/* A chosen row stays selected wherever it moves. Until one is chosen, the first is. */
static void arrange(struct mt_top *top)
{
	g_array_set_size(top->order, 0);
	for (unsigned int row = 0; top->page && row < mt_table__rows(top->page->table); row++)
		if (passes_filter(top, row))
			g_array_append_val(top->order, row);
	g_array_sort_with_data(top->order, compare_rows, top);
	top->selected = 0;
	for (unsigned int place = 0; place < top->order->len; place++)
		if (mt_trail__is_selected(&top->trail, row_at(top, place)))
			top->selected = place;
}

static void turn_page(struct mt_top *top)
{
	mt_top_page__free(top->page);
	top->page = mt_top_page__new(top->periods, &top->trail);
	arrange(top);
}

static void keep_latest(GPtrArray *periods)
{
	if (periods->len > MT_TOP_PERIODS)
		g_ptr_array_remove_range(periods, 0, periods->len - MT_TOP_PERIODS);
}

static void catch_up(struct mt_top *top)
{
	while (top->held->len)
		g_ptr_array_add(top->periods, g_ptr_array_steal_index(top->held, 0));
	keep_latest(top->periods);
	turn_page(top);
}

void mt_top__add(struct mt_top *top, struct mt_profile *period)
{
	g_ptr_array_add(top->held, period);
	keep_latest(top->held);
	if (!top->paused)
		catch_up(top);
}

void mt_top__show(struct mt_top *top, GPtrArray *periods)
{
	G_GNUC_UNUSED g_autoptr(GPtrArray) before = top->periods;

	top->periods = periods;
	turn_page(top);
}

static void move_by(struct mt_top *top, long rows)
{
	top->selected = MAX(MIN(top->selected + rows, (long)top->order->len - 1), 0);
	mt_trail__select(&top->trail, row_at(top, top->selected));
}

static void go_down(struct mt_top *top)
{
	if (!top->order->len || top->trail.depth + 1 == MT_NR_DEPTHS)
		return;
	move_by(top, 0);
	if (top->trail.depth++ == MT_DEPTH_PROCESSES && !top->trail.is_past) {
		mt_top_page__drop_lines(top->periods);
		mt_top_page__drop_lines(top->held);
	}
	g_string_truncate(top->filter, 0);
	turn_page(top);
}

static void go_back(struct mt_top *top)
{
	if (top->filter->len) {
		g_string_truncate(top->filter, 0);
	} else if (top->trail.depth) {
		mt_trail__select(&top->trail, NULL);
		top->trail.depth--;
	}
	turn_page(top);
}

static bool is_sortable(const struct mt_table *table, unsigned int column)
{
	return !column || (mt_table__shows(table, column) &&
			   mt_type__is_numeric(mt_table__column_at(table, column)->type));
}

static void sort_by_next(struct mt_top *top)
{
	if (!top->page || !mt_table__rows(top->page->table))
		return;
	do
		top->sort_column = (top->sort_column + 1) % top->page->table->columns->len;
	while (!is_sortable(top->page->table, top->sort_column));
	top->reversed = false;
	arrange(top);
}

static void type(struct mt_top *top, unsigned int key)
{
	GString *filter = top->filter;

	top->typing = key != '\n' && key != ESCAPE;
	if (key == ESCAPE)
		g_string_truncate(filter, 0);
	else if (key == '\b' && filter->len)
		g_string_truncate(filter,
				  g_utf8_prev_char(filter->str + filter->len) - filter->str);
	else if (g_unichar_isprint(key) && filter->len < MAX_FILTER)
		g_string_append_unichar(filter, key);
	arrange(top);
}

/* The character that does the same, or 0. */
static unsigned int plain_key(unsigned int key, bool is_special, bool typing)
{
	static const struct {
		unsigned int special;
		char plain;
	} keys[] = { { KEY_ENTER, '\n' }, { KEY_BACKSPACE, '\b' }, { KEY_RIGHT, '\n' },
		     { KEY_LEFT, '\b' },  { KEY_UP, 'k' },	   { KEY_DOWN, 'j' },
		     { KEY_PPAGE, 'b' },  { KEY_NPAGE, 'f' },	   { KEY_HOME, 'g' },
		     { KEY_END, 'G' },	  { KEY_F(1), '?' } };

	if (!is_special)
		return key == DELETE ? '\b' : key;
	for (size_t i = 0; i < (typing ? 2 : G_N_ELEMENTS(keys)); i++)
		if (keys[i].special == key)
			return keys[i].plain;
	return 0;
}

static void obey(struct mt_top *top, unsigned int key)
{
	switch (key) {
	case 'j':
	case 'k':
		move_by(top, key == 'j' ? 1 : -1);
		break;
	case 'f':
	case 'b':
		move_by(top, key == 'f' ? top->rows_shown : -(long)top->rows_shown);
		break;
	case 'G':
	case 'g':
		move_by(top, key == 'G' ? top->order->len : -(long)top->order->len);
		break;
	case '\n':
		go_down(top);
		break;
	case '\b':
	case ESCAPE:
		go_back(top);
		break;
	case ',':
	case '.':
		top->travel += key == '.' ? 1 : -1;
		break;
	case '<':
	case '>':
		top->travel += key == '>' ? LONG_STEP : -LONG_STEP;
		break;
	case 's':
		sort_by_next(top);
		break;
	case 'r':
		top->reversed = !top->reversed;
		arrange(top);
		break;
	case 'p':
	case ' ':
		top->paused = !top->paused && !top->trail.is_past;
		if (!top->paused)
			catch_up(top);
		break;
	default:
		top->typing = key == '/';
		top->helping = key == '?' || key == 'h';
		top->done = key == 'q' || key == 'Q';
	}
}

void mt_top__press(struct mt_top *top, unsigned int key, bool is_special)
{
	key = plain_key(key, is_special, top->typing);
	if (!key || top->done)
		return;
	if (top->helping)
		top->helping = false;
	else if (top->typing)
		type(top, key);
	else
		obey(top, key);
}
