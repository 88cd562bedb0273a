/* SPDX-License-Identifier: GPL-2.0 */
/* Why the kernel refused to let us sample, and what would help. */
#ifndef MT_CAUSE_H
#define MT_CAUSE_H

#include <sys/capability.h>
#include "arch/machine.h"

/* The kernel gives the initial namespaces fixed inodes. */
#define MT_INITIAL_PID_NAMESPACE    0xeffffffcU
#define MT_INITIAL_CGROUP_NAMESPACE 0xeffffffbU

#define MT_KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define MT_CAUSE_NO_BTF                                                        \
	"this kernel has no BTF (" MT_KERNEL_BTF "); boot one that was built " \
	"with CONFIG_DEBUG_INFO_BTF=y"
#define MT_CAUSE_BUSY_PMU                                                                  \
	"another program holds the PMU, such as perf or a monitoring agent; end it, free " \
	"a counter with sysctl kernel.nmi_watchdog=0, or use --source timer"
#define MT_CAUSE_OTHER_PID_NAMESPACE                                                    \
	"processes outside this PID namespace are counted, but get no pid or symbols; " \
	"run memtrace in the host's (--pid=host, or hostPID: true)"

bool mt_has_capability(cap_value_t capability);

/* Fails with MT_EXIT_CANNOT_SAMPLE: what failed, the likely cause of @error, and the next step. */
int mt_cause__fail(int error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Something besides the PMU that sampling depends on. */
struct mt_condition {
	const char *name;
	char *state;	     /* NULL if it is not known */
	const char *trouble; /* what is wrong with that and what would help, or NULL */
};

/* A GArray of them. Without @live, only those that @machine's files tell. */
GArray *mt_conditions__new(const struct mt_machine *machine, bool live, bool bpf_works);

#endif
