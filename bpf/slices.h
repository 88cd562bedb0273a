/* SPDX-License-Identifier: GPL-2.0 */
/* Arm SPE runs no program on its samples, so these tell user space who was running. */
#ifndef MT_BPF_SLICES_H
#define MT_BPF_SLICES_H

#include "slice.h"
#include "table.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} slices SEC(".maps");

struct thread_notes {
	__u64 sent;	/* by thread, a hash of the identity last sent */
	__u64 moved_ns; /* by process */
};

/* Ids share slots. To forget an identity only means sending it again. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct thread_notes);
} sent_identities SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} slice_began SEC(".maps");

/* Set once records are known to name their thread: then only news of a thread is sent. */
volatile bool records_have_context;

MT_INLINE struct thread_notes *notes_of(__u32 id)
{
	return bpf_map_lookup_elem(&sent_identities, &(__u32){ id % MT_SENT_THREADS });
}

/* Returns a hash, which also changes with the epoch so that live threads are sent again. */
MT_INLINE __u64 identify(struct task_struct *task, struct mt_identity *identity)
{
	const __u64 *words = (const __u64 *)identity;
	__u64 stamp = mt_mix(mt_mix(shared.epoch, 0), KERNEL_READ(task, pid));
	struct mt_sample sample = {};

	if (settings.cgroup_v2)
		identity->cgroup = cgroup_id(cgroup_of(task, 0));
	if (settings.cgroup_v1)
		identity->cgroup_v1 = cgroup_id(cgroup_of(task, MT_CGROUP_V1));
	if (is_target(task)) {
		read_task(task, &sample);
		identity->image = sample.key.image;
		identity->pid = sample.key.pid;
		identity->tid = sample.key.tid;
		identity->is_target = true;
		__builtin_memcpy(identity->comm, sample.key.comm, MT_COMM_LEN);
	}
	for (unsigned int i = 0; i < sizeof(*identity) / sizeof(*words); i++)
		stamp = mt_mix(stamp, words[i]);
	return stamp;
}

MT_INLINE bool send_slice(struct mt_slice *slice)
{
	bool is_filling = bpf_ringbuf_query(&slices, BPF_RB_AVAIL_DATA) >
			  bpf_ringbuf_query(&slices, BPF_RB_RING_SIZE) / 2;

	return !bpf_ringbuf_output(&slices, slice, sizeof(*slice),
				   is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* Ends this CPU's slice. @is_unchanged says that the task is still what it was during it. */
__noinline int end_slice(int is_unchanged)
{
	struct task_struct *task = current_task();
	__u64 *began = bpf_map_lookup_elem(&slice_began, &(__u32){ 0 });
	struct thread_notes *thread = notes_of(KERNEL_READ(task, pid));
	struct thread_notes *process = notes_of(KERNEL_READ(task, tgid));
	struct mt_slice slice = {};
	__u64 stamp;

	if (!began || !thread || !process)
		return 0;
	slice.since_ns = *began;
	slice.until_ns = *began = bpf_ktime_get_ns();
	slice.thread = KERNEL_READ(task, pid);
	slice.cpu = bpf_get_smp_processor_id();
	stamp = identify(task, &slice.identity);
	if (is_unchanged && stamp != thread->sent) {
		slice.has_identity = true;
		slice.moved_ns = process->moved_ns;
		if (slice.identity.is_target)
			send_cgroups(slice.identity.cgroup, slice.identity.cgroup_v1);
		if (send_slice(&slice))
			thread->sent = stamp;
	} else if (!records_have_context) {
		send_slice(&slice);
	}
	return 0;
}

/* On sched_switch and task_rename, which come before the change, and on each CPU at a drain. */
SEC("?raw_tp")
int on_slice_end(void *ctx)
{
	return end_slice(true);
}

/* This comes after the change, in the task that made it: most often the one that moved. */
SEC("?raw_tp")
int on_cgroup_move(__u64 *args)
{
	struct task_struct *moved = (struct task_struct *)args[2];
	struct thread_notes *process = notes_of(BPF_CORE_READ(moved, tgid));

	if (process)
		process->moved_ns = bpf_ktime_get_ns();
	end_slice(false);
	return end_slice(true);
}

#endif
