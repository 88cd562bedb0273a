/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Times reads of sampled addresses. The program has just loaded the address of a tick, so it is
 * read later, when it is as likely to be cached as the program's next one. That misleads if the
 * program has moved on, so a line near it is read at once: a site waits only if both are slow.
 */
#ifndef MT_BPF_PROBES_H
#define MT_BPF_PROBES_H

#include "probe.h"
#include "target_memory.h"

#define PAGE_LINES (4096 / MT_PROBE_LINE)
/* Prefetchers bring the next few lines with the one that is asked for. */
#define LEAST_LINES_APART 4

/* How many of a CPU can wait for their late read, which sets their rate; 0 for no probes. */
const volatile __u32 probes_a_cpu;

/* For each CPU, because its own caches are the ones that the program used. */
struct waiting_probes {
	__u64 next, added_ns;
	struct {
		__u64 process, added_ns;
	} index[MT_MAX_WAITING_PROBES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct waiting_probes);
} waiting_probes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_probe_record);
} probe_records SEC(".maps");

/* Read at each drain, so it wakes nobody. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} probe_ring SEC(".maps");

MT_INLINE struct waiting_probes *this_waiting_probes(void)
{
	return bpf_map_lookup_elem(&waiting_probes, &(__u32){ 0 });
}

MT_INLINE struct mt_probe_record *probe_record(__u32 index)
{
	return bpf_map_lookup_elem(&probe_records,
				   &(__u32){ bpf_get_smp_processor_id() * probes_a_cpu + index });
}

/*
 * Another line of the same page, so that no page is touched that the program did not touch. An
 * earlier one if possible: a program that works its way through memory has just used those.
 */
MT_INLINE __u64 line_near(__u64 address)
{
	__u32 line = address / MT_PROBE_LINE % PAGE_LINES, random = bpf_get_prandom_u32();

	if (line >= LEAST_LINES_APART)
		line = random % (line - LEAST_LINES_APART + 1);
	else
		line += LEAST_LINES_APART + random % (PAGE_LINES / 2);
	return (address & MT_PAGE_MASK) + (__u64)line * MT_PROBE_LINE;
}

/* The index of a probe of that process that is old enough, or MT_MAX_WAITING_PROBES. */
__noinline __u64 find_due_probe(__u64 process, __u64 now_ns)
{
	struct waiting_probes *waiting = this_waiting_probes();

	for (__u32 i = 0; waiting && i < MT_MAX_WAITING_PROBES && i < probes_a_cpu; i++)
		if (waiting->index[i].process == process &&
		    now_ns - waiting->index[i].added_ns - MT_PROBE_AGE_NS < MT_PROBE_MAX_AGE_NS)
			return i;
	return MT_MAX_WAITING_PROBES;
}

/* @current is an address that the program is using. */
MT_INLINE void finish_probe(struct waiting_probes *waiting, __u64 index, __u64 current,
			    __u64 now_ns)
{
	struct mt_probe_record *record = probe_record(index);
	__u64 address;

	waiting->index[index].process = 0;
	if (!record)
		return;
	address = record->sample.key.addr;
	record->type = bpf_get_prandom_u32() & 1 ? MT_RECORD_LINE : MT_RECORD_FULL;
	record->late_ns =
		time_read(address, record->type == MT_RECORD_LINE ? line_near(address) : current);
	record->sample.time_ns = now_ns;
	if (record->late_ns != READ_FAILED)
		bpf_ringbuf_output(&probe_ring, record, sizeof(*record), BPF_RB_NO_WAKEUP);
}

MT_INLINE void begin_probe(struct waiting_probes *waiting, const struct mt_sample *sample,
			   __u64 process, __u64 now_ns)
{
	int near_ns = time_read(line_near(sample->key.addr), sample->key.addr);
	__u64 index = waiting->next % MT_MAX_WAITING_PROBES;
	struct mt_probe_record *record = probe_record(index);

	if (near_ns == READ_FAILED || !record)
		return;
	waiting->next = (waiting->next + 1) % probes_a_cpu;
	waiting->added_ns = waiting->index[index].added_ns = now_ns;
	waiting->index[index].process = process;
	record->near_ns = near_ns;
	record->sample = *sample;
}

/* For a tick at an address that the program uses. */
MT_INLINE void probe(const struct mt_sample *sample)
{
	struct waiting_probes *waiting = this_waiting_probes();
	__u64 process = mt_mix(sample->key.pid, sample->key.image) | 1, now_ns = bpf_ktime_get_ns();
	__u64 due = find_due_probe(process, now_ns);

	if (!waiting)
		return;
	if (due < MT_MAX_WAITING_PROBES)
		finish_probe(waiting, due, sample->key.addr, now_ns);
	/* Each has twice its age before it is replaced, and at most every other tick pays for one.
	 */
	if (now_ns - waiting->added_ns >= 2 * MT_PROBE_AGE_NS / probes_a_cpu &&
	    now_ns - waiting->added_ns >= sample->period * 3 / 2)
		begin_probe(waiting, sample, process, now_ns);
}

#endif
