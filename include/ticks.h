/* SPDX-License-Identifier: GPL-2.0 */
/* The contract between the timer's BPF program and the side that decodes for it. */
#ifndef MT_TICKS_H
#define MT_TICKS_H

#include "account.h"
#include "access_plan.h"

/* The code around a sample is read in aligned chunks, since a neighbouring page may be absent. */
#define MT_CHUNK_BYTES 256
#define MT_NR_CHUNKS   3

struct mt_window {
	__u64 words[MT_NR_CHUNKS * MT_CHUNK_BYTES / 8];
	__u32 at; /* the offset of the IP, which is in the middle chunk */
	bool has_first, has_last;
};

/*
 * Plans are found by the hash of the window, not by an address. So none can be stale after an
 * exec, a dlclose() or a JIT's rewrite, and all processes that run the same code share them.
 */
struct mt_plan_slot {
	__u64 tag;     /* 0 while user space writes the plan */
	bool is_rough; /* made from the window alone; BPF asks for the whole function if it is used
			*/
	struct mt_access_plan plan;
};

#define MT_PLAN_SLOTS 16384
#define MT_PLAN_WAYS  4

MT_INLINE __u32 mt_plan_slot_index(__u64 tag, __u32 way)
{
	return ((tag >> 32) + way) % MT_PLAN_SLOTS;
}

/* A sample in code that has no plan yet, or a rough one. */
struct mt_undecoded_sample {
	struct mt_sample sample;
	struct mt_regs regs;
	struct mt_window window;
	__u64 tag;
	bool is_counted; /* in the table, by a rough plan */
};

#endif
