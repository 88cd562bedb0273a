/* SPDX-License-Identifier: GPL-2.0 */
/* Whether planned cache counters really work. In a guest, many open and then never fire. */
#ifndef MT_COUNTER_CHECK_H
#define MT_COUNTER_CHECK_H

#include "arch/plan.h"

/* Tries each group on a loop that misses every cache, and marks the dead ones in @request. */
void mt_counter_check__run(const struct mt_plan *plan, struct mt_plan_request *request);

#endif
