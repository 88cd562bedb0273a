/* SPDX-License-Identifier: GPL-2.0 */
/* The gauges of the containers that have series, read in turns so that their cost is bounded. */
#ifndef MT_GAUGES_H
#define MT_GAUGES_H

#include "serve/exposition.h"

/*
 * At the end of a period with @samples, reads those of some containers that had any since their
 * last turn. @root is as for a gauge.
 */
void mt_gauges__read(struct mt_series *containers, const char *root, __u64 samples, __u64 now_ns);
void mt_gauges__append(const struct mt_scrape *scrape, const struct mt_series *containers);

#endif
