/* SPDX-License-Identifier: GPL-2.0 */
/* Sampling this machine. */
#ifndef MT_CAPTURE_H
#define MT_CAPTURE_H

#include "arch/plan.h"
#include "gather/gather.h"

struct mt_capture;

/* With nothing set, the whole machine. A sample must meet every kind of target that is set. */
struct mt_targets {
	GArray *pids;	       /* __u32 */
	GPtrArray *cgroups;    /* paths as the user gave them */
	GPtrArray *containers; /* names */
	GArray *cpus;	       /* unsigned int */
	__u32 command_pid;     /* a child that is about to exec; its descendants count too */
};

struct mt_capture_options {
	enum mt_method method;
	struct mt_plan_request request; /* its fields are worked out from the needs */
	struct mt_targets targets;
	double overhead_percent; /* 0 for the source's default */
	__u64 duration_ns;	 /* within which the budget must hold; 0 if it is unknown */
	unsigned int slots;	 /* of the table in the kernel; 0 to suit the machine */
	bool no_probes;
	bool is_unhurried;    /* a few samples may wait a second for their names */
	unsigned int dram_ns; /* in place of the calibration; or 0 */
};

/* Chooses a source and readies it. @options must outlive the capture. */
int mt_capture__new(const struct mt_capture_options *options, const struct mt_needs *needs,
		    struct mt_capture **capture);
void mt_capture__free(struct mt_capture *capture);

void mt_capture__start(struct mt_capture *capture);
void mt_capture__stop(struct mt_capture *capture);
/* When this descriptor is readable, call mt_capture__work(). */
int mt_capture__fd(const struct mt_capture *capture);
void mt_capture__work(struct mt_capture *capture);

/* Whether it is one of the targets' pids, or COMMAND, or a descendant of that. */
bool mt_capture__has_process(const struct mt_capture *capture, __u32 pid);
/* The names of the targets' cgroups and containers that do not exist now. Unref the array. */
GPtrArray *mt_capture__absent_targets(const struct mt_capture *capture);
const struct mt_plan *mt_capture__plan(const struct mt_capture *capture);
/* Whether it takes CAP_IPC_LOCK to sample a CPU that comes online. */
bool mt_capture__locks_memory(const struct mt_capture *capture);
/* The profile in the making, for its source and its counts so far. */
const struct mt_profile *mt_capture__peek(struct mt_capture *capture);
/* Hands over the profile since the start, or since the last call. */
struct mt_profile *mt_capture__take(struct mt_capture *capture);
/* As mt_gather__take_part() and mt_gather__take_rest(). */
struct mt_profile *mt_capture__take_part(struct mt_capture *capture,
					 const struct mt_tally_spec *spec);
struct mt_profile *mt_capture__take_rest(struct mt_capture *capture);

#endif
