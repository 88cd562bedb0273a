/* SPDX-License-Identifier: GPL-2.0 */
/* Walks the user stack by the rules of .eh_frame; see unwinding.h. */
#ifndef MT_BPF_UNWIND_H
#define MT_BPF_UNWIND_H

#include "registers.h"
#include "target_memory.h"
#include "tasks.h"
#include "unwinding.h"

struct stack_walk {
	__u64 saved[MT_CONTEXT_REGS];
	__u64 copies;
	struct mt_frame_slot slot;
	struct mt_stack_record record;
};

/* The loader sizes these two if stacks are wanted. The first has an entry for each CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct stack_walk);
} stack_walks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_frame_slot);
} unwind_rules SEC(".maps");

MT_INLINE struct stack_walk *this_walk(void)
{
	return bpf_map_lookup_elem(&stack_walks, &(__u32){ bpf_get_smp_processor_id() });
}

/* False for a thread of the kernel, and for code that there are no rules for. */
__noinline int begin_walk(void)
{
	struct task_struct *task = current_task();
	struct stack_walk *walk = this_walk();

	if (!walk || !KERNEL_READ(task, mm) ||
	    bpf_probe_read_kernel(walk->saved, sizeof(walk->saved), saved_user_registers()))
		return false;
	walk->record.pid = process_id(task);
	walk->record.image = process_image(task);
	walk->record.time_ns = bpf_ktime_get_ns();
	return read_user_frame(walk->saved, &walk->record.frame) && walk->record.frame.sp;
}

enum walk_step {
	STEP_TAKEN,
	STEP_LAST,
	STEP_UNKNOWN,
};

/* For an address that has no rule. Generated code will never have one, but keeps frame pointers. */
__noinline int step_without_rule(__u64 address)
{
	struct vm_area_struct *vma = (struct vm_area_struct *)ordinary_mapping(address, 1);

	if (!vma || !(BPF_CORE_READ(vma, vm_flags) & VM_EXEC))
		return STEP_LAST;
	return BPF_CORE_READ(vma, vm_file) ||
			       BPF_CORE_READ(vma, vm_start) ==
				       (__u64)BPF_CORE_READ(vma, vm_mm, context.vdso) ?
		       STEP_UNKNOWN :
		       STEP_TAKEN;
}

/* Sets the rule of the walk's slot. */
__noinline int find_rule(__u64 address)
{
	struct stack_walk *walk = this_walk();
	__u64 tag;

	if (!walk)
		return STEP_LAST;
	tag = mt_unwind_tag(&walk->record, address);
	for (__u32 way = 0; way < MT_UNWIND_WAYS; way++) {
		const struct mt_frame_slot *slot =
			bpf_map_lookup_elem(&unwind_rules, &(__u32){ mt_unwind_slot(tag, way) });

		if (slot)
			walk->slot = *slot;
		if ((walk->slot.tag ^ walk->slot.word) == tag)
			return STEP_TAKEN;
	}
	walk->slot.rule = MT_FRAME_POINTER_RULE;
	return step_without_rule(address);
}

/* Adds the walk's frame to the chain, and moves on to its caller. */
__noinline int walk_frame(void)
{
	struct stack_walk *walk = this_walk();
	struct mt_stack_record *record;
	__u64 length;
	int step;

	if (!walk)
		return STEP_LAST;
	record = &walk->record;
	length = record->length;
	if (length >= MT_MAX_FRAMES)
		return STEP_LAST;
	record->chain[length] = record->frame.pc;
	record->length = length + 1;
	step = find_rule(record->frame.pc - (length > record->first_user_frame));
	if (step != STEP_TAKEN)
		return step;
	return mt_user_frame__step(&record->frame, &walk->slot.rule, read_target) ? STEP_TAKEN :
										    STEP_LAST;
}

/* False if it stopped at an address without a rule. */
__noinline int walk_frames_by_rule(void)
{
	int step = STEP_TAKEN;

	for (int i = 0; i < MT_MAX_USER_FRAMES && step == STEP_TAKEN; i++)
		step = walk_frame();
	return step != STEP_UNKNOWN;
}

/* Adds the return address beside the frame pointer @fp to the guess. Returns the next, or 0. */
__noinline __u64 guess_frame(__u64 fp)
{
	struct stack_walk *walk = this_walk();
	__u64 saved[2] = {}, count;

	if (!walk || read_target(saved, sizeof(saved), fp))
		return 0;
	count = walk->record.nr_guessed;
	if (count >= MT_MAX_USER_FRAMES)
		return 0;
	walk->record.guessed[count] = saved[1] & MT_CODE_ADDRESS_MASK;
	walk->record.nr_guessed = count + 1;
	return saved[0];
}

/* The kernel's own walk would follow a register that is no frame pointer even into a device. */
__noinline int guess_by_frame_pointers(void)
{
	struct stack_walk *walk = this_walk();
	struct mt_user_frame first;

	if (!walk || !read_user_frame(walk->saved, &first))
		return 0;
	walk->record.guessed[0] = first.pc;
	walk->record.nr_guessed = 1;
	for (int i = 1; i < MT_MAX_USER_FRAMES && first.fp; i++)
		first.fp = guess_frame(first.fp);
	return 0;
}

MT_INLINE bool is_just_above(__u64 address, __u64 top)
{
	return address - top - 1 < MT_COPY_CHUNK_BYTES;
}

/* Above the first thread's stack are its arguments, and above another's its thread pointer. */
__noinline int copy_chunk(__u64 chunk)
{
	__u64 top = BPF_CORE_READ(current_task(), mm, start_stack), address;
	struct stack_walk *walk = this_walk();

	if (!walk || chunk >= MT_COPY_CHUNKS)
		return false;
	address = MT_COPY_START(walk->record.frame) + chunk * MT_COPY_CHUNK_BYTES;
	if (is_just_above(address, top) || is_just_above(address, thread_pointer()) ||
	    !ordinary_mapping(address, MT_COPY_CHUNK_BYTES))
		return false;
	/* A page that a large frame never touched is absent, and reads as zeros. */
	read_target(walk->record.copy + chunk * MT_COPY_CHUNK_BYTES, MT_COPY_CHUNK_BYTES, address);
	return true;
}

#endif
