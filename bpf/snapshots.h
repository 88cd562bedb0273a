/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a snapshot (see snapshot.h) at each sample of a process that has a managed runtime. */
#ifndef MT_BPF_SNAPSHOTS_H
#define MT_BPF_SNAPSHOTS_H

#include "registers.h"
#include "snapshot.h"
#include "target_memory.h"

#define STACK_CHUNK	  256
#define MAX_THREADS	  512
#define THREAD_RECHECK_NS 1000000000ULL
/* Without --stacks: enough to get past a few frames that belong to no function. */
#define LEAF_FRAMES 4
#define LEAF_CHUNKS 2
/* A thread's pointer is at the top of its stack, and its pthread_t is that or just below. */
#define THREAD_BLOCK_BYTES 4096

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MT_MAX_MANAGED_PROCESSES);
	__type(key, struct mt_process_id);
	__type(value, struct mt_snapshot_plan);
} snapshot_plans SEC(".maps");

/* Spares each sample a look-up on a machine without managed runtimes. */
bool had_snapshot_plans;

/* The loader sizes these two if snapshots are wanted. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} snapshot_ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_known_thread);
} known_threads SEC(".maps");

struct snapshot_scratch {
	__u64 serial;
	struct mt_snapshot_plan plan;
	struct bpf_perf_event_data user;
	struct mt_regs regs;
	__u64 frame[4];
	struct mt_snapshot snapshot;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct snapshot_scratch);
} snapshot_scratches SEC(".maps");

MT_INLINE struct snapshot_scratch *this_snapshot(void)
{
	return bpf_map_lookup_elem(&snapshot_scratches, &(__u32){ 0 });
}

/* 0 if it cannot be read. */
__noinline __u64 target_word(__u64 address)
{
	__u64 word = 0;

	if (address)
		read_target(&word, sizeof(word), address);
	return word;
}

/* The id for the sample's key, or 0 if its process gets no snapshots. */
__noinline __u64 begin_snapshot(__u64 pid, __u64 image)
{
	const struct mt_snapshot_plan *plan =
		bpf_map_lookup_elem(&snapshot_plans, &(struct mt_process_id){ pid, image });
	struct snapshot_scratch *scratch = plan ? this_snapshot() : NULL;

	if (!scratch)
		return 0;
	scratch->plan = *plan;
	return scratch->snapshot.id = ++scratch->serial << 16 | bpf_get_smp_processor_id();
}

/* Returns whether to go on. Global, as the next ones, so that the verifier walks it once. */
__noinline int copy_stack_chunk(void)
{
	struct snapshot_scratch *scratch = this_snapshot();
	__u64 count, from, size;

	if (!scratch)
		return 0;
	count = scratch->snapshot.nr_words;
	from = scratch->regs.value[MT_SNAPSHOT_SP] + count * 8;
	size = STACK_CHUNK - from % STACK_CHUNK;
	if (count > MT_SNAPSHOT_WORDS - STACK_CHUNK / 8 || size > STACK_CHUNK ||
	    from - scratch->regs.value[MT_REG_FS] < THREAD_BLOCK_BYTES ||
	    read_target(&scratch->snapshot.words[count], size, from))
		return 0;
	scratch->snapshot.nr_words = count + size / 8;
	return 1;
}

MT_INLINE void add_frame(struct mt_snapshot *snapshot, __u64 pc, __u64 function)
{
	__u64 count = snapshot->nr_words;

	if (count > MT_SNAPSHOT_WORDS - 2)
		return;
	snapshot->words[count] = pc;
	snapshot->words[count + 1] = function;
	snapshot->nr_words = count + 2;
}

