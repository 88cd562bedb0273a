/* SPDX-License-Identifier: GPL-2.0 */
/* Inside a capture: the parts that it is made of, and what they share. */
#ifndef MT_PART_H
#define MT_PART_H

#include "capture/capture.h"
#include "settings.h"

struct bpf_program;
struct memtrace_bpf;

struct mt_capture {
	const struct mt_capture_options *options;
	struct mt_machine *machine;
	enum mt_method method;
	struct mt_plan_request request;
	struct mt_plan *plan;
	struct mt_gather *gather;
	GArray *cpus; /* unsigned int: online now, and among the targets */
	GArray *online_cpus;

	struct memtrace_bpf *skel;
	struct mt_settings *settings; /* writable until the programs are loaded */
	struct bpf_program *program;  /* for the sampling events; a part may choose another */
	struct mt_kernel_table *table;
	struct mt_events *events; /* NULL if the source does not sample through BPF */

	GPtrArray *parts;
	int epoll_fd, timer_fd;
	bool running;
	bool table_is_filling; /* a part sets it to have the table drained at once */
	unsigned int ticks;
	__u64 wakeups_sent; /* by tasks to us, each at the price of a light interrupt */
	__u64 period_began_ns, stopped_ns, drained_ns;
};

/* Every hook but prepare is optional. They run in the order of mt_capture_parts. */
struct mt_capture_part {
	bool (*wanted)(const struct mt_capture *capture);
	/* Before the BPF object is loaded. Once *@state is set, free() will be called. */
	int (*prepare)(struct mt_capture *capture, void **state);
	/* After it is loaded: opens what the part needs. */
	int (*open)(void *state);
	void (*start)(void *state);
	/* At the start of a drain: has hardware hand over what it holds. */
	void (*flush)(void *state);
	/* Whenever a watched descriptor is readable, and before the table's cells are named. */
	void (*read)(void *state);
	/* About once a second. */
	void (*tick)(void *state);
	/* A CPU has come online, perhaps again: events that were open on it are dead. */
	void (*cpu_came)(void *state, unsigned int cpu);
	/* Before a profile is handed over: feeds what is still held back, and adds its counts. */
	void (*report)(void *state, struct mt_profile *profile);
	void (*stop)(void *state);
	void (*free)(void *state);
};

/* Ends with NULL. */
extern const struct mt_capture_part *const mt_capture_parts[];

/* Has the parts' read() called when @fd becomes readable, until it is closed. */
void mt_capture__watch(struct mt_capture *capture, int fd);
void mt_capture__cpu_came(struct mt_capture *capture, unsigned int cpu);
/* Whether @cpu is in a sorted array of them. */
bool mt_cpus__have(const GArray *cpus, unsigned int cpu);
bool mt_group__serves(const struct mt_planned_group *group, unsigned int cpu);

#endif
