// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include "base/error.h"
#include "capture/baseline.h"
#include "capture/cause.h"
#include "capture/kernel_table.h"
#include "capture/program.h"
#include "memtrace.skel.h"

#define SLOTS_A_CPU	512
#define MAX_SLOTS	32768
#define MIN_SLOTS	16384
#define MIN_TIMER_SLOTS 4096 /* at its own rate, which has no bursts */
#define SUMMARY_SLOTS	4096
#define BARE_SLOTS	1024
#define INDEX_SETS	32768
#define MAX_SETS_A_CPU	1024
#define MAX_CHUNK_SLOTS 32
#define CHUNKS_A_CPU	32 /* so that those that are only begun take little of the log */

struct mt_kernel_table {
	const struct mt_capture *capture;
	unsigned int nr_cpus;
	struct mt_slot *slots;
	__u64 *chunk_claims;
	__u64 first_chunk[2]; /* no chunk of that buffer lies before it */
	struct mt_cpu_stats *stats;
	__u64 filtered, lost; /* already reported */
	bool has_outsiders; /* since the last report: tasks that our PID namespace has no id for */
};

/* What --save adds to a key is the first to go, so that it takes no room from the report. */
static void lay_out(struct mt_settings *settings, __u32 report_fields, unsigned int slots,
		    unsigned int cpus)
{
	__u32 summary = settings->fields & MT_FIELDS_SUMMARY;
	__u32 report = report_fields | summary;
	__u32 logged = slots - slots / 4, next;
	const struct mt_tier tiers[MT_NR_TIERS] = {
		{ .count = report == settings->fields ? 0 : slots / 4, .fields = report },
		{ .count = CLAMP(SUMMARY_SLOTS, slots / 16, slots / 4), .fields = summary },
		{ .count = MIN(slots, BARE_SLOTS), .fields = MT_FIELD_DATA_SRC },
	};

	settings->chunk_slots = CLAMP(logged / cpus / CHUNKS_A_CPU, 1, MAX_CHUNK_SLOTS);
	settings->chunks = logged / settings->chunk_slots;
	next = logged;
	for (int i = 0; i < MT_NR_TIERS; i++) {
		settings->tiers[i] = tiers[i];
		settings->tiers[i].first = next;
		next += tiers[i].count + MT_PROBES;
	}
	settings->catch_all = next;
	settings->buffer_size = next + MT_MAX_EVENTS - logged;
	/* Early, so that the log does not fill while user space wakes up. */
	settings->wakeup_at = MAX(slots / 8, 1);
	settings->seed = (__u64)g_random_int() << 32 | g_random_int();
}

static unsigned int default_slots(const struct mt_capture *capture)
{
	bool is_steady = capture->plan->source == MT_SOURCE_TIMER && !capture->request.freq &&
			 !capture->request.period;
	unsigned int least = is_steady ? MIN_TIMER_SLOTS : MIN_SLOTS;

	return CLAMP(capture->cpus->len * SLOTS_A_CPU, least, MAX_SLOTS);
}

struct mt_kernel_table *mt_kernel_table__new(const struct mt_capture *capture)
{
	struct mt_kernel_table *table = g_new0(struct mt_kernel_table, 1);
	struct mt_settings *settings = capture->settings;
	int possible_cpus = libbpf_num_possible_cpus();

	table->nr_cpus = MAX(possible_cpus, 1);
	lay_out(settings, mt_gather__report_fields(capture->gather),
		capture->options->slots ?: default_slots(capture), capture->cpus->len ?: 1);
	table->capture = capture;
	settings->index_sets = MIN(INDEX_SETS / table->nr_cpus, MAX_SETS_A_CPU);
	bpf_map__set_max_entries(capture->skel->maps.log_index,
				 settings->index_sets * table->nr_cpus);
	bpf_map__set_max_entries(capture->skel->maps.table,
				 settings->catch_all + MT_MAX_EVENTS + settings->buffer_size);
	bpf_map__set_max_entries(capture->skel->maps.chunk_claims, settings->chunks);
	bpf_map__set_max_entries(capture->skel->maps.cpu_stats, table->nr_cpus);
	return table;
}

