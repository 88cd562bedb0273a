/* SPDX-License-Identifier: GPL-2.0 */
/* A sample's registers, in the order that plans use. */
#ifndef MT_BPF_REGISTERS_H
#define MT_BPF_REGISTERS_H

#include "baseline.h"
#include "frame_rule.h"

/* The verifier wants each read of the context at a constant offset from its start. */
#define CONTEXT_REG(ctx, index) (((const volatile __u64 *)(ctx)->regs)[index])

MT_INLINE __u64 flag_at(__u64 flags, int bit, enum mt_flag flag)
{
	return (flags >> bit & 1) * flag;
}

/* What it takes to find a function's caller. */
/* Each returns false for code that there is no decoder for, such as a 32-bit program's. */
#if defined(__TARGET_ARCH_x86)

enum {
	BP = 4,
	CS = 17,
	FLAGS = 18,
	SP = 19,
	KERNEL_SEGMENT = 0x10,
	USER_64_BIT_SEGMENT = 0x33
};

struct thread_struct___x86 {
	unsigned long fsbase, gsbase;
} __attribute__((preserve_access_index));

struct task_struct___x86 {
	struct thread_struct___x86 thread;
} __attribute__((preserve_access_index));

MT_INLINE bool read_registers(struct bpf_perf_event_data *ctx, struct mt_regs *regs)
{
	const __u8 places[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0 };
	struct task_struct___x86 *task = (void *)current_task();
	__u64 flags = CONTEXT_REG(ctx, FLAGS), segment = CONTEXT_REG(ctx, CS) & 0xff;

#pragma unroll
	for (unsigned int i = 0; i < sizeof(places); i++)
		regs->value[i] = CONTEXT_REG(ctx, places[i]);
	regs->value[MT_REG_FS] = KERNEL_READ(task, thread.fsbase);
	regs->value[MT_REG_GS] = KERNEL_READ(task, thread.gsbase);
	regs->flags = flag_at(flags, 0, MT_FLAG_CARRY) | flag_at(flags, 6, MT_FLAG_ZERO) |
		      flag_at(flags, 7, MT_FLAG_SIGN) | flag_at(flags, 11, MT_FLAG_OVERFLOW) |
		      flag_at(flags, 10, MT_FLAG_DOWNWARD);
	regs->value[MT_REG_IP] = CONTEXT_REG(ctx, MT_CONTEXT_IP);
	return segment == USER_64_BIT_SEGMENT || segment == KERNEL_SEGMENT;
}

/* @saved is laid out as the context's registers are. */
MT_INLINE __u64 thread_pointer(void)
{
	return KERNEL_READ((struct task_struct___x86 *)current_task(), thread.fsbase);
}

MT_INLINE bool read_user_frame(const __u64 *saved, struct mt_user_frame *frame)
{
	*frame = (struct mt_user_frame){ saved[MT_CONTEXT_IP], saved[SP], saved[BP] };
	return (saved[CS] & 0xff) == USER_64_BIT_SEGMENT;
}

#elif defined(__TARGET_ARCH_arm64)

enum {
	FP = 29,
	LR = 30,
	SP = 31,
	PSTATE = 33,
	IN_32_BIT_MODE = 0x10
};

MT_INLINE bool read_registers(struct bpf_perf_event_data *ctx, struct mt_regs *regs)
{
	__u64 flags = CONTEXT_REG(ctx, PSTATE);

#pragma unroll
	for (int i = 0; i < 32; i++)
		regs->value[i] = CONTEXT_REG(ctx, i);
	regs->flags = flag_at(flags, 29, MT_FLAG_CARRY) | flag_at(flags, 30, MT_FLAG_ZERO) |
		      flag_at(flags, 31, MT_FLAG_SIGN) | flag_at(flags, 28, MT_FLAG_OVERFLOW);
	regs->value[MT_REG_IP] = CONTEXT_REG(ctx, MT_CONTEXT_IP);
	return !(flags & IN_32_BIT_MODE);
}

MT_INLINE bool read_user_frame(const __u64 *saved, struct mt_user_frame *frame)
{
	*frame = (struct mt_user_frame){ saved[MT_CONTEXT_IP], saved[SP], saved[FP], saved[LR] };
	return !(saved[PSTATE] & IN_32_BIT_MODE);
}

#else

MT_INLINE bool read_user_frame(const __u64 *saved, struct mt_user_frame *frame)
{
	return false;
}

MT_INLINE bool read_registers(struct bpf_perf_event_data *ctx, struct mt_regs *regs)
{
	return false;
}

#endif

#ifndef __TARGET_ARCH_x86
/* Elsewhere the kernel has only a stale copy. */
#define thread_pointer() 0
#endif

#endif
