/* SPDX-License-Identifier: GPL-2.0 */
/* What a sample costs the thread that it interrupts, measured on our own thread. */
#ifndef MT_COST_H
#define MT_COST_H

/* Both give nanoseconds, or NAN if the kernel refuses. Each takes a few milliseconds. */
double mt_cost__of_interrupt(void);
double mt_cost__of_fault_sample(void);

#endif
