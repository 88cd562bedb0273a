// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include "base/error.h"
#include "capture/baseline.h"
#include "capture/cause.h"
#include "capture/kernel_table.h"
#include "capture/program.h"
#include "memtrace.skel.h"

#define MIN_SLOTS   16384
#define MAX_SLOTS   65536
#define SLOTS_A_CPU 512
#define OWN_SLOTS   16
#define BARE_SLOTS  1024

struct mt_kernel_table {
	const struct mt_capture *capture;
	struct mt_settings layout;
	unsigned int nr_cpus;
	struct mt_slot *slots;
	struct mt_cpu_stats *stats;
	__u64 filtered, lost; /* already reported */
	bool has_outsiders; /* since the last report: tasks that our PID namespace has no id for */
};

/* What --save adds to a key is the first to go, so that it takes no room from the report. */
static void lay_out(struct mt_settings *settings, __u32 report_fields, unsigned int slots,
		    unsigned int cpus)
{
	__u32 summary = settings->fields & MT_FIELDS_SUMMARY;
	__u32 detailed = settings->fields == summary ? 0 : slots / 4 * 3;
	__u32 report = report_fields | summary;
	const struct mt_tier tiers[MT_NR_TIERS] = {
		{ .count = detailed, .fields = settings->fields },
		{ .count = report == settings->fields ? 0 : detailed, .fields = report },
		{ .count = slots - detailed, .fields = summary },
		{ .count = MIN(slots, BARE_SLOTS), .fields = MT_FIELD_DATA_SRC },
	};
	__u32 next = 0;

	for (int i = 0; i < MT_NR_TIERS; i++) {
		settings->tiers[i] = tiers[i];
		settings->tiers[i].first = next;
		next += tiers[i].count + MT_PROBES;
	}
	settings->own_first = next;
	settings->own_slots = MIN(OWN_SLOTS, slots / cpus / 4);
	next += settings->own_slots * cpus;
	settings->catch_all = next;
	settings->buffer_size = next + MT_MAX_EVENTS;
	/* Early, so that the buffer does not fill while user space wakes up. */
	settings->wakeup_at = MAX(slots / 8, 1);
	settings->seed = (__u64)g_random_int() << 32 | g_random_int();
}

struct mt_kernel_table *mt_kernel_table__new(const struct mt_capture *capture)
{
	struct mt_kernel_table *table = g_new0(struct mt_kernel_table, 1);
	unsigned int slots = CLAMP(capture->cpus->len * SLOTS_A_CPU, MIN_SLOTS, MAX_SLOTS);
	int possible_cpus = libbpf_num_possible_cpus();

	table->nr_cpus = MAX(possible_cpus, 1);
	lay_out(capture->settings, mt_gather__report_fields(capture->gather),
		capture->options->slots ?: slots, table->nr_cpus);
	table->capture = capture;
	table->layout = *capture->settings;
	bpf_map__set_max_entries(capture->skel->maps.table, 2 * table->layout.buffer_size);
	bpf_map__set_max_entries(capture->skel->maps.cpu_stats, table->nr_cpus);
	return table;
}

int mt_kernel_table__map(struct mt_kernel_table *table)
{
	table->slots = mt_capture__array(table->capture, table->capture->skel->maps.table);
	table->stats = mt_capture__array(table->capture, table->capture->skel->maps.cpu_stats);
	return table->slots && table->stats ? 0 : -MT_EXIT_CANNOT_SAMPLE;
}

static void wait_for_programs(const struct mt_kernel_table *table)
{
	for (unsigned int cpu = 0; cpu < table->nr_cpus; cpu++) {
		struct mt_cpu_stats *stats = &table->stats[cpu];
		__u64 entered = __atomic_load_n(&stats->entered, __ATOMIC_SEQ_CST);

		while (__atomic_load_n(&stats->left, __ATOMIC_ACQUIRE) < entered)
			sched_yield();
	}
}

void mt_kernel_table__swap(struct mt_kernel_table *table)
{
	__atomic_fetch_xor(&table->capture->skel->bss->shared.buffer, 1, __ATOMIC_SEQ_CST);
#ifndef __x86_64__
	if (mt_baseline__is_needed())
		mt_baseline__wait_for_programs();
#endif
	wait_for_programs(table);
	/* One that began meanwhile may hold a place in a ring, ahead of a name that these cells
	 * need. */
	wait_for_programs(table);
}

void mt_kernel_table__drain(struct mt_kernel_table *table)
{
	struct mt_shared *shared = &table->capture->skel->bss->shared;
	unsigned int buffer = !shared->buffer;
	/* A copy, because each write to that line would take it from the CPUs that are sampling. */
	unsigned int left = __atomic_exchange_n(&shared->used[buffer], 0, __ATOMIC_RELAXED);
	struct mt_slot *slot = table->slots + buffer * table->layout.buffer_size;
	struct mt_slot *catch_all = slot + table->layout.catch_all;

	shared->has_unsent_cgroup[buffer] = false;
	for (; slot < catch_all + MT_MAX_EVENTS; slot++) {
		if (slot < catch_all && !left)
			slot = catch_all;
		if (!slot->tag)
			continue;
		left -= slot < catch_all;
		table->has_outsiders |= slot->key.pid == MT_NO_TASK;
		mt_gather__cell(table->capture->gather, &slot->key, &slot->sums);
		*slot = (struct mt_slot){};
	}
}

__u64 mt_kernel_table__filtered(const struct mt_kernel_table *table)
{
	__u64 filtered = 0;

	for (unsigned int cpu = 0; cpu < table->nr_cpus; cpu++)
		filtered += mt_kernel_table__stats(table, cpu)->filtered;
	return filtered;
}

void mt_kernel_table__report(struct mt_kernel_table *table, struct mt_profile *profile)
{
	__u64 filtered = mt_kernel_table__filtered(table), lost = 0;

	for (unsigned int cpu = 0; cpu < table->nr_cpus; cpu++)
		lost += mt_kernel_table__stats(table, cpu)->lost;
	mt_profile__count(profile, MT_COUNT_FILTERED, filtered - table->filtered);
	mt_profile__count(profile, MT_COUNT_LOST, lost - table->lost);
	mt_profile__count(profile, MT_COUNT_SEEN, filtered - table->filtered + lost - table->lost);
	if (table->has_outsiders)
		mt_profile__note(profile, "Names are missing: %s.", MT_CAUSE_OTHER_PID_NAMESPACE);
	table->has_outsiders = false;
	table->filtered = filtered;
	table->lost = lost;
}

const volatile struct mt_cpu_stats *mt_kernel_table__stats(const struct mt_kernel_table *table,
							   unsigned int cpu)
{
	return &table->stats[cpu];
}
