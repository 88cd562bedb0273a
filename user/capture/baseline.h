/* SPDX-License-Identifier: GPL-2.0 */
/* What takes the place of newer features on older kernels. bpf/baseline.h is the other half. */
#ifndef MT_BASELINE_H
#define MT_BASELINE_H

#include <stdbool.h>
#include <stddef.h>

#define MT_BASELINE_LACKS                                                                        \
	"samples here have no page size or physical address, and AMD IBS cannot be used; Linux " \
	"6.3 or later has them"

struct bpf_insn;
struct bpf_object_open_opts;
struct memtrace_bpf;

/* As a program for perf events. */
bool mt_verifier_accepts(const struct bpf_insn *code, size_t count);
/* Also true without the privilege to ask. */
bool mt_baseline__is_needed(void);
/* Whether BPF works, and counts against RLIMIT_MEMLOCK. */
bool mt_baseline__maps_lock_memory(void);
/* The usual skeleton around the baseline's programs, or NULL with errno. */
struct memtrace_bpf *mt_baseline__open(const struct bpf_object_open_opts *options);
/* Once it returns, every program that was running has ended, and its stores can be seen. */
void mt_baseline__wait_for_programs(void);

#endif
