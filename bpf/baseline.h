/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The programs are compiled twice. With MT_BASELINE they use only what Linux 5.10 has, at the price
 * of some probe reads. Both objects must have the same maps, programs and global variables.
 */
#ifndef MT_BPF_BASELINE_H
#define MT_BPF_BASELINE_H

#include "common.h"

#ifdef MT_BASELINE

#define current_task()		     ((struct task_struct *)bpf_get_current_task())
#define KERNEL_READ(pointer, member) BPF_CORE_READ(pointer, member)
/* A global function can take only numbers. This one is verified anew at each call. */
#define TAKES_POINTERS static __noinline

/* The loader puts it in a member that means nothing to an event without an AUX buffer. */
MT_INLINE __u32 event_index(struct bpf_perf_event_data *ctx)
{
	return BPF_CORE_READ((struct bpf_perf_event_data_kern *)ctx, event, attr.aux_watermark);
}

MT_INLINE void read_comm(struct task_struct *task, char *comm)
{
	bpf_get_current_comm(comm, MT_COMM_LEN);
}

/* At the top of the kernel's stack. Where that has another size, they will make no sense. */
MT_INLINE const void *saved_user_registers(void)
{
	return BPF_CORE_READ(current_task(), stack) + (16 << 10) -
	       bpf_core_type_size(struct pt_regs);
}

#else

#define current_task()		     bpf_get_current_task_btf()
#define KERNEL_READ(pointer, member) ((pointer)->member)
#define TAKES_POINTERS		     __noinline

MT_INLINE __u32 event_index(struct bpf_perf_event_data *ctx)
{
	return bpf_get_attach_cookie(ctx);
}

/* These kernels pad it with zeros. The helper does so again, which takes longer than a sample. */
MT_INLINE void read_comm(struct task_struct *task, char *comm)
{
	const __u64 *words = (const __u64 *)task->comm;

	((__u64 *)comm)[0] = words[0];
	((__u64 *)comm)[1] = words[1];
}

MT_INLINE const void *saved_user_registers(void)
{
	return (const void *)bpf_task_pt_regs(current_task());
}

#endif

/* Keeps the loads before it ahead of those after it. */
MT_INLINE void order_loads(void)
{
#if defined(__TARGET_ARCH_x86)
	barrier();
#elif defined(MT_BASELINE)
	/* No instruction is a barrier here, but the kernel reads its clock between two. */
	bpf_ktime_get_ns();
#else
	__sync_lock_test_and_set(&(volatile __u64){ 0 }, 0);
#endif
}

#endif
