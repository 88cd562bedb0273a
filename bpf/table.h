/* SPDX-License-Identifier: GPL-2.0 */
/* The start and the end of every sample: each lands in a slot or in a named counter. */
#ifndef MT_BPF_TABLE_H
#define MT_BPF_TABLE_H

#include "cgroups.h"
#include "tasks.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_slot);
} table SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_books);
} cpu_books SEC(".maps");

MT_INLINE struct mt_books *this_cpu_books(void)
{
	return bpf_map_lookup_elem(&cpu_books, &(__u32){ bpf_get_smp_processor_id() });
}

/* @task is the one that is running. */
MT_INLINE bool is_target(struct task_struct *task)
{
	return (!settings.filter_pids || is_target_pid(process_id(task))) &&
	       (!settings.filter_cgroups || in_target_cgroup());
}

MT_INLINE void read_task(struct task_struct *task, struct mt_sample *sample)
{
	struct mt_key *key = &sample->key;

	if (settings.cgroup_v2)
		key->cgroup = cgroup_of(task, 0)->kn->id;
	if (settings.cgroup_v1)
		key->cgroup_v1 = cgroup_of(task, MT_CGROUP_V1)->kn->id;
	if (settings.fields & MT_FIELD_CPU)
		key->cpu = bpf_get_smp_processor_id();
	if (settings.fields & MT_FIELD_PID)
		key->pid = process_id(task);
	if (settings.fields & MT_FIELD_TID)
		key->tid = thread_id(task);
	if (settings.fields & MT_FIELD_COMM)
		bpf_get_current_comm(key->comm, sizeof(key->comm));
	if (settings.fields & MT_FIELD_IMAGE) {
		key->image = process_image(task);
		sample->time_ns = bpf_ktime_get_ns();
	}
	if (task->flags & PF_VCPU)
		key->marks |= MT_MARK_GUEST;
}

/*
 * Fills what all sources share into a zeroed @sample. Returns false if it is not wanted. Else the
 * caller must pass it to account_sample(), hand it to user space, or add it to books->lost.
 */
MT_INLINE bool begin_sample(struct bpf_perf_event_data *ctx, struct mt_books *books,
			    struct mt_sample *sample)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 event = bpf_get_attach_cookie(ctx) % MT_MAX_EVENTS;

	sample->key.event = event;
	sample->key.data_src = MT_DATA_SRC_NA;
	sample->key.ip = ctx->regs[MT_CONTEXT_IP];
	sample->key.marks = (sample->key.ip >> 63) * MT_MARK_KERNEL;
	sample->period = ctx->sample_period;
	books->events[event].samples++;
	books->events[event].periods += sample->period;
	books->events[event].last_period = sample->period;
	if (settings.skip_idle && !task->pid)
		return false;
	if (!is_target(task)) {
		books->filtered++;
		return false;
	}
	read_task(task, sample);
	return true;
}

/* Makes sure that user space can name the sample's cgroups. */
__noinline int announce_cgroups(__u64 cgroup, __u64 cgroup_v1)
{
	struct mt_books *books = this_cpu_books();
	bool done = !cgroup || announce_cgroup(cgroup);

	done &= !cgroup_v1 || announce_cgroup(cgroup_v1 | MT_CGROUP_V1);
	if (books)
		books->owes_announcement = !done;
	return 0;
}

MT_INLINE void note_new_slot(__u32 buffer)
{
	__u64 doorbell = 0;

	/* It rings again now and then, in case the ring was busy. */
	if ((__sync_fetch_and_add(&shared.used[buffer], 1) + 1) % settings.doorbell_at == 0)
		bpf_ringbuf_output(&notices, &doorbell, sizeof(doorbell), BPF_RB_FORCE_WAKEUP);
}

MT_INLINE bool add_to_tier(int index, __u32 buffer, const struct mt_sample *sample, bool *is_new)
{
	struct mt_tier tier = {
		.first = settings.tiers[index].first + buffer * settings.buffer_size,
		.count = settings.tiers[index].count,
		.fields = settings.tiers[index].fields,
	};

	return tier.count && mt_account(&table, tier, settings.seed, sample, is_new);
}

MT_INLINE bool add_to_catch_all(__u32 buffer, const struct mt_sample *sample)
{
	struct mt_slot *slot = mt_slot_at(&table, buffer * settings.buffer_size +
							  settings.catch_all + sample->key.event);

	if (!slot)
		return false;
	slot->tag = 1;
	slot->key.event = sample->key.event;
	mt_slot_add(slot, sample, 0);
	return true;
}

/* Global, so that the verifier walks it once however many ways lead here. */
__noinline int account_sample(const struct mt_sample *sample)
{
	struct mt_books *books = this_cpu_books();
	bool is_new = false;
	__u32 buffer;

	if (!books || !sample)
		return 0;
	/* A full barrier: user space either sees us inside, or we see its swap. */
	__sync_lock_test_and_set(&books->entered, books->left + 1);
	buffer = shared.buffer & 1;
	if (!add_to_tier(0, buffer, sample, &is_new) && !add_to_tier(1, buffer, sample, &is_new) &&
	    !add_to_tier(2, buffer, sample, &is_new) && !add_to_catch_all(buffer, sample))
		books->lost++;
	if (is_new)
		note_new_slot(buffer);
	if (is_new || books->owes_announcement)
		announce_cgroups(sample->key.cgroup, sample->key.cgroup_v1);
	__sync_lock_test_and_set(&books->left, books->entered);
	return 0;
}

#endif
