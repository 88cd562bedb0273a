// SPDX-License-Identifier: GPL-2.0
/* A share against a size, as SVG. */
#include <math.h>
#include "format/html/html.h"

#define CURVE_LEFT   48
#define CURVE_TOP    10
#define CURVE_WIDTH  640
#define CURVE_HEIGHT 180

struct point {
	__u64 x;
	double y;
	bool is_lower_bound;
};

/* The x axis is in powers of two. */
struct scale {
	int low, high;
	enum mt_type type;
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
	     power += 1 + (scale->high - scale->low) / 8) {
		g_autofree char *text = x_text(scale, 1ULL << power);
		double x = place_x(scale, exp2(power));

		fprintf(file,
			"<path d=\"M%.0f %dv%d\"/><text x=\"%.0f\" y=\"%d\" text-anchor=\"middle\">"
			"%s</text>",
			x, CURVE_TOP, CURVE_HEIGHT, x, CURVE_TOP + CURVE_HEIGHT + 18, text);
	}
}

static void put_points(FILE *file, const struct scale *scale, const struct point *points,
		       unsigned int count)
{
	fputs("<polyline points=\"", file);
	for (unsigned int i = 0; i < count; i++)
		fprintf(file, "%.1f,%.1f ", place_x(scale, points[i].x), place_y(points[i].y));
	fputs("\"/>", file);
	for (unsigned int i = 0; i < count; i++) {
		g_autofree char *x = x_text(scale, points[i].x);
		g_autofree char *y = mt_words__percent(points[i].y, 1);
		g_autofree char *tip =
			g_strconcat(points[i].is_lower_bound ? "at least " : "", x, ": ", y, NULL);

		fprintf(file, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\"%s>",
			place_x(scale, points[i].x), place_y(points[i].y),
			points[i].is_lower_bound ? " class=\"bound\"" : "");
		mt_html__element(file, "title", NULL, tip);
		fputs("</circle>", file);
	}
}

void mt_html__curve(FILE *file, const struct mt_table *table)
{
	int x_column = mt_table__find(table, table->curve_x);
	int y_column = mt_table__find(table, table->curve_y);
	int bound_column = mt_table__find(table, "is_lower_bound");
	bool any_bound = false;
	g_autofree struct point *points = g_new(struct point, mt_table__rows(table));
	struct scale scale = { 64, 0, mt_table__column_at(table, x_column)->type };
	unsigned int count = 0;

	for (unsigned int row = 0; row < mt_table__rows(table); row++) {
		const struct mt_value *x = mt_table__value(table, row, x_column);
		const struct mt_value *y = mt_table__value(table, row, y_column);

		if (!x->known || x->is_text || !x->number || !y->known || y->is_text)
			continue;
		points[count] =
			(struct point){ x->number, y->real,
					bound_column >= 0 &&
						mt_table__value(table, row, bound_column)->number };
		any_bound |= points[count++].is_lower_bound;
		scale.low = MIN(scale.low, (int)log2(x->number));
		scale.high = MAX(scale.high, (int)log2(x->number) + 1);
	}
	if (!count)
		return;
	fputs("<h3>Share of ", file);
	mt_html__text(file, mt_table__column_at(table, y_column)->heading ?: table->curve_y);
	fputs(" in the ", file);
	mt_html__text(file, mt_table__column_at(table, x_column)->heading ?: table->curve_x);
	fputs(any_bound ? "; a hollow point is a lower bound on the size</h3>" : "</h3>", file);
	fprintf(file, "<svg class=\"curve\" role=\"img\" viewBox=\"0 0 %d %d\">",
		2 * CURVE_LEFT + CURVE_WIDTH, CURVE_TOP + CURVE_HEIGHT + 28);
	put_grid_lines(file, &scale);
	put_points(file, &scale, points, count);
	fputs("</svg>\n", file);
}
