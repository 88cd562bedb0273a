/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's types, with only the members in use. CO-RE finds their offsets at load time. */
#ifndef MT_VMLINUX_H
#define MT_VMLINUX_H

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

union perf_mem_data_src {
	__u64 val;
};

union perf_sample_weight {
	__u64 full;
};

struct perf_sample_data {
	__u64 sample_flags; /* since 6.1 */
	union perf_sample_weight weight;
	union perf_mem_data_src data_src;
	__u64 ip;
	__u64 phys_addr;
	__u64 data_page_size;
};

struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

enum cgroup_subsys_id {
	cpu_cgrp_id,
	memory_cgrp_id,
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

#define PF_VCPU 0x1

struct task_struct {
	unsigned int flags;
	int pid, tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
	__u64 start_time;
	__u64 self_exec_id;
};

#pragma clang attribute pop

#endif
