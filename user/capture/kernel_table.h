/* SPDX-License-Identifier: GPL-2.0 */
/* The table that BPF adds samples to: its layout, and reading it without a race. */
#ifndef MT_KERNEL_TABLE_H
#define MT_KERNEL_TABLE_H

#include "capture/module.h"

/* Lays it out, before the BPF object is loaded. Free it with g_free(). */
struct mt_kernel_table *mt_kernel_table__new(const struct mt_capture *capture);
int mt_kernel_table__map(struct mt_kernel_table *table);

/* Turns BPF to the other buffer, and waits until no CPU is still in this one. */
void mt_kernel_table__swap(struct mt_kernel_table *table);
/* Feeds the buffer that was swapped out to the gather, and empties it. */
void mt_kernel_table__drain(struct mt_kernel_table *table);
/* Adds the samples that were filtered or lost in the kernel since the last call. */
void mt_kernel_table__report(struct mt_kernel_table *table, struct mt_profile *profile);
/* Since the start. */
/* The events that all samples so far stand for, filtered ones too. */
__u64 mt_kernel_table__periods(const struct mt_kernel_table *table);
__u64 mt_kernel_table__filtered(const struct mt_kernel_table *table);

const volatile struct mt_cpu_stats *mt_kernel_table__stats(const struct mt_kernel_table *table,
							   unsigned int cpu);

#endif
