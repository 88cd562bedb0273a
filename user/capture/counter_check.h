/* SPDX-License-Identifier: GPL-2.0 */
/* Whether planned events really work. In a guest, many open and then tell nothing. */
#ifndef MT_COUNTER_CHECK_H
#define MT_COUNTER_CHECK_H

#include "arch/plan.h"

/* Tries each group on a loop that misses every cache, and marks the dead ones in @request. */
void mt_counter_check__run(const struct mt_plan *plan, struct mt_plan_request *request);
/* Whether the last event of a precise plan gives samples on that loop, but none with a data source.
 */
bool mt_counter_check__lacks_memory_data(const struct mt_plan *plan);

#endif
