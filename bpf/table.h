/* SPDX-License-Identifier: GPL-2.0 */
/* The start and the end of every sample: each lands in a slot or in a named counter. */
#ifndef MT_BPF_TABLE_H
#define MT_BPF_TABLE_H

#include "cgroups.h"
#include "log.h"
#include "snapshots.h"
#include "stacks.h"
#include "target_memory.h"
#include "tasks.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_cpu_stats);
} cpu_stats SEC(".maps");

MT_INLINE struct mt_cpu_stats *this_cpu_stats(void)
{
	return bpf_map_lookup_elem(&cpu_stats, &(__u32){ bpf_get_smp_processor_id() });
}

/* @task is the one that is running. */
MT_INLINE bool is_target(struct task_struct *task)
{
	return (!settings.filter_pids || is_target_pid(process_id(task))) &&
	       (!settings.filter_cgroups || in_target_cgroup());
}

MT_INLINE void read_identity(struct task_struct *task, struct mt_sample *sample)
{
	struct mt_key *key = &sample->key;

	if (settings.cgroup_v2)
		key->cgroup = cgroup_id(cgroup_of(task, 0));
	if (settings.cgroup_v1)
		key->cgroup_v1 = cgroup_id(cgroup_of(task, MT_CGROUP_V1));
	if (settings.fields & MT_FIELD_CPU)
		key->cpu = bpf_get_smp_processor_id();
	if (settings.fields & MT_FIELD_PID)
		key->pid = process_id(task);
	if (settings.fields & MT_FIELD_TID)
		key->tid = thread_id(task);
	if (settings.fields & MT_FIELD_COMM)
		read_comm(task, key->comm);
	if (settings.fields & MT_FIELD_IMAGE) {
		key->image = process_image(task);
		sample->time_ns = bpf_ktime_get_ns();
	}
	if (KERNEL_READ(task, flags) & PF_VCPU)
		key->marks |= MT_MARK_GUEST;
}

MT_INLINE void set_snapshot_id(struct mt_key *key)
{
	if ((settings.fields & MT_FIELD_SNAPSHOT) && had_snapshot_plans &&
	    !(key->marks & MT_MARK_GUEST))
		key->snapshot = begin_snapshot(key->pid, key->image);
}

MT_INLINE void read_task(struct task_struct *task, struct mt_sample *sample)
{
	read_identity(task, sample);
	set_snapshot_id(&sample->key);
}

/*
 * Fills what all sources share into a zeroed @sample. Returns false if it is not wanted. Else the
 * caller must pass it to account_sample(), hand it to user space, or add it to stats->lost.
 */
MT_INLINE bool begin_bare_sample(struct bpf_perf_event_data *ctx, struct mt_cpu_stats *stats,
				 struct mt_sample *sample)
{
	struct task_struct *task = current_task();
	__u32 event = event_index(ctx) % MT_MAX_EVENTS;

	sample->key.event = event;
	sample->key.data_src = MT_DATA_SRC_NA;
	sample->key.ip = ctx->regs[MT_CONTEXT_IP];
	sample->key.marks = (sample->key.ip >> 63) * MT_MARK_KERNEL;
	sample->period = ctx->sample_period;
	stats->events[event].samples++;
	stats->events[event].periods += sample->period;
	stats->events[event].last_period = sample->period;
	if (settings.skip_idle && !KERNEL_READ(task, pid)) {
		stats->events[event].idle_samples++;
		return false;
	}
	if (!is_target(task)) {
		stats->filtered++;
		return false;
	}
	read_identity(task, sample);
	return true;
}

/* The same, for a sample whose code or data may be named. */
MT_INLINE bool begin_sample(struct bpf_perf_event_data *ctx, struct mt_cpu_stats *stats,
			    struct mt_sample *sample)
{
	if (!begin_bare_sample(ctx, stats, sample))
		return false;
	forget_mappings();
	set_snapshot_id(&sample->key);
	if (settings.fields & MT_FIELD_STACK)
		sample->key.stack = read_stack(ctx, sample->key.ip);
	return true;
}

