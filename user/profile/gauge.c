// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "profile/gauge.h"
#include "registry.h"

/* clang-format off */
#define GAUGES(X) \
	X(mt_gauge_pressure) \
	X(mt_gauge_huge_pages) \
	X(mt_gauge_cache_occupancy) \
	X(mt_gauge_resctrl_traffic)
/* clang-format on */

MT_REGISTRY(struct mt_gauge, mt_gauges, GAUGES);

double mt_gauge__value(const struct mt_gauge *gauge, const struct mt_cell *cell)
{
	const struct mt_gauge_sums *readings = cell->readings;

	if (!readings)
		return NAN;
	if (gauge->kind == MT_GAUGE_MEAN)
		return readings->sum / readings->seconds;
	return gauge->kind == MT_GAUGE_PEAK ? readings->peak : readings->sum;
}
