/* SPDX-License-Identifier: GPL-2.0 */
/* For doctor: what this machine's caches and memory really offer. */
#ifndef MT_MEMORY_TABLE_H
#define MT_MEMORY_TABLE_H

#include "view/report.h"

/* Measures for about a second. @stated_bytes is the size of the last cache, or 0. */
void mt_memory_table__add(struct mt_report *report, __u64 stated_bytes, __u64 available_bytes);

#endif
