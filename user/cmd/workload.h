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
	bool released, terminated;
};

/* The child waits before its exec, and ends if memtrace does. */
int mt_workload__fork(struct mt_workload *workload, char **argv);
/* Fails if the exec does. */
int mt_workload__release(struct mt_workload *workload);
/*
 * Sends SIGTERM to what is left of it and of its descendants, which @is_ours tells from other
 * processes, and gives them a moment. Says so, with @why.
 */
void mt_workload__terminate(struct mt_workload *workload, const char *why,
			    bool (*is_ours)(void *context, pid_t pid), void *context);
/* With the children that it waited for. NAN while it runs. */
double mt_workload__cpu_s(const struct mt_workload *workload);
/* Returns its exit status as a shell would; 0 if it was terminated. */
int mt_workload__finish(struct mt_workload *workload);

#endif
