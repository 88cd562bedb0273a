/* SPDX-License-Identifier: GPL-2.0 */
/* A capture from its start to whatever ends it: the duration, a signal, or its targets' exit. */
#ifndef MT_RUN_H
#define MT_RUN_H

#include "cmd/options.h"

struct mt_run;

enum mt_wake {
	MT_WAKE_TIME,
	MT_WAKE_INPUT, /* the descriptor is readable, or a signal of the caller's came */
	MT_WAKE_END,   /* sampling has stopped; what was gathered can still be taken */
};

/* From here on SIGINT, SIGTERM and SIGHUP end the run, not the process, and SIGPIPE is ignored. */
int mt_run__start(const struct mt_options *options, const struct mt_needs *needs,
		  struct mt_run **run);
/* Keeps the capture going until @until_ns on mt_now_ns()'s clock. @fd may be -1. */
enum mt_wake mt_run__wait(struct mt_run *run, __u64 until_ns, int fd);
/* Whether the work since it last waited for events has taken long, as on a crowded machine. */
bool mt_run__is_behind(const struct mt_run *run);
/* @work is then called during waits for a helper. It must leave the capture alone. */
void mt_run__if_behind(struct mt_run *run, void (*work)(void *context), void *context);
struct mt_capture *mt_run__capture(const struct mt_run *run);
/* After the last take, so that building the report does not add to the memory of sampling. */
void mt_run__drop_capture(struct mt_run *run);
__u64 mt_run__began_ns(const struct mt_run *run);
/* Whether this process has begun one, so that signals no longer end it. */
bool mt_run__has_run(void);
/* Whether a signal has ended a run. It ends all later ones at once. */
bool mt_run__was_interrupted(void);
/* For what shows the timer's CPU time, from which --type would take the other op's. */
int mt_run__refuse_type(const struct mt_run *run, const struct mt_options *options);
/* NAN unless a COMMAND ran to its end. */
double mt_run__command_cpu_s(const struct mt_run *run);
/* Frees it, ends a COMMAND that outlasted it, and returns that one's exit status, or 0. */
int mt_run__finish(struct mt_run *run);

#endif
