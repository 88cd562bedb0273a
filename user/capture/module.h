/* SPDX-License-Identifier: GPL-2.0 */
/* Inside a capture: the modules that it is made of, and what they see of it. */
#ifndef MT_MODULE_H
#define MT_MODULE_H

#include "capture/capture.h"
#include "settings.h"

/* Only capture.c writes to it. */
struct mt_capture {
	const struct mt_capture_options *options;
	struct mt_machine *machine;
	enum mt_method method;
	struct mt_plan_request request;
	struct mt_plan *plan;  /* its periods and frequencies are the rate controller's */
	const char *why_timer; /* if auto passes this source over */
	const struct mt_sampler *sampler;
	struct mt_gather *gather;
	GArray *cpus; /* unsigned int: online now, and among the targets */
	GArray *online_cpus;

	struct mt_program *program;
	struct memtrace_bpf *skel;
	struct mt_settings *settings; /* for prepare() to fill in */
	struct mt_kernel_table *table;

	bool running;
	__u64 read_ns;	  /* when the modules' last round of read() began */
	__u64 drained_ns; /* when the last drain began */
	struct mt_capture_loop *loop;
};

/* Every hook but prepare is optional. They run in the order of mt_modules, the sampler's last. */
struct mt_module {
	bool (*wanted)(const struct mt_capture *capture);
	/* Before the BPF object is loaded. Once *@state is set, free() will be called. */
	int (*prepare)(const struct mt_capture *capture, void **state);
	/* After it is loaded: opens what the module needs. */
	int (*open)(void *state);
	void (*start)(void *state);
	/* At the start of a drain: has hardware hand over what it holds. */
	void (*flush)(void *state);
	/* Whenever a watched descriptor is readable, and before the table's cells are named. */
	void (*read)(void *state);
	/*
	 * After read(): the only hook that may ask for names, and so wait for a helper. Sampling
	 * goes on meanwhile, so the other hooks can be called from within it.
	 */
	void (*refine)(void *state);
	/* About once a second. */
	void (*tick)(void *state);
	/* A CPU has come online, perhaps again: events that were open on it are dead. */
	void (*cpu_came)(void *state, unsigned int cpu);
	/* Before a profile is handed over: feeds what is still held back, and adds its counts. */
	void (*report)(void *state, struct mt_profile *profile);
	void (*free)(void *state);
};

/* Ends with NULL. */
extern const struct mt_module *const mt_modules[];

/* Has the modules' read() called when @fd becomes readable, until it is closed or unwatched. */
void mt_capture__watch(const struct mt_capture *capture, int fd);
void mt_capture__unwatch(const struct mt_capture *capture, int fd);
/* From read(): has a drain follow at once. */
void mt_capture__drain_soon(const struct mt_capture *capture);
/* Its state, or NULL if it is not wanted. */
void *mt_capture__module(const struct mt_capture *capture, const struct mt_module *module);
/* Whether @cpu is in a sorted array of them. */
bool mt_cpus__have(const GArray *cpus, unsigned int cpu);

#endif