/* Makes sure that user space can name the sample's cgroups. */
__noinline int send_cgroups(__u64 cgroup, __u64 cgroup_v1)
{
	bool done = !cgroup || send_cgroup(cgroup);

	done &= !cgroup_v1 || send_cgroup(cgroup_v1 | MT_CGROUP_V1);
	if (!done)
		shared.has_unsent_cgroup[shared.swaps & 1] = true;
	return 0;
}

/* Global, so that the verifier walks its loop once. */
__noinline __u32 find_shared_slot(__u32 home, __u64 tag)
{
	return mt_find_slot(&table, home, tag);
}

/* The compiler leaves out the code for all but @most_fields. */
MT_INLINE __u32 add_to_tier(int index, __u32 most_fields, __u32 base,
			    const struct mt_sample *sample)
{
	struct mt_tier tier = { base + settings.tiers[index].first, settings.tiers[index].count,
				settings.tiers[index].fields & most_fields };
	__u64 tag = tier.count ? mt_sample_tag(sample, tier.fields, settings.seed) : 0;
	__u32 found = tier.count ? find_shared_slot(mt_tier_home(tier, tag), tag) : 0;
	struct mt_slot *slot = found ? mt_slot_at(&table, MT_SLOT_INDEX(found)) : NULL;

	if (!slot)
		return 0;
	mt_account(slot, found & MT_SLOT_NEW, sample, tier.fields, true);
	return found;
}

MT_INLINE __u32 add_to_catch_all(__u32 base, const struct mt_sample *sample)
{
	struct mt_slot *slot = mt_slot_at(&table, base + settings.catch_all + sample->key.event);

	if (!slot)
		return 0;
	slot->tag = 1;
	slot->key.event = sample->key.event;
	mt_slot_add(slot, sample, 0, true);
	return MT_SLOT_FOUND;
}

MT_INLINE __u32 add_to_overflow(__u32 buffer, const struct mt_sample *sample)
{
	__u32 base = buffer * settings.buffer_size, found;

	/* A write would take the line from the other CPUs. */
	if (!shared.has_overflowed[buffer])
		shared.has_overflowed[buffer] = true;
	found = add_to_tier(0, ~0U, base, sample);
	found = found ?: add_to_tier(1, MT_FIELDS_SUMMARY, base, sample);
	found = found ?: add_to_tier(2, MT_FIELD_DATA_SRC, base, sample);
	if (found & MT_SLOT_NEW)
		note_used_slots(buffer, 1);
	return found ?: add_to_catch_all(base, sample);
}

/*
 * A full barrier: user space either sees us inside, or we see its swap. The baseline has none
 * outside x86, so there user space waits for an RCU grace period instead.
 */
MT_INLINE void enter(struct mt_cpu_stats *stats)
{
#if defined(__TARGET_ARCH_x86) || defined(MT_BASELINE)
	mt_atomic_add(stats->entered, 1);
	barrier();
#else
	__sync_lock_test_and_set(&stats->entered, stats->left + 1);
#endif
}

/* Everything written before this is visible to user space once it sees us gone. */
MT_INLINE void leave(struct mt_cpu_stats *stats)
{
#if defined(__TARGET_ARCH_x86) || defined(MT_BASELINE)
	barrier();
	stats->left = stats->entered;
#else
	__sync_lock_test_and_set(&stats->left, stats->entered);
#endif
}

/* Global, so that the verifier walks it once however many ways lead here. */
TAKES_POINTERS int account_sample(const struct mt_sample *sample)
{
	struct mt_cpu_stats *stats = this_cpu_stats();
	__u32 swaps, found;

	if (!stats || !sample)
		return 0;
	enter(stats);
	swaps = shared.swaps;
	found = add_to_log(swaps, sample) ?: add_to_overflow(swaps & 1, sample);
	if (!found)
		stats->lost++;
	if ((found & MT_SLOT_NEW) || shared.has_unsent_cgroup[swaps & 1])
		send_cgroups(sample->key.cgroup, sample->key.cgroup_v1);
	leave(stats);
	return 0;
}

#endif
