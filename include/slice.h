/* SPDX-License-Identifier: GPL-2.0 */
/* Who ran when: what BPF tells a source whose records name at most a thread. */
#ifndef MT_SLICE_H
#define MT_SLICE_H

#include "sample.h"

/* How many threads BPF remembers having described. */
#define MT_SENT_THREADS (64 << 10)

/* All that a sample's key says about its task. */
struct mt_identity {
	__u64 cgroup, cgroup_v1, image;
	__u32 pid, tid;
	char comm[MT_COMM_LEN] __attribute__((aligned(8)));
	__u64 is_target; /* if not, all but the cgroups is zero */
};

/* A stretch of time for which one thread ran on a CPU. */
struct mt_slice {
	__u64 since_ns, until_ns;
	__u64 moved_ns; /* with an identity: when its process last changed cgroups, or later */
	__u32 thread;	/* its id in the root PID namespace */
	__u16 cpu;
	__u16 has_identity; /* without, the thread is still what it was last said to be */
	struct mt_identity identity;
};

#endif
