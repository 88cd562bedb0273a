/* SPDX-License-Identifier: GPL-2.0 */
/* A contended line in words. The report owns them. */
#ifndef MT_LINE_ADVICE_H
#define MT_LINE_ADVICE_H

#include "view/lines/contention.h"

/* Its variable, or else its type or mapping; or NULL. */
const char *mt_line__data(const struct mt_line *line);
/* What happens on the line, and what to do about it. The second may be "". */
const char *mt_line__conflict(const struct mt_line *line, struct mt_report *report);
const char *mt_line__fix(const struct mt_line *line, struct mt_report *report);
/* Both, and how sure they are. */
const char *mt_line__advice(const struct mt_line *line, struct mt_report *report);

#endif
