/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A key holds a hash of the sample's call chain. The chain itself goes to user space only when it
 * is new, through a ring, because reading a stack map takes system calls that cost samples.
 */
#ifndef MT_BPF_STACKS_H
#define MT_BPF_STACKS_H

#include "common.h"
#include "unwind.h"

#define COPY_WAKE_EVERY_NS 10000000

/* When it changes, every chain is sent again. */
volatile __u64 stack_generation;

__u64 stack_ring_woken_ns;

/* The loader sizes these two if stacks are wanted. A collision only sends a chain twice. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} stacks_sent SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} stack_ring SEC(".maps");

MT_INLINE bool ring_is_over(__u64 bytes)
{
	return bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA) > bytes;
}

/* Sets the id of the walk's chain. Global, so that its loop is verified once. */
__noinline int send_stack(__u64 state)
{
	struct stack_walk *walk = this_walk();
	struct mt_stack_record *record;
	__u64 id, tag, length, *sent;

	if (!walk)
		return 0;
	record = &walk->record;
	length = record->length;
	if (length > MT_MAX_FRAMES)
		return 0;
	/* How much of a guess is right depends on where it starts. */
	id = mt_stack_id(settings.seed + state * record->frame.pc, record->chain, length);
	record->id = id | 1;
	record->state = state;
	tag = id + stack_generation;
	sent = bpf_map_lookup_elem(&stacks_sent, &(__u32){ (id >> 32) % MT_STACKS_REMEMBERED });
	if (sent && *sent != tag &&
	    !bpf_ringbuf_output(&stack_ring, record,
				__builtin_offsetof(struct mt_stack_record, chain) + length * 8,
				ring_is_over(MT_STACK_RING_BYTES / 4) ? BPF_RB_FORCE_WAKEUP :
									BPF_RB_NO_WAKEUP))
		*sent = tag;
	return 0;
}

_Static_assert(!(MT_MAX_USER_FRAMES & (MT_MAX_USER_FRAMES + 1)), "it serves as a mask");

/* False if there is no room. Chains need the rest of the ring. */
__noinline int send_copy(void)
{
	struct stack_walk *walk = this_walk();
	__u64 chunks = 0;

	if (!walk || ring_is_over(MT_STACK_RING_BYTES / 4 * 3))
		return false;
	while (chunks < MT_COPY_CHUNKS && copy_chunk(chunks))
		chunks++;
	walk->record.state = MT_STACK_COPIED;
	walk->record.id = mt_stack_hash(mt_stack_hash(settings.seed, bpf_get_smp_processor_id()),
					++walk->copies) |
			  1;
	return !bpf_ringbuf_output(&stack_ring, &walk->record,
				   __builtin_offsetof(struct mt_stack_record, copy) +
					   chunks * MT_COPY_CHUNK_BYTES,
				   wakeup_flag(&stack_ring_woken_ns, COPY_WAKE_EVERY_NS));
}

MT_INLINE __u64 read_frames(struct bpf_perf_event_data *ctx, __u64 *chain, __u32 most, __u64 flags)
{
	__u64 bytes = bpf_get_stack(ctx, chain, most * 8, flags);

	return bytes <= most * 8 ? bytes / 8 : 0;
}

/*
 * A precise event takes a program that reads stacks only if it samples call chains. The verifier
 * notes the call only where it can be reached, so a constant setting must guard this. It is not
 * inlined, because its callers have no stack space to spare.
 */
static __noinline __u64 read_stack(struct bpf_perf_event_data *ctx, __u64 ip)
{
	struct stack_walk *walk = this_walk();
	__u64 length = 0, user, state = MT_STACK_WHOLE;
	struct mt_stack_record *record;

	if (!walk)
		return 0;
	record = &walk->record;
	record->ip = ip;
	if (ip >> 63)
		length = read_frames(ctx, record->chain, MT_MAX_KERNEL_FRAMES, 0);
	record->chain[length++] = MT_CONTEXT_USER;
	record->first_user_frame = record->length = user = length;
	if (begin_walk()) {
		if (walk_frames_by_rule()) {
			send_stack(MT_STACK_WHOLE);
			return record->id;
		}
		/* The driver of a precise event has walked the frame pointers already. */
		if (settings.has_data_src)
			record->nr_guessed = read_frames(ctx, record->guessed, MT_MAX_USER_FRAMES,
							 BPF_F_USER_STACK);
		else
			guess_by_frame_pointers();
		if (send_copy())
			return record->id;
		state = MT_STACK_GUESSED;
		begin_walk();
	}
	if (state == MT_STACK_GUESSED) {
		bpf_probe_read_kernel(&record->chain[user], sizeof(record->guessed),
				      record->guessed);
		length += record->nr_guessed & MT_MAX_USER_FRAMES;
	} else {
		length += read_frames(ctx, &record->chain[user], MT_MAX_USER_FRAMES,
				      BPF_F_USER_STACK);
	}
	/* A chain that the driver took has markers, and they count towards the kernel's limit. */
	if (length > MT_MAX_USER_FRAMES && record->chain[user] == MT_CONTEXT_USER)
		record->chain[length++] = MT_CONTEXT_CUT;
	record->length = length;
	send_stack(state);
	return record->id;
}

#endif