/* Below the frame pointer are a context or else a marker, and a function. Returns the next one. */
__noinline __u64 walk_native_frame(__u64 fp)
{
	enum {
		FUNCTION,
		CONTEXT,
		CALLERS_FP,
		RETURN_ADDRESS
	};
	struct snapshot_scratch *scratch = this_snapshot();
	__u64 pc, function, tag;

	if (!scratch)
		return 0;
	pc = scratch->frame[RETURN_ADDRESS];
	if (read_target(scratch->frame, sizeof(scratch->frame), fp - 16))
		return 0;
	tag = scratch->plan.tag;
	function = scratch->frame[CONTEXT];
	if (function & tag)
		function = scratch->frame[FUNCTION] & tag ?
				   target_word(scratch->frame[FUNCTION] - tag +
					       scratch->plan.function_shared) :
				   0;
	add_frame(&scratch->snapshot, pc, function);
	return scratch->frame[CALLERS_FP] > fp ? scratch->frame[CALLERS_FP] : 0;
}

__noinline __u64 walk_linked_frame(__u64 frame)
{
	struct snapshot_scratch *scratch = this_snapshot();

	if (!scratch)
		return 0;
	add_frame(&scratch->snapshot, target_word(frame + scratch->plan.frame_pc),
		  target_word(frame + scratch->plan.frame_function));
	return target_word(frame + scratch->plan.frame_previous);
}

/* The innermost frame, if @state is that of the running thread; else 0. */
__noinline __u64 frame_of_thread(__u64 state)
{
	struct snapshot_scratch *scratch = this_snapshot();
	const struct mt_snapshot_plan *plan;
	__u64 frame;

	if (!scratch)
		return 0;
	plan = &scratch->plan;
	if (scratch->regs.value[MT_REG_FS] - target_word(state + plan->thread_id) >=
	    THREAD_BLOCK_BYTES)
		return 0;
	frame = target_word(state + plan->thread_frame);
	return plan->frame_indirection == MT_NO_OFFSET ?
		       frame :
		       target_word(frame + plan->frame_indirection);
}

/* The list of threads is long, so what it says of this one is kept, be it nothing. */
__noinline __u64 first_linked_frame(void)
{
	struct snapshot_scratch *scratch = this_snapshot();
	__u32 tid = bpf_get_current_pid_tgid();
	struct mt_known_thread *known =
		bpf_map_lookup_elem(&known_threads, &(__u32){ tid % MT_KNOWN_THREADS });
	__u64 frame, state;

	if (!scratch || !known)
		return 0;
	if (known->tid == tid) {
		frame = known->state ? frame_of_thread(known->state) : 0;
		if (frame ||
		    (!known->state && bpf_ktime_get_ns() - known->sought_ns < THREAD_RECHECK_NS))
			return frame;
	}
	*known = (struct mt_known_thread){ .tid = tid, .sought_ns = bpf_ktime_get_ns() };
	state = target_word(scratch->plan.threads);
	for (int i = 0; i < MAX_THREADS && state; i++) {
		frame = frame_of_thread(state);
		if (frame) {
			known->state = state;
			return frame;
		}
		state = target_word(state + scratch->plan.thread_next);
	}
	return 0;
}

__noinline int walk_frames(void)
{
	const bool whole = settings.fields & MT_FIELD_STACK;
	const int most = whole ? MT_MAX_MANAGED_FRAMES : LEAF_FRAMES;
	const int chunks = whole ? MT_SNAPSHOT_WORDS * 8 / STACK_CHUNK : LEAF_CHUNKS;
	struct snapshot_scratch *scratch = this_snapshot();
	__u64 frame = 0;

	if (!scratch)
		return 0;
	if (scratch->plan.walk == MT_WALK_LINKED) {
		frame = first_linked_frame();
		for (int i = 0; i < most && frame; i++)
			frame = walk_linked_frame(frame);
	} else if (scratch->plan.walk == MT_WALK_NATIVE) {
		scratch->frame[3] = scratch->snapshot.ip;
#ifdef __TARGET_ARCH_arm64
		scratch->snapshot.top = scratch->regs.value[30];
#else
		scratch->snapshot.top = target_word(scratch->regs.value[MT_SNAPSHOT_SP]);
#endif
		frame = scratch->regs.value[MT_SNAPSHOT_FP];
		for (int i = 0; i < most && frame; i++)
			frame = walk_native_frame(frame);
	} else {
		for (int i = 0; i < chunks && copy_stack_chunk(); i++)
			;
	}
	scratch->snapshot.cut = frame;
	return 0;
}

