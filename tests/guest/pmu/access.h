/* SPDX-License-Identifier: GPL-2.0 */
/* What is written to /dev/testpmu: an array of these. */
#ifndef TESTPMU_ACCESS_H
#define TESTPMU_ACCESS_H

#include <linux/types.h>

struct tp_access {
	__u64 ip;   /* 0: the writer's own. A kernel address makes it a kernel-mode sample. */
	__u64 skid; /* how far past that the interrupt arrives */
	__u64 addr;
	__u64 data_src; /* as the driver would report it; SPE takes only the op from it */
	__u64 weight;
	__u64 period; /* 0: the event's. For a counter and SPE, how often it happened. */
	__u64 event;  /* the config of the only event that sees it; 0: the op decides */
	__u64 spe_events;
	__u64 spe_source; /* TP_NO_SOURCE leaves the packet out */
	__u64 spe_collision;
};

#define TP_NO_SOURCE (~0ULL)

#endif
