/* SPDX-License-Identifier: GPL-2.0 */
/* Who is running, and whether that process is a target. */
#ifndef MT_BPF_TASKS_H
#define MT_BPF_TASKS_H

#include "baseline.h"

#define MAX_PID_NAMESPACE_LEVEL 32

/* A bit per process id. Every fork sets or clears the child's, so a reused id starts afresh. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MT_PID_LIMIT / 64);
	__type(key, __u32);
	__type(value, __u64);
} target_pids SEC(".maps");

/* The id that memtrace's own PID namespace has for the struct pid at @address. */
__noinline __u32 id_in_our_namespace(__u64 address)
{
	struct pid *pid = (struct pid *)address;
	__u32 deepest = BPF_CORE_READ(pid, level);
	char *number = (char *)pid + bpf_core_field_offset(struct pid, numbers);

	for (__u32 level = 1; level <= deepest && level <= MAX_PID_NAMESPACE_LEVEL; level++) {
		struct upid *upid =
			(struct upid *)(number + level * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return MT_NO_TASK;
}

/* For any task. */
MT_INLINE __u32 probe_process_id(struct task_struct *task)
{
	if (settings.pid_namespace)
		return id_in_our_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
	return BPF_CORE_READ(task, tgid);
}

MT_INLINE __u32 process_id(struct task_struct *task)
{
	return settings.pid_namespace ? probe_process_id(task) : KERNEL_READ(task, tgid);
}

MT_INLINE __u32 thread_id(struct task_struct *task)
{
	if (settings.pid_namespace)
		return id_in_our_namespace((__u64)BPF_CORE_READ(task, thread_pid));
	return KERNEL_READ(task, pid);
}

MT_INLINE __u64 process_image(struct task_struct *task)
{
	struct task_struct *leader = KERNEL_READ(task, group_leader);

	return KERNEL_READ(leader, start_time) + KERNEL_READ(task, self_exec_id);
}

MT_INLINE bool is_target_pid(__u32 pid)
{
	__u64 *bits = bpf_map_lookup_elem(&target_pids, &(__u32){ pid / 64 });

	return bits && *bits >> pid % 64 & 1;
}

/* Nobody else changes this bit meanwhile, so adding to the word is enough. */
MT_INLINE void set_target_pid(__u32 pid, bool is_target)
{
	__u64 *bits = bpf_map_lookup_elem(&target_pids, &(__u32){ pid / 64 });

	if (bits)
		mt_atomic_add(*bits, (is_target - (*bits >> pid % 64 & 1)) << pid % 64);
}

SEC("?tp_btf/sched_process_fork")
int on_fork(__u64 *args)
{
	struct task_struct *parent = (struct task_struct *)args[0];
	struct task_struct *child = (struct task_struct *)args[1];

	if (child->tgid != parent->tgid)
		set_target_pid(process_id(child),
			       settings.follow_children && is_target_pid(process_id(parent)));
	return 0;
}

bool command_began;

SEC("?tp_btf/sched_process_exec")
int on_exec(__u64 *args)
{
	if (!command_began && process_id((struct task_struct *)args[0]) == settings.command_pid) {
		command_began = true;
		set_target_pid(settings.command_pid, true);
	}
	return 0;
}

#endif
