/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A key holds a hash of the sample's call chain. The chain itself goes to user space only when it
 * is new, through a ring, because reading a stack map takes system calls that cost samples.
 */
#ifndef MT_BPF_STACKS_H
#define MT_BPF_STACKS_H

#include "common.h"
#include "stack.h"

/* When it changes, every chain is sent again. */
volatile __u64 stack_generation;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_stack_record);
} stack_scratch SEC(".maps");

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

/* Sets the id of the chain in the scratch space. Global, so that its loop is verified once. */
__noinline int send_stack(__u64 length)
{
	struct mt_stack_record *record = bpf_map_lookup_elem(&stack_scratch, &(__u32){ 0 });
	__u64 id, tag, wakeup, *sent;

	if (!record || length > MT_MAX_FRAMES)
		return 0;
	id = mt_stack_id(settings.seed, record->chain, length);
	record->id = id | 1;
	tag = id + stack_generation;
	sent = bpf_map_lookup_elem(&stacks_sent, &(__u32){ (id >> 32) % MT_STACKS_REMEMBERED });
	if (!sent || *sent == tag)
		return 0;
	wakeup = bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA) > MT_STACK_RING_BYTES / 4 ?
			 BPF_RB_FORCE_WAKEUP :
			 BPF_RB_NO_WAKEUP;
	if (!bpf_ringbuf_output(&stack_ring, record,
				__builtin_offsetof(struct mt_stack_record, chain) + length * 8,
				wakeup))
		*sent = tag;
	return 0;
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
	struct mt_stack_record *record = bpf_map_lookup_elem(&stack_scratch, &(__u32){ 0 });
	__u64 length = 0, user;

	if (!record)
		return 0;
	record->ip = ip;
	if (ip >> 63)
		length = read_frames(ctx, record->chain, MT_MAX_KERNEL_FRAMES, 0);
	record->chain[length++] = MT_CONTEXT_USER;
	user = length;
	length += read_frames(ctx, &record->chain[user], MT_MAX_USER_FRAMES, BPF_F_USER_STACK);
	/* A chain that the driver took has markers, and they count towards the kernel's limit. */
	if (length > MT_MAX_USER_FRAMES && record->chain[user] == MT_CONTEXT_USER)
		record->chain[length++] = MT_CONTEXT_CUT;
	send_stack(length);
	return record->id;
}

#endif
