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
	__u64 data_page_size; /* since 5.11 */
};

/* Before 5.12. */
struct perf_sample_data___plain {
	__u64 weight;
};

struct perf_event_attr {
	__u32 aux_watermark;
};

struct perf_event {
	struct perf_event_attr attr;
};

struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
	struct perf_event *event;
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

struct rb_node {
	struct rb_node *rb_right, *rb_left;
};

struct rb_root {
	struct rb_node *rb_node;
};

struct maple_tree {
	void *ma_root;
};

typedef struct {
	void *vdso;
} mm_context_t;

typedef struct {
	int counter;
} atomic_t;

struct mm_struct {
	atomic_t mm_users;
	mm_context_t context;
	unsigned long start_code, start_brk, brk, start_stack;
	struct file *exe_file;
	struct maple_tree mm_mt; /* since 6.1 */
	struct rb_root mm_rb;	 /* before */
};

/* From 6.4, with locks for single mappings. */
struct mm_struct___counted {
	int mm_lock_seq;
};

/* From 6.14. */
struct mm_struct___sequenced {
	struct seqcount {
		unsigned int sequence;
	} mm_lock_seq;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
	struct dentry *d_parent;
	struct inode *d_inode;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct vfsmount mnt;
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	void *mnt_ns;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fs_struct {
	struct path root;
};

struct super_block {
	__u32 s_dev;
};

struct timespec64 {
	long long tv_sec;
	long tv_nsec;
};

struct inode {
	unsigned long i_ino;
	long long i_size;
	struct super_block *i_sb;
	struct timespec64 i_mtime;
};

/* From 6.7. */
struct inode___private {
	struct timespec64 __i_mtime; /* NOLINT(bugprone-reserved-identifier) */
};

/* From 6.11. */
struct inode___split {
	long long i_mtime_sec;
	__u32 i_mtime_nsec;
};

struct backing_file {
	struct path user_path;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct pt_regs {
};

#define VM_READ	    0x1
#define VM_WRITE    0x2
#define VM_EXEC	    0x4
#define VM_MAYSHARE 0x80
#define VM_PFNMAP   0x400
#define VM_IO	    0x4000
#define VM_MIXEDMAP 0x10000000

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct file *vm_file;
	struct mm_struct *vm_mm;
	struct rb_node vm_rb;
};

#define PF_VCPU	   0x1
#define PF_EXITING 0x4

struct signal_struct {
	int nr_threads;
};

struct task_struct {
	unsigned int flags;
	int pid, tgid;
	struct task_struct *group_leader, *real_parent;
	struct signal_struct *signal;
	struct fs_struct *fs;
	struct pid *thread_pid;
	struct css_set *cgroups;
	struct mm_struct *mm, *active_mm;
	void *stack;
	__u64 start_time;
	__u64 self_exec_id;
	char comm[16];
};

#pragma clang attribute pop

#endif
