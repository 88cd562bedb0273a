/* SPDX-License-Identifier: GPL-2.0 */
/* A plan's groups as opened on one CPU, with the BPF program on their sampling events. */
#ifndef MT_CPU_EVENTS_H
#define MT_CPU_EVENTS_H

#include "capture/part.h"
#include "capture/ring.h"

/* Since the start, over every CPU and every reopening. */
struct mt_event_totals {
	__u64 enabled_ns[MT_MAX_EVENTS], running_ns[MT_MAX_EVENTS], count[MT_MAX_EVENTS];
	__u64 samples; /* that ran the program, whether it kept them or not */
	__u64 skipped, throttled;
};

struct mt_cpu_events {
	struct mt_capture *capture;
	unsigned int cpu;
	GPtrArray *events;
	struct mt_ring ring; /* takes no samples, only the kernel's word of throttling */
};

/* They start disabled. *@result is NULL if the plan has nothing for @cpu. */
int mt_cpu_events__open(struct mt_capture *capture, unsigned int cpu,
			struct mt_cpu_events **result);
void mt_cpu_events__close(struct mt_cpu_events *events);
void mt_cpu_events__enable(struct mt_cpu_events *events, bool enable);
/* Fails for a fixed period: a software event would go on reporting the old one to BPF. */
bool mt_cpu_events__adjust_frequencies(struct mt_cpu_events *events);
void mt_cpu_events__read_ring(struct mt_cpu_events *events, struct mt_event_totals *totals);
/* Adds what happened since the last call. Returns false if time stood still: the CPU went offline.
 */
bool mt_cpu_events__read_counters(struct mt_cpu_events *events, struct mt_event_totals *totals);

#endif
