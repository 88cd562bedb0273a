/* SPDX-License-Identifier: GPL-2.0 */
/* What the timer measures beside its ticks. Shared by BPF and user space. */
#ifndef MT_PROBE_H
#define MT_PROBE_H

#include <stdbool.h>
#include "sample.h"

/* Long enough for one core's misses to replace all that a large L3 holds. */
#define MT_PROBE_AGE_NS	    100000000ULL
#define MT_PROBE_MAX_AGE_NS 2000000000ULL

#define MT_MAX_WAITING_PROBES 64

/* The two ticks of a pair are meant to be this far apart, and are no pair beyond the last. */
#define MT_PAIR_LEAST_NS 80000
#define MT_PAIR_MOST_NS	 260000
#define MT_PAIR_LIMIT_NS 400000

enum mt_record_type {
	MT_RECORD_LINE, /* a late read whose page had just been translated */
	MT_RECORD_FULL, /* one with its page walk */
	MT_RECORD_PAIR,
};

/* Times are those above a read that hits L1, so noise makes some negative. */
struct mt_probe_record {
	struct mt_sample sample; /* of the tick that gave the address */
	enum mt_record_type type;
	__s32 near_ns; /* of a line close to the address, at that tick */
	__s32 late_ns; /* of the address itself, MT_PROBE_AGE_NS or more later */

	/* From that tick to the second of its pair, which was in the same few lines of code. */
	__u32 gap_ns;
	bool same_array, has_counter;
	__s16 counter_step;
	__s64 address_change, counter_change;
};

/* What the kernel's call chain went through. */
enum mt_kernel_frame {
	MT_FRAME_EXAMINED = 1 << 0,
	MT_FRAME_COPY = 1 << 1,
	MT_FRAME_CLEAR = 1 << 2,
	MT_FRAME_ALLOCATION = 1 << 3,
	MT_FRAME_FAULT = 1 << 4,
	MT_FRAME_MAPPING = 1 << 5,
	MT_FRAME_RECLAIM = 1 << 6,
	MT_FRAME_INTERRUPT = 1 << 7, /* what lies beyond it did not cause this work */
};

#define MT_KERNEL_RANGES 128

/* In ascending order, and then ones that start at the highest address. */
struct mt_kernel_range {
	__u64 start;
	__u32 size, frame;
};

#endif
