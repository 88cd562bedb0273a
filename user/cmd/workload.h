/* SPDX-License-Identifier: GPL-2.0 */
/* The COMMAND after --. It is forked first, so that it inherits none of our settings. */
#ifndef MT_WORKLOAD_H
#define MT_WORKLOAD_H

#include <stdbool.h>
#include <sys/types.h>

struct mt_workload {
	const char *name;
	pid_t pid; /* 0 if there is none */
	int socket;
	bool released;
};

/* The child waits before its exec, and ends if memtrace does. */
int mt_workload__fork(struct mt_workload *workload, char **argv);
/* Fails if the exec does. */
int mt_workload__release(struct mt_workload *workload);
/* Returns its exit status as a shell would. One that still runs gets SIGTERM, and counts as 0. */
int mt_workload__finish(struct mt_workload *workload);

#endif
