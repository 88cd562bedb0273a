/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MT_PRIVILEGE_H
#define MT_PRIVILEGE_H

#include "terms.h"

/* Gives up, for good, each capability that a running capture from @source can do without. */
int mt_privilege__shed(enum mt_source source);

#endif
