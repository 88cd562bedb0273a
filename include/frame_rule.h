/* SPDX-License-Identifier: GPL-2.0 */
/* How to get from a place in the code to its caller. Shared by BPF and user space. */
#ifndef MT_FRAME_RULE_H
#define MT_FRAME_RULE_H

#include <stdbool.h>
#include <linux/types.h>
#include "access_plan.h"

#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define MT_HAS_LINK_REGISTER true
/* A return address may carry a signature in its high bits. */
#define MT_CODE_ADDRESS_MASK ((1ULL << 48) - 1)
#else
#define MT_HAS_LINK_REGISTER false
#define MT_CODE_ADDRESS_MASK (~0ULL)
#endif

struct mt_user_frame {
	__u64 pc, sp, fp, lr;
};

/* Slots are words above the stack pointer or the frame pointer, counted from 1. */
struct mt_frame_rule {
	__u16 caller_sp_slot; /* 0 if there is no rule */
	__u16 return_slot;    /* 0 for the link register */
	__u16 fp_slot;	      /* 0 if the frame pointer is still the caller's */
	bool from_fp, loses_fp;
};

/* Moves @frame to that of its caller, if it can. */
static inline __attribute__((always_inline)) bool
mt_user_frame__step(struct mt_user_frame *frame, const struct mt_frame_rule *rule, mt_read_fn read)
{
	__u64 below = (rule->from_fp ? frame->fp : frame->sp) - 8;

	frame->pc = frame->lr;
	frame->lr = 0;
	if (rule->loses_fp)
		frame->fp = 0;
	if (!rule->caller_sp_slot ||
	    (rule->return_slot && read(&frame->pc, 8, below + rule->return_slot * 8ULL)) ||
	    (rule->fp_slot && read(&frame->fp, 8, below + rule->fp_slot * 8ULL)))
		return false;
	frame->pc &= MT_CODE_ADDRESS_MASK;
	frame->sp = below + rule->caller_sp_slot * 8ULL;
	return frame->pc;
}

/* The tag is that of the place, and is mixed with the rule to show a torn write. */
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
