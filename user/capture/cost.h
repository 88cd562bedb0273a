/* SPDX-License-Identifier: GPL-2.0 */
/* What a sample costs the thread that it interrupts, measured on our own thread. */
#ifndef MT_COST_H
#define MT_COST_H

#include <linux/types.h>

/* Both give nanoseconds, or NAN if the kernel refuses. Each takes a few milliseconds. */
double mt_cost__of_interrupt(void);
double mt_cost__of_fault_sample(void);
/* After that: what the kernel adds to each fault, sampled or not, while such an event exists. */
double mt_cost__of_any_fault(void);
/* What it costs a task to wake us, or 0 if that cannot be measured. */
double mt_cost__of_wakeup(void);

/* Adds time that other tasks spent on our behalf, apart from samples. */
void mt_cost__charge(double ns);
/* That, and the CPU time that this process and its helpers have used. */
__u64 mt_cost__own_ns(void);

/* Both return mt_cost__own_ns(). */
__u64 mt_cost__begin_sampling(void);
__u64 mt_cost__end_sampling(void);
/* The part of it from before the one and after the other. */
__u64 mt_cost__apart_ns(void);

#endif
