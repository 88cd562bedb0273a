/* SPDX-License-Identifier: GPL-2.0 */
/* What a program on a perf event is given. This is ABI, so it needs no relocation. */
#ifndef MT_CONTEXT_H
#define MT_CONTEXT_H

#include <linux/types.h>

#if defined(__TARGET_ARCH_x86)
#define MT_CONTEXT_REGS 21
#define MT_CONTEXT_IP	16
#elif defined(__TARGET_ARCH_arm64)
#define MT_CONTEXT_REGS 34
#define MT_CONTEXT_IP	32
#elif defined(__TARGET_ARCH_powerpc)
#define MT_CONTEXT_REGS 44
#define MT_CONTEXT_IP	32
#else
#error "memtrace knows x86-64, arm64 and ppc64le"
#endif

struct bpf_perf_event_data {
	__u64 regs[MT_CONTEXT_REGS];
	__u64 sample_period;
	__u64 addr;
};

/* Bits of perf_sample_data.sample_flags, which are those of attr.sample_type. */
#define SAMPLE_IP	 (1 << 0)
#define SAMPLE_ADDR	 (1 << 3)
#define SAMPLE_WEIGHT	 (1 << 14 | 1 << 24)
#define SAMPLE_DATA_SRC	 (1 << 15)
#define SAMPLE_PHYS_ADDR (1 << 19)
#define SAMPLE_PAGE_SIZE (1 << 22)

#endif
