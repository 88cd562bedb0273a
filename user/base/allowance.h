/* SPDX-License-Identifier: GPL-2.0 */
/* Whether work that can wait should do so, because sampling is too far ahead of its budget. */
#ifndef MT_ALLOWANCE_H
#define MT_ALLOWANCE_H

#include <stdbool.h>
#include "base/util.h"

/* After this, such work is given up. */
#define MT_MAX_POSTPONED_NS (10 * MT_NS_PER_S)

/* NULL lifts the limit. */
void mt_allowance__set(bool (*is_spent)(void *context), void *context);
/* It takes a few system calls, so ask only before work that takes longer. */
bool mt_allowance__is_spent(void);

#endif
