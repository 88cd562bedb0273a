/* SPDX-License-Identifier: GPL-2.0 */
/* The heat map: where in a process's addresses its samples fell, over time. */
#ifndef MT_HEAT_MAP_H
#define MT_HEAT_MAP_H

#include "view/report.h"

/* Adds the maps of the busiest processes among @samples, rows of that tally. */
void mt_heat_map__add(struct mt_report *report, const GPtrArray *samples, unsigned int processes);

#endif