int mt_kernel_table__map(struct mt_kernel_table *table)
{
	table->slots = mt_capture__array(table->capture, table->capture->skel->maps.table);
	table->stats = mt_capture__array(table->capture, table->capture->skel->maps.cpu_stats);
	table->chunk_claims =
		mt_capture__array(table->capture, table->capture->skel->maps.chunk_claims);
	return table->slots && table->stats && table->chunk_claims ? 0 : -MT_EXIT_CANNOT_SAMPLE;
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
	struct mt_shared *shared = &table->capture->skel->bss->shared;

	table->first_chunk[~shared->swaps & 1] =
		__atomic_load_n(&shared->next_chunk, __ATOMIC_RELAXED);
	__atomic_fetch_add(&shared->swaps, 1, __ATOMIC_SEQ_CST);
#ifndef __x86_64__
	if (mt_baseline__is_needed())
		mt_baseline__wait_for_programs();
#endif
	wait_for_programs(table);
	/* One that began meanwhile may hold a place in a ring, ahead of these cells' names. */
	wait_for_programs(table);
}

static void gather_slot(struct mt_kernel_table *table, const struct mt_slot *slot)
{
	table->has_outsiders |= slot->key.pid == MT_NO_TASK;
	mt_gather__cell(table->capture->gather, &slot->key, &slot->sums);
}

static void drain_log(struct mt_kernel_table *table, unsigned int buffer, __u64 end_chunk)
{
	const struct mt_settings *settings = table->capture->settings;
	__u64 first = table->first_chunk[buffer], mark = MT_CHUNK_OF_BUFFER(buffer);

	for (__u64 next = first; next < MIN(end_chunk, first + settings->chunks); next++) {
		size_t chunk = next % settings->chunks;
		const struct mt_slot *slots = table->slots + chunk * settings->chunk_slots;

		if (!(__atomic_load_n(&table->chunk_claims[chunk], __ATOMIC_RELAXED) & mark))
			continue;
		for (unsigned int i = 0; i < settings->chunk_slots && slots[i].tag; i++)
			gather_slot(table, &slots[i]);
		/* A CPU may have a losing bid in it. */
		__atomic_fetch_sub(&table->chunk_claims[chunk], mark, __ATOMIC_RELEASE);
	}
}

static void drain_overflow(struct mt_kernel_table *table, unsigned int buffer)
{
	const struct mt_settings *settings = table->capture->settings;
	struct mt_slot *slots =
		table->slots + settings->tiers[0].first + (size_t)buffer * settings->buffer_size;

	for (struct mt_slot *slot = slots; slot < slots + settings->buffer_size; slot++) {
		if (!slot->tag)
			continue;
		gather_slot(table, slot);
		*slot = (struct mt_slot){};
	}
}

void mt_kernel_table__drain(struct mt_kernel_table *table)
{
	struct mt_shared *shared = &table->capture->skel->bss->shared;
	unsigned int buffer = ~shared->swaps & 1;

	drain_log(table, buffer, __atomic_load_n(&shared->next_chunk, __ATOMIC_RELAXED));
	if (shared->has_overflowed[buffer])
		drain_overflow(table, buffer);
	shared->used[buffer] = 0;
	shared->has_overflowed[buffer] = shared->has_unsent_cgroup[buffer] = false;
}

__u64 mt_kernel_table__periods(const struct mt_kernel_table *table)
{
	__u64 periods = 0;

	for (unsigned int cpu = 0; cpu < table->nr_cpus; cpu++)
		for (int event = 0; event < MT_MAX_EVENTS; event++)
			periods += mt_kernel_table__stats(table, cpu)->events[event].periods;
	return periods;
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
