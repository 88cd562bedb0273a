/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MT_PRIVILEGE_H
#define MT_PRIVILEGE_H

#include <stdbool.h>

/* Gives up, for good, each capability that a running capture can do without. */
int mt_privilege__shed(bool locks_memory);

#endif
