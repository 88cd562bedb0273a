/* SPDX-License-Identifier: GPL-2.0 */
/* Values in a given number of terminal columns. The caller frees every result. */
#ifndef MT_DRAW_H
#define MT_DRAW_H

#include "format/words.h"

#define MT_BOLD	 "\033[1m"
#define MT_FAINT "\033[2m"
#define MT_PLAIN "\033[0m"

/* The escape sequence of each, or NULL. */
extern const char *const mt_reach_colours[MT_NR_REACHES];

/* The columns that printable text takes. */
unsigned int mt_draw__width(const char *text);
/* Leaves out the middle of printable text that is too long. */
char *mt_draw__text(const char *text, unsigned int width);
char *mt_draw__bar(double share, unsigned int width);
/* As in "L1 62%  DRAM 38%", without the smallest parts if they do not fit. */
char *mt_draw__mix(const GArray *segments, unsigned int width, bool colour);
/* Shades, of which the darkest is @peak. Neighbours are averaged if they do not fit. */
char *mt_draw__series(const GArray *segments, double peak, unsigned int width);
char *mt_draw__histogram(const GArray *segments, unsigned int width);
/* The letters of mt_words__bytes(), each for several bytes if they do not fit. */
char *mt_draw__bytes(const GArray *segments, unsigned int width);

#endif
