/* SPDX-License-Identifier: GPL-2.0 */
/* The series of cgroups, and those of the machine. What the source does not measure has no series.
 */
#ifndef MT_METRICS_H
#define MT_METRICS_H

#include "serve/exposition.h"
#include "serve/totals.h"

#define MT_METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The totals must have been given a profile. */
void mt_metrics__append(const struct mt_scrape *scrape, const struct mt_totals *totals);
/* The process_* metrics that every exporter has. */
void mt_metrics__append_process(const struct mt_scrape *scrape, double started_s);

#endif
