// SPDX-License-Identifier: GPL-2.0
/* Shares against a size, as SVG. */
#include <math.h>
#include "format/html/html.h"

#define CURVE_LEFT   72
#define CURVE_TOP    16
#define CURVE_WIDTH  640
#define CURVE_HEIGHT 220

struct point {
	const char *name; /* of its curve */
	__u64 x;
	double y;
	bool is_lower_bound;
};

/* The x axis is in powers of two. */
struct scale {
	int low, high;
	enum mt_type type;
	const char *subject; /* of the shares */
};

static double place_x(const struct scale *scale, double x)
{
	return CURVE_LEFT + CURVE_WIDTH * (log2(x) - scale->low) / (scale->high - scale->low);
}

static double place_y(double share)
{
	return CURVE_TOP + CURVE_HEIGHT * (1 - CLAMP(share, 0, 1));
}

static char *x_text(const struct scale *scale, __u64 x)
{
	return mt_words__value(&(struct mt_value){ .known = true, .number = x }, scale->type);
}

static void put_grid_lines(FILE *file, const struct scale *scale)
{
	for (int percent = 0; percent <= 100; percent += 25)
		fprintf(file,
			"<path d=\"M%d %.0fh%d\"/><text x=\"%d\" y=\"%.0f\" text-anchor=\"end\">"
			"%d%%</text>",
			CURVE_LEFT, place_y(percent / 100.0), CURVE_WIDTH, CURVE_LEFT - 8,
			place_y(percent / 100.0) + 4, percent);
	for (int power = scale->low; power <= MIN(scale->high, 63);
	     power += 1 + (scale->high - scale->low) / 6) {
		g_autofree char *text = x_text(scale, 1ULL << power);
		double x = place_x(scale, exp2(power));

		fprintf(file,
			"<path d=\"M%.0f %dv%d\"/><text x=\"%.0f\" y=\"%d\" text-anchor=\"middle\">"
			"%s</text>",
			x, CURVE_TOP, CURVE_HEIGHT, x, CURVE_TOP + CURVE_HEIGHT + 24, text);
	}
}

static void put_points(FILE *file, const struct scale *scale, const struct point *points,
		       unsigned int count, unsigned int hue)
{
	fprintf(file, "<g class=\"hue%u\"><polyline points=\"", hue % MT_NR_HUES);
	for (unsigned int i = 0; i < count; i++)
		fprintf(file, "%.1f,%.1f ", place_x(scale, points[i].x), place_y(points[i].y));
	fputs("\"/>", file);
	for (unsigned int i = 0; i < count; i++) {
		g_autofree char *x = x_text(scale, points[i].x);
		g_autofree char *y = mt_words__percent(points[i].y, 0);
		g_autofree char *tip = g_strdup_printf(
			"%s: %s of its %s in %s %s", points[i].name, y, scale->subject,
			points[i].is_lower_bound ? "at least" : "about", x);

		/* It would lie under the next, which says more. */
		if (i + 1 < count && points[i + 1].x == points[i].x)
			continue;
		fprintf(file, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\"%s>",
			place_x(scale, points[i].x), place_y(points[i].y),
			points[i].is_lower_bound ? " class=\"bound\"" : "");
		mt_html__element(file, "title", NULL, tip);
		fputs("</circle>", file);
	}
	fputs("</g>", file);
}

static const struct mt_value *value_in(const struct mt_table *table, unsigned int row,
				       const char *name)
{
	static const struct mt_value unknown;
	int column = mt_table__find(table, name);

	return column < 0 ? &unknown : mt_table__value(table, row, column);
}

static GArray *points_of(const struct mt_table *table, struct scale *scale)
{
	GArray *points = g_array_new(FALSE, FALSE, sizeof(struct point));

	for (unsigned int row = 0; row < mt_table__rows(table); row++) {
		const struct mt_value *x = value_in(table, row, table->curve_x),
				      *y = value_in(table, row, table->curve_y),
				      *name = value_in(table, row, "name");
		struct point point = { name->is_text ? name->text : "", x->number, y->real,
				       value_in(table, row, "is_lower_bound")->number };

		if (!x->known || x->is_text || !x->number || !y->known || y->is_text)
			continue;
		g_array_append_val(points, point);
		scale->low = MIN(scale->low, (int)log2(x->number));
		scale->high = MAX(scale->high, (int)log2(x->number) + 1);
	}
	return points;
}

/* Where the curve that begins at @first ends. */
static unsigned int end_of(const GArray *points, unsigned int first)
{
	const struct point *all = (const struct point *)points->data;
	unsigned int end = first;

	while (end < points->len && g_str_equal(all[end].name, all[first].name))
		end++;
	return end;
}

static void put_legend(FILE *file, const GArray *points)
{
	bool any_bound = false;

	fputs("<div class=\"legend\">", file);
	for (unsigned int first = 0, hue = 0; first < points->len; first = end_of(points, first)) {
		fprintf(file, "<span><i class=\"hue%u\"></i>", hue++ % MT_NR_HUES);
		mt_html__text(file, g_array_index(points, struct point, first).name);
		fputs("</span> ", file);
	}
	for (unsigned int i = 0; i < points->len; i++)
		any_bound |= g_array_index(points, struct point, i).is_lower_bound;
	fputs(any_bound ? "A hollow point is a lower bound on the size.</div>\n" : "</div>\n",
	      file);
}

void mt_html__curve(FILE *file, const struct mt_table *table)
{
	const struct mt_column *x =
		mt_table__column_at(table, mt_table__find(table, table->curve_x));
	const struct mt_column *y =
		mt_table__column_at(table, mt_table__find(table, table->curve_y));
	struct scale scale = { 64, 0, x->type, y->heading };
	g_autoptr(GArray) points = points_of(table, &scale);
	g_autofree char *caption = g_strdup_printf("Share of %s in the %s", y->heading, x->heading);

	if (!points->len)
		return;
	mt_html__element(file, "h3", NULL, caption);
	fprintf(file, "<svg class=\"curve\" role=\"img\" viewBox=\"0 0 %d %d\">",
		2 * CURVE_LEFT + CURVE_WIDTH, CURVE_TOP + CURVE_HEIGHT + 32);
	put_grid_lines(file, &scale);
	for (unsigned int first = 0, hue = 0; first < points->len; first = end_of(points, first))
		put_points(file, &scale, &g_array_index(points, struct point, first),
			   end_of(points, first) - first, hue++);
	fputs("</svg>", file);
	put_legend(file, points);
}
