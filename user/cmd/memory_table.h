/* SPDX-License-Identifier: GPL-2.0 */
/* For doctor: what this machine's caches and memory really offer. */
#ifndef MT_MEMORY_TABLE_H
#define MT_MEMORY_TABLE_H

#include "arch/machine.h"
#include "view/report.h"

/* Measures for about a second. */
void mt_memory_table__add(struct mt_report *report, const struct mt_machine *machine);
/* The memory that can be had without swapping, or 0 if the kernel does not tell. */
__u64 mt_available_bytes(void);

#endif
