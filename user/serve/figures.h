/* SPDX-License-Identifier: GPL-2.0 */
/* The series of containers: what only a whole period can tell, such as waits and causes. */
#ifndef MT_FIGURES_H
#define MT_FIGURES_H

#include "serve/exposition.h"
#include "serve/totals.h"

/* All but the counters are estimated from this many periods at once, since one has few samples. */
#define MT_PERIODS_A_WINDOW 6

/* A history has the tallies of causes and waits already, by cgroup, and the others follow from
 * those. */
void mt_figures__needs(struct mt_needs *needs, bool has_history);
/* After mt_totals__add() has had all samples of @period. */
void mt_figures__add(struct mt_totals *totals, const struct mt_profile *period);
void mt_figures__append(const struct mt_scrape *scrape, const struct mt_totals *totals);

#endif
