/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the program's own code behind a tick in the kernel or in the C library. It steps out of
 * the library by rules that user space works out for each place. Only code addresses leave.
 */
#ifndef MT_BPF_CALLER_H
#define MT_BPF_CALLER_H

#include "frame_rule.h"
#include "registers.h"
#include "target_memory.h"

#define MAX_LIBRARY_FRAMES 12
/* A chain is learned a frame at a time, so this is short. */
#define FRAME_WAKE_EVERY_NS 10000000

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_frame_slot);
} frame_rules SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} frame_ring SEC(".maps");

struct unwinding {
	__u64 saved[MT_CONTEXT_REGS];
	struct mt_user_frame frame;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct unwinding);
} unwindings SEC(".maps");

__u64 frame_ring_woken_ns;

MT_INLINE struct unwinding *this_unwinding(void)
{
	return bpf_map_lookup_elem(&unwindings, &(__u32){ 0 });
}

/* @prefix has up to 8 characters. */
MT_INLINE bool starts_with(__u64 name, const char *prefix)
{
	__u64 word = 0, length = __builtin_strlen(prefix);

	__builtin_memcpy(&word, prefix, length);
	return (name ^ word) << (64 - 8 * length) == 0;
}

/* With the C library go the runtime of C++ and the usual replacements of malloc. */
MT_INLINE bool is_library(struct file *file)
{
	__u64 name = 0;

	bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));
	return starts_with(name, "libc.so") || starts_with(name, "libc-2.") ||
	       starts_with(name, "ld-musl") || starts_with(name, "libpthre") ||
	       starts_with(name, "libm.so") || starts_with(name, "libstdc+") ||
	       starts_with(name, "libc++") || starts_with(name, "libjemal") ||
	       starts_with(name, "libtcmal") || starts_with(name, "libmimal");
}

#define IN_PROGRAM 0
#define NOT_CODE   2

/* For code of the library: an odd number for its file and offset. Else one of those two. */
__noinline __u64 library_place(__u64 address)
{
	struct vm_area_struct *vma = (struct vm_area_struct *)ordinary_mapping(address, 1);
	__u64 start = BPF_CORE_READ(vma, vm_start), tag = settings.seed;
	struct file *file = BPF_CORE_READ(vma, vm_file);
	struct inode *inode;

	if (!vma || !(BPF_CORE_READ(vma, vm_flags) & VM_EXEC))
		return NOT_CODE;
	if (file ? !is_library(file) : start != (__u64)BPF_CORE_READ(vma, vm_mm, context.vdso))
		return IN_PROGRAM;
	if (file) {
		inode = BPF_CORE_READ(file, f_inode);
		tag = mt_mix(mt_mix(tag, (__u64)inode), BPF_CORE_READ(inode, i_ino));
		tag = mt_mix(tag, BPF_CORE_READ(inode, i_size));
		start -= BPF_CORE_READ(vma, vm_pgoff) << page_shift;
	}
	return mt_mix(mt_mix(tag, address - start), 0) | 1;
}

__noinline int request_frame_rule(__u64 tag, __u64 pc)
{
	struct mt_frame_request *request = bpf_ringbuf_reserve(&frame_ring, sizeof(*request), 0);
	__u64 start = (pc & -MT_FRAME_CHUNK_BYTES) - MT_FRAME_CHUNKS_BEFORE * MT_FRAME_CHUNK_BYTES;

	if (!request)
		return 0;
	request->tag = tag;
	request->at = pc - start;
	request->unread = 0;
	for (__u64 i = 0; i < MT_FRAME_CHUNKS; i++) {
		__u64 failed = read_target(request->code + i * MT_FRAME_CHUNK_BYTES,
					   MT_FRAME_CHUNK_BYTES, start + i * MT_FRAME_CHUNK_BYTES);

		asm volatile("" : "+r"(failed));
		request->unread |= failed >> 63 << i;
	}
	bpf_ringbuf_submit(request, question_wakeup_flag(&frame_ring, &frame_ring_woken_ns,
							 FRAME_WAKE_EVERY_NS));
	return 0;
}

/* Moves the frame to that of its caller, if it can. */
__noinline int step_out(__u64 tag)
{
	struct mt_frame_slot *slot =
		bpf_map_lookup_elem(&frame_rules, &(__u32){ (tag >> 32) % MT_FRAME_SLOTS });
	struct unwinding *unwinding = this_unwinding();
	struct mt_frame_slot copy;

	if (!slot || !unwinding)
		return false;
	copy = *slot;
	if ((copy.tag ^ copy.word) != tag) {
		request_frame_rule(tag, unwinding->frame.pc);
		return false;
	}
	return mt_user_frame__step(&unwinding->frame, &copy.rule, read_target);
}

/* For struct mt_site, but the tick's own place if that is in the program. */
__noinline __u64 find_caller(void)
{
	struct unwinding *unwinding = this_unwinding();

	/* An interrupt saves them in the same place as a system call or a fault. */
	if (!unwinding ||
	    bpf_probe_read_kernel(unwinding->saved, sizeof(unwinding->saved),
				  saved_user_registers()) ||
	    !read_user_frame(unwinding->saved, &unwinding->frame))
		return MT_NO_CALLER;
	for (int depth = 0; depth <= MAX_LIBRARY_FRAMES; depth++) {
		__u64 place = library_place(unwinding->frame.pc);

		/* The call is the instruction before a return address. */
		if (place == IN_PROGRAM)
			return unwinding->frame.pc - !!depth;
		if (place == NOT_CODE || !step_out(place))
			break;
	}
	return MT_NO_CALLER;
}

#endif
