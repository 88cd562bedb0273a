/* SPDX-License-Identifier: GPL-2.0 */
/* The label MT_DIM_KERNEL_WORK: what the kernel was doing at a tick. */
#ifndef MT_KERNEL_WORK_H
#define MT_KERNEL_WORK_H

enum mt_kernel_work {
	MT_WORK_COPY,
	MT_WORK_FAULT,
	MT_WORK_CLEAR, /* of pages, most often for a fault */
	MT_WORK_RECLAIM,
	MT_WORK_MAPPING, /* mmap, munmap, brk, madvise and their kin */
	MT_WORK_OTHER,
	MT_NR_KERNEL_WORKS
};

#endif