/* The lesser of two numbers below 2^63, without a branch for the verifier to follow. */
MT_INLINE __u64 lesser(__u64 one, __u64 other)
{
	__u64 mask = (__s64)(one - other) >> 63;

	asm volatile("" : "+r"(mask));
	return other + ((one - other) & mask);
}

/* No other object starts within the one that is accessed, so its register is the nearest below. */
__noinline int find_object(__u64 address)
{
	const __u64 far = 1ULL << 40, mask = ~0ULL >> 1;
	struct snapshot_scratch *scratch = this_snapshot();
	__u64 distance = far;

	if (!scratch)
		return 0;
	for (int i = 0; i < MT_SNAPSHOT_REGS; i++) {
		const struct mt_snapshot_plan *plan = &scratch->plan;
		__u64 value = scratch->regs.value[i];
		__u64 expanded = plan->compressed_base + (value << (plan->compressed_shift & 7));

		distance = lesser(distance, (address - value + plan->tag) & mask);
		distance = lesser(distance, (address - expanded + plan->tag) & mask);
	}
	if (distance < far && !read_target(scratch->snapshot.header,
					   sizeof(scratch->snapshot.header), address - distance))
		scratch->snapshot.object = address - distance;
	return 0;
}

/* In the kernel, they are those with which it was entered. */
__noinline int find_user_registers(void)
{
	struct snapshot_scratch *scratch = this_snapshot();

	if (!scratch)
		return false;
	if (scratch->user.regs[MT_CONTEXT_IP] >> 63 &&
	    bpf_probe_read_kernel(scratch->user.regs, sizeof(scratch->user.regs),
				  saved_user_registers()))
		return false;
	scratch->snapshot.ip = scratch->user.regs[MT_CONTEXT_IP];
	return read_registers(&scratch->user, &scratch->regs);
}

__noinline int send_snapshot(__u64 address)
{
	struct snapshot_scratch *scratch = this_snapshot();
	struct mt_snapshot *snapshot;
	__u64 count, wakeup;

	if (!scratch || !find_user_registers())
		return 0;
	snapshot = &scratch->snapshot;
	snapshot->nr_words = snapshot->object = 0;
	__builtin_memcpy(snapshot->regs, scratch->regs.value, sizeof(snapshot->regs));
	snapshot->code = target_word(snapshot->ip);
	snapshot->collecting = (__u8)target_word(scratch->plan.collecting);
	snapshot->collections = target_word(scratch->plan.collections);
	if (address)
		find_object(address);
	walk_frames();
	count = snapshot->nr_words;
	wakeup = bpf_ringbuf_query(&snapshot_ring, BPF_RB_AVAIL_DATA) >
				 bpf_ringbuf_query(&snapshot_ring, BPF_RB_RING_SIZE) / 4 ?
			 BPF_RB_FORCE_WAKEUP :
			 BPF_RB_NO_WAKEUP;
	asm volatile("" : "+r"(count));
	if (count <= MT_SNAPSHOT_WORDS)
		bpf_ringbuf_output(&snapshot_ring, snapshot, MT_SNAPSHOT_SIZE(count), wakeup);
	return 0;
}

/* For a sample whose address is known by now, if it ever will be here. */
MT_INLINE void take_snapshot(struct bpf_perf_event_data *ctx, const struct mt_key *key)
{
	struct snapshot_scratch *scratch;

	if (!(settings.fields & MT_FIELD_SNAPSHOT) || !key->snapshot)
		return;
	scratch = this_snapshot();
	if (!scratch)
		return;
#pragma unroll
	for (int i = 0; i < MT_CONTEXT_REGS; i++)
		scratch->user.regs[i] = CONTEXT_REG(ctx, i);
	send_snapshot(key->marks & MT_MARK_KERNEL ? 0 : key->addr);
}

#endif
