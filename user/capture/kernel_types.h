/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's types, and an extract of the few that the BPF programs use. */
#ifndef MT_KERNEL_TYPES_H
#define MT_KERNEL_TYPES_H

#include <bpf/btf.h>

/* All of them; or NULL, with errno. */
struct btf *mt_kernel_types__read(void);

/*
 * libbpf searches all of the kernel's types for each one that it relocates, a millisecond
 * each. This writes BTF with only the namesakes of @ours to @fd. Returns 0 or -errno.
 */
int mt_kernel_types__write(int fd, const struct btf *kernel, const struct btf *ours);

#endif
