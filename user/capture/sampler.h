/* SPDX-License-Identifier: GPL-2.0 */
/* What is particular to a source. CPUs that come and go, and the rate, are looked after for it. */
#ifndef MT_SAMPLER_H
#define MT_SAMPLER_H

#include "capture/module.h"

/* Since the start, over every CPU and every reopening. */
struct mt_sampler_stats {
	__u64 samples; /* that interrupted a task, whether they were kept or not */
	__u64 enabled_ns[MT_MAX_EVENTS], running_ns[MT_MAX_EVENTS];
	__u64 skipped, throttled;
};

/* A plan's events on one CPU. */
struct mt_cpu_ops {
	/*
	 * @state is the sampler's module's. They start disabled, and *@events stays NULL if the
	 * plan has nothing for @cpu. Once it is set, close() will be called.
	 */
	int (*open)(const struct mt_capture *capture, void *state, unsigned int cpu, void **events);
	void (*close)(void *events);
	void (*enable)(void *events, bool enable);
	/* Optional. Takes up the plan's present rate, or returns false to be opened anew. */
	bool (*follow_rate)(void *events);
	/* At each drain, to add what it can without a system call. */
	void (*drain)(void *events, struct mt_sampler_stats *stats);
	/* Adds what has happened since. Returns false if time stood still: the CPU went offline. */
	bool (*read_stats)(void *events, struct mt_sampler_stats *stats);
};

struct mt_sampler {
	unsigned int sources;	 /* a mask of 1 << MT_SOURCE_* */
	struct mt_module module; /* optional */
	const struct mt_cpu_ops *cpu_ops;
	const char *program; /* the BPF program for mt_bpf_events to attach, or NULL */
	bool locks_memory;   /* its buffers may be larger than the limit on that */
	bool reads_driver;   /* it takes addresses from the kernel's sample */
	/* Optional. Measures what a sample costs the task that it interrupts; NAN if it cannot. */
	double (*sample_ns)(const struct mt_capture *capture);
	/* Optional. What has been spent so far that no lower rate would have saved. */
	double (*unavoidable_ns)(const struct mt_capture *capture);
	const char *note_if_unavoidable; /* if that takes it over the budget */
	bool measures_once;		 /* because measuring would add samples to the report */
	/* Optional. Whether so few samples are still exempt from the default budget. */
	bool (*is_exempt)(const struct mt_capture *capture, __u64 samples);
	const char *note_if_slowed; /* or NULL */
};

/* Ends with NULL. The first that has a source samples it. */
extern const struct mt_sampler *const mt_samplers[];
/* Perf events that run the sampler's program for each sample. */
extern const struct mt_cpu_ops mt_bpf_events;

bool mt_group__serves(const struct mt_planned_group *group, unsigned int cpu);

#endif
