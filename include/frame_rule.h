/* SPDX-License-Identifier: GPL-2.0 */
/* How to get from a place in the C library to its caller. Shared by BPF and user space. */
#ifndef MT_FRAME_RULE_H
#define MT_FRAME_RULE_H

#include <stdbool.h>
#include <linux/types.h>

/* Slots are words above the stack pointer or the frame pointer, counted from 1. */
struct mt_frame_rule {
	__u16 caller_sp_slot; /* 0 if there is no rule */
	__u16 return_slot;    /* 0 for the link register */
	__u16 fp_slot;	      /* 0 if the frame pointer is still the caller's */
	bool from_fp, loses_fp;
};

/* The tag is that of the file and the offset, and is mixed with the rule to show a torn write. */
struct mt_frame_slot {
	__u64 tag;
	union {
		struct mt_frame_rule rule;
		__u64 word;
	};
};

#define MT_FRAME_SLOTS 16384

/* The code around a place that has no rule yet. */
#define MT_FRAME_CHUNK_BYTES   512
#define MT_FRAME_CHUNKS	       8
#define MT_FRAME_CHUNKS_BEFORE 3

struct mt_frame_request {
	__u64 tag, at;
	__u64 unread; /* a bit for each chunk that could not be read */
	__u8 code[MT_FRAME_CHUNKS * MT_FRAME_CHUNK_BYTES];
};

#endif
