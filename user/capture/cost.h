/* SPDX-License-Identifier: GPL-2.0 */
/* What a sample costs the thread that it interrupts, measured on our own thread. */
#ifndef MT_COST_H
#define MT_COST_H

#include <linux/types.h>

/* Both give nanoseconds, or NAN if the kernel refuses. Each takes a few milliseconds. */
double mt_cost__of_interrupt(void);
double mt_cost__of_fault_sample(void);

/* The CPU time that this process has used. */
__u64 mt_cost__own_ns(void);

#endif
