/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Call stacks from .eh_frame. BPF follows the rules that it has been given. At an address without
 * one it sends a copy of the stack, which user space unwinds, giving BPF the rules on the way.
 */
#ifndef MT_UNWINDING_H
#define MT_UNWINDING_H

#include "frame_rule.h"
#include "stack.h"

/* For code that has no other rule. */
#define MT_FRAME_POINTER_RULE    \
	((struct mt_frame_rule){ \
		.caller_sp_slot = 3, .return_slot = 2, .fp_slot = 1, .from_fp = true })

#define MT_UNWIND_SLOTS	    65536
#define MT_UNWIND_WAYS	    2
#define MT_COPY_CHUNK_BYTES 512
#define MT_COPY_CHUNKS	    64

enum mt_stack_state {
	MT_STACK_WHOLE,
	MT_STACK_COPIED,  /* its last frame is that of the registers */
	MT_STACK_GUESSED, /* the kernel followed frame pointers, which the code may not keep */
};

/* From BPF, cut off after the last frame or the last chunk. */
struct mt_stack_record {
	__u64 id, ip;
	__u64 image, time_ns;
	__u32 pid;
	__u16 state, length;
	__u64 first_user_frame;
	struct mt_user_frame frame;
	__u64 chain[MT_MAX_FRAMES];
	/* For a stack that goes on beyond the copy: its user frames by frame pointers. */
	__u64 nr_guessed, guessed[MT_MAX_USER_FRAMES];
	__u8 copy[MT_COPY_CHUNKS * MT_COPY_CHUNK_BYTES];
};

/* The address of the copy's first byte. */
#define MT_COPY_START(frame) ((frame).sp & -(__u64)MT_COPY_CHUNK_BYTES)

/* @address is that of the sampled instruction, or inside a call. */
static inline __attribute__((always_inline)) __u64
mt_unwind_tag(const struct mt_stack_record *record, __u64 address)
{
	return mt_stack_hash(mt_stack_hash(mt_stack_hash(record->pid, record->image), address), 0) |
	       1;
}

static inline __attribute__((always_inline)) __u32 mt_unwind_slot(__u64 tag, __u32 way)
{
	return (tag >> 32 ^ way) % MT_UNWIND_SLOTS;
}

#endif
