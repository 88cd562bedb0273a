/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the page. Every string from a report reaches it through mt_html__text(). */
#ifndef MT_HTML_H
#define MT_HTML_H

#include <stdio.h>
#include "format/words.h"

/* Safe between tags and in a quoted attribute. */
void mt_html__text(FILE *file, const char *bytes);
void mt_html__element(FILE *file, const char *tag, const char *class, const char *bytes);
/* Nothing for NULL. */
void mt_html__attribute(FILE *file, const char *name, const char *bytes);
void mt_html__causes(FILE *file, const struct mt_report *page);
void mt_html__table(FILE *file, const struct mt_table *table);

/* Draws a known value of the type MT_TYPE_BAR, or of one that has segments. */
void mt_html__drawing(FILE *file, const struct mt_table *table, unsigned int row,
		      unsigned int column, double peak);
/* The scale for the heading of a column of series or histograms. */
void mt_html__axis(FILE *file, const struct mt_table *table, unsigned int column);
/* What the shades of the series in @table stand for. */
void mt_html__scale(FILE *file, const struct mt_table *table, double peak);
/* One of the colours that the style sheet has for things that it does not know. */
#define MT_NR_HUES 8
void mt_html__curve(FILE *file, const struct mt_table *table);

#endif
