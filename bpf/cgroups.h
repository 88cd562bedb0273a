/* SPDX-License-Identifier: GPL-2.0 */
/* The running task's cgroups: their ids, whether they are targets, and their names. */
#ifndef MT_BPF_CGROUPS_H
#define MT_BPF_CGROUPS_H

#include "baseline.h"

#define CONTROLLER(id) bpf_core_enum_value(enum cgroup_subsys_id, id)
#define V1_CONTROLLER  (settings.v1_is_cpu ? CONTROLLER(cpu_cgrp_id) : CONTROLLER(memory_cgrp_id))
#define SENT_SETS      4096
#define SENT_WAYS      4

struct sent_set {
	__u64 stamps[SENT_WAYS];
};

/* A cache: to forget a cgroup only means sending it again. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SENT_SETS);
	__type(key, __u32);
	__type(value, struct sent_set);
} cgroups_sent SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_cgroup_record);
} cgroup_scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, __u8);
} target_cgroups SEC(".maps");

/* By probe reads, because the verifier takes milliseconds over each direct walk from a task. */
MT_INLINE struct cgroup *probe_cgroup_of_current(__u64 hierarchy)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct cgroup_subsys_state *state = NULL;

	if (!settings.cgroup_v1 || !hierarchy)
		return BPF_CORE_READ(set, dfl_cgrp);
	bpf_probe_read_kernel(&state, sizeof(void *), set->subsys + V1_CONTROLLER);
	return BPF_CORE_READ(state, cgroup);
}

/* @task is the one that is running, and @hierarchy is MT_CGROUP_V1 or 0. */
MT_INLINE struct cgroup *cgroup_of(struct task_struct *task, __u64 hierarchy)
{
#ifdef MT_BASELINE
	return probe_cgroup_of_current(hierarchy);
#else
	struct cgroup_subsys_state **states = task->cgroups->subsys;

	if (!hierarchy)
		return task->cgroups->dfl_cgrp;
	if (settings.v1_is_cpu)
		return states[CONTROLLER(cpu_cgrp_id)]->cgroup;
	return states[CONTROLLER(memory_cgrp_id)]->cgroup;
#endif
}

MT_INLINE __u64 cgroup_id(struct cgroup *cgroup)
{
	struct kernfs_node *node = KERNEL_READ(cgroup, kn);

	return KERNEL_READ(node, id);
}

/*
 * The functions that are not inlined are global, so that the verifier walks each of them once.
 * Inlined, this loop may get its entry in the middle, which Linux 6.1 refuses as a "back-edge".
 */
__noinline int is_below_target(__u64 hierarchy)
{
	struct cgroup_subsys_state *at;

	/* A global function is verified even if no call of it can be reached. */
	if (!settings.filter_cgroups)
		return true;
	at = &cgroup_of(current_task(), hierarchy)->self;
	for (int depth = 0; at && depth <= MT_MAX_CGROUP_DEPTH; depth++) {
		__u64 id = cgroup_id(KERNEL_READ(at, cgroup)) | hierarchy;

		if (bpf_map_lookup_elem(&target_cgroups, &id))
			return true;
		at = KERNEL_READ(at, parent);
	}
	return false;
}

MT_INLINE bool in_target_cgroup(void)
{
	return (settings.cgroup_v2 && is_below_target(0)) ||
	       (settings.cgroup_v1 && is_below_target(MT_CGROUP_V1));
}

/* Adds the name of the cgroup at @address to the draft. Returns its parent, or 0 at the end. */
__noinline __u64 append_cgroup_name(__u64 address)
{
	struct mt_cgroup_record *record = bpf_map_lookup_elem(&cgroup_scratch, &(__u32){ 0 });
	struct cgroup *cgroup = (struct cgroup *)address;
	struct cgroup_subsys_state *parent = BPF_CORE_READ(cgroup, self.parent);
	const char *name = BPF_CORE_READ(cgroup, kn, name);
	long copied;

	if (!record)
		return 0;
	record->complete = !parent;
	if (!parent)
		return 0;
	copied = bpf_probe_read_kernel_str(record->names + record->length % MT_CGROUP_PATH_MAX, 256,
					   name);
	if (copied <= 0 || record->length + copied >= MT_CGROUP_PATH_MAX)
		return 0;
	record->length += copied;
	return (__u64)BPF_CORE_READ(parent, cgroup);
}

#define CGROUP_WAKE_EVERY_NS 100000000
/* After a burst of ten, there is one in this time. */
#define CGROUP_WAKE_PRICE_NS 2000000000ULL
#define CGROUP_WAKE_BURST_NS (10 * CGROUP_WAKE_PRICE_NS)

__u64 cgroup_ring_woken_ns, cgroup_wakeups_paid_ns;

/* A container's name is best read at once, but among many it must wait for a drain. */
MT_INLINE __u64 cgroup_wakeup_flag(void)
{
	__u64 now_ns = bpf_ktime_get_ns(), paid_ns = cgroup_wakeups_paid_ns;

	if (bpf_ringbuf_query(&cgroup_ring, BPF_RB_AVAIL_DATA) >
	    bpf_ringbuf_query(&cgroup_ring, BPF_RB_RING_SIZE) / 8)
		return BPF_RB_FORCE_WAKEUP;
	if (paid_ns > now_ns + CGROUP_WAKE_BURST_NS ||
	    wakeup_flag(&cgroup_ring_woken_ns, CGROUP_WAKE_EVERY_NS) == BPF_RB_NO_WAKEUP)
		return BPF_RB_NO_WAKEUP;
	cgroup_wakeups_paid_ns = (paid_ns > now_ns ? paid_ns : now_ns) + CGROUP_WAKE_PRICE_NS;
	return BPF_RB_FORCE_WAKEUP;
}

/* Sends the path now, while the cgroup surely exists. Returns whether it did. */
__noinline int send_cgroup_path(__u64 id)
{
	struct mt_cgroup_record *record = bpf_map_lookup_elem(&cgroup_scratch, &(__u32){ 0 });
	struct cgroup *cgroup = probe_cgroup_of_current(id & MT_CGROUP_V1);
	__u64 at = (__u64)cgroup;

	/* Another CPU may have moved the task since its id was read. */
	if (!record || BPF_CORE_READ(cgroup, kn, id) != (id & ~MT_CGROUP_V1))
		return false;
	record->id = id;
	record->length = 0;
	for (int depth = 0; at && depth <= MT_MAX_CGROUP_DEPTH; depth++)
		at = append_cgroup_name(at);
	return !bpf_ringbuf_output(&cgroup_ring, record,
				   offsetof(struct mt_cgroup_record, names) +
					   record->length % MT_CGROUP_PATH_MAX,
				   cgroup_wakeup_flag());
}

/* Returns false if user space still does not know the cgroup. */
MT_INLINE bool send_cgroup(__u64 id)
{
	__u64 stamp = mt_mix(mt_mix(shared.epoch, 0), id);
	struct sent_set *set = bpf_map_lookup_elem(&cgroups_sent, &(__u32){ stamp % SENT_SETS });

	if (!set)
		return false;
	for (int way = 0; way < SENT_WAYS; way++)
		if (set->stamps[way] == stamp)
			return true;
	if (!send_cgroup_path(id))
		return false;
	for (int way = SENT_WAYS - 1; way; way--)
		set->stamps[way] = set->stamps[way - 1];
	set->stamps[0] = stamp;
	return true;
}

#endif
