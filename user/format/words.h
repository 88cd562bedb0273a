/* SPDX-License-Identifier: GPL-2.0 */
/* Values as people read them, on a terminal or on a page. The caller frees every result. */
#ifndef MT_WORDS_H
#define MT_WORDS_H

#include "view/report.h"

/* Printable text for a value that is not drawn; "-" if it is unknown. */
char *mt_words__value(const struct mt_value *value, enum mt_type type);
/* Never rounds to 0% or 100% what is not. */
char *mt_words__percent(double share, int decimals);
/*
 * A character for each part of a byte map: a letter for each user, which is a capital where it
 * writes, '*' for several users and '.' for none.
 */
char *mt_words__bytes(const GArray *segments);
/* The status line of a profile: its source, samples, coverage and losses. */
char *mt_words__status(const struct mt_profile *profile);
/* A cause and its place, as in "false-sharing in count (stats.c:12) of web: up to 80% of its CPU
 * time". */
char *mt_words__cause(const struct mt_cause *cause);
/* Its causes in sentences, and then its other findings. */
GPtrArray *mt_words__findings(const struct mt_report *report);
/* Whether a status line has bad news. */
bool mt_words__has_losses(const struct mt_profile *profile);
/* Whether people see values of the type aligned to the right. */
bool mt_type__is_numeric(enum mt_type type);

/* How far the data of an access travelled, which decides its colour. */
enum mt_reach {
	MT_REACH_UNKNOWN,
	MT_REACH_CORE,
	MT_REACH_SHARED,
	MT_REACH_MEMORY,
	MT_REACH_FAR,
	MT_NR_REACHES
};

enum mt_reach mt_reach__of(const char *level);
/* What the row has in a column named "level", or NULL. */
const char *mt_table__level(const struct mt_table *table, unsigned int row);
/* The greatest amount in a column of series. */
double mt_table__peak(const struct mt_table *table, unsigned int column);
/* Whether people are shown the column. */
bool mt_table__shows(const struct mt_table *table, unsigned int column);

#endif
