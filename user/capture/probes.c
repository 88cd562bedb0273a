// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include "account.h"
#include "base/error.h"
#include "capture/calibration.h"
#include "capture/cost.h"
#include "capture/probes.h"
#include "capture/program.h"
#include "probe.h"
#include "memtrace.skel.h"

/* Holds over half a second of one CPU's records. */
#define RING_BYTES_A_CPU (64 << 10)
#define MAX_RING_BYTES	 (2 << 20)
/* One thread labels them all, so each CPU of a large machine probes less often. */
#define WAITING_PROBES 2048
#define LEAST_WAITING  12
/* A longer read met an interrupt of the host, or a page that the host had to fetch. */
#define MOST_DRAM_TIMES	 10
#define LEAST_LINES	 16
#define REMEMBERED_LINES 16384
#define SPACED_SITES	 256
/* So many random multiples of a stride have a greater divisor in common 2% of the time. */
#define SPACING_PAIRS 6

struct mt_probes {
	const struct mt_capture *capture;
	struct mt_calibration calibration;
	double interrupt_ns;
	struct ring_buffer *ring;
	struct spacing {
		__u64 site, divisor, count;
	} spacings[SPACED_SITES];
	GHashTable *lines;	 /* a hash of each site and line that was probed */
	GHashTable *line_counts; /* by site */
};

struct observations {
	struct mt_observed list[MT_MAX_OBSERVED];
	unsigned int count;
};

static void add(struct observations *all, enum mt_observation kind, double value)
{
	all->list[all->count++] =
		(struct mt_observed){ kind, (__u32)CLAMP(round(value), 1, G_MAXUINT32) };
}

static __u64 site_of(const struct mt_key *key)
{
	return mt_mix(mt_mix(mt_mix(key->pid, key->image), key->ip), key->site.caller);
}

static void observe_reuse(struct mt_probes *probes, const struct mt_key *key,
			  struct observations *all)
{
	void *site = GSIZE_TO_POINTER(site_of(key));
	size_t count;
	bool is_new;

	if (g_hash_table_size(probes->lines) == REMEMBERED_LINES) {
		g_hash_table_remove_all(probes->lines);
		g_hash_table_remove_all(probes->line_counts);
	}
	count = GPOINTER_TO_SIZE(g_hash_table_lookup(probes->line_counts, site));
	is_new = g_hash_table_add(
		probes->lines, GSIZE_TO_POINTER(mt_mix(site_of(key), key->addr / MT_PROBE_LINE)));
	g_hash_table_insert(probes->line_counts, site, GSIZE_TO_POINTER(count + is_new));
	/* A rarely sampled site would only take a row. */
	if (count >= LEAST_LINES || !is_new)
		add(all, is_new ? MT_OBSERVED_NEW_LINE : MT_OBSERVED_KNOWN_LINE, (double)count);
}

static void observe_reads(struct mt_probes *probes, const struct mt_probe_record *record,
			  struct observations *all)
{
	double threshold_ns = mt_calibration__threshold_ns(&probes->calibration);
	double most_ns = MOST_DRAM_TIMES * probes->calibration.dram_ns;
	bool near = record->near_ns >= threshold_ns, late = record->late_ns >= threshold_ns;
	enum mt_observation line = near ? MT_OBSERVED_BOTH_SLOW : MT_OBSERVED_LINE_SLOW;

	/* A slow second read makes the difference far too low. */
	if (MAX(record->near_ns, record->late_ns) > most_ns ||
	    MIN(record->near_ns, record->late_ns) <= -MT_OBSERVED_BIAS_NS)
		return;
	add(all, near ? MT_OBSERVED_NEAR_SLOW : MT_OBSERVED_NEAR_FAST,
	    record->near_ns + MT_OBSERVED_BIAS_NS);
	if (record->type == MT_RECORD_LINE)
		add(all, late ? line : MT_OBSERVED_LINE_FAST,
		    record->late_ns + MT_OBSERVED_BIAS_NS);
	else
		add(all, late ? MT_OBSERVED_FULL_SLOW : MT_OBSERVED_FULL_FAST,
		    record->late_ns + MT_OBSERVED_BIAS_NS);
	observe_reuse(probes, &record->sample.key, all);
}

static __u64 greatest_common_divisor(__u64 a, __u64 b)
{
	while (b) {
		__u64 rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

static void observe_spacing(struct mt_probes *probes, const struct mt_key *key, __u64 distance,
			    struct observations *all)
{
	__u64 site = site_of(key);
	struct spacing *spacing = &probes->spacings[site % SPACED_SITES];

	if (spacing->site != site)
		*spacing = (struct spacing){ site };
	spacing->divisor = greatest_common_divisor(spacing->divisor, distance);
	if (++spacing->count < SPACING_PAIRS)
		return;
	add(all, MT_OBSERVED_SPACING, (double)spacing->divisor);
	spacing->site = 0;
}

static void observe_pair(struct mt_probes *probes, const struct mt_probe_record *record,
			 struct observations *all)
{
	/* Between the ticks the program lost the end of one interrupt and the start of another. */
	double ns = record->gap_ns - probes->interrupt_ns;
	double distance = fabs((double)record->address_change);

	if (!(ns >= MT_PAIR_LEAST_NS / 2.0))
		return;
	if (!record->same_array || !distance) {
		add(all, record->same_array ? MT_OBSERVED_IN_PLACE : MT_OBSERVED_ELSEWHERE, 0);
		return;
	}
	add(all, record->address_change > 0 ? MT_OBSERVED_FORWARD : MT_OBSERVED_BACKWARD,
	    1e3 * distance / ns);
	add(all, MT_OBSERVED_BANDWIDTH, 1e3 * probes->calibration.bytes_per_ns);
	if (!record->sample.key.site.stride)
		observe_spacing(probes, &record->sample.key, (__u64)distance, all);
	if (record->has_counter) {
		double rounds = (double)record->counter_change / record->counter_step;

		/* No loop goes round more than a few times a nanosecond. */
		add(all, rounds > 0 && rounds < 8 * ns ? MT_OBSERVED_ROUNDS : MT_OBSERVED_RESTART,
		    1e6 * rounds / ns);
	}
}

static int on_record(void *context, void *data, size_t size)
{
	const struct mt_probe_record *record = data;
	struct mt_probes *probes = context;
	struct observations all = {};

	if (record->type == MT_RECORD_PAIR)
		observe_pair(probes, record, &all);
	else
		observe_reads(probes, record, &all);
	if (all.count)
		mt_gather__observe(probes->capture->gather, &record->sample, all.list, all.count);
	return 0;
}

struct mt_probes *mt_probes__new(const struct mt_capture *capture)
{
	size_t ring_bytes = (size_t)RING_BYTES_A_CPU << g_bit_storage(capture->cpus->len - 1);
	struct mt_probes probes = { capture };
	unsigned int waiting =
		CLAMP(WAITING_PROBES / capture->cpus->len, LEAST_WAITING, MT_MAX_WAITING_PROBES);
	const char *obstacle;

	if (capture->options->no_probes || !mt_gather__wants_observations(capture->gather))
		return NULL;
	probes.calibration = mt_calibration__measure();
	mt_debug("probes: DRAM takes %.0f ns and gives %.1f GB/s; the clock errs by %.0f ns",
		 probes.calibration.dram_ns, probes.calibration.bytes_per_ns,
		 probes.calibration.clock_error_ns);
	obstacle = mt_calibration__obstacle(&probes.calibration);
	if (capture->options->dram_ns && !isnan(probes.calibration.dram_ns)) {
		probes.calibration.dram_ns = capture->options->dram_ns;
		obstacle = NULL;
	}
	if (obstacle) {
		mt_profile__note(mt_gather__profile(capture->gather), "Waits are not measured: %s.",
				 obstacle);
		return NULL;
	}
	probes.interrupt_ns = mt_cost__of_interrupt();
	probes.lines = g_hash_table_new(NULL, NULL);
	probes.line_counts = g_hash_table_new(NULL, NULL);
	capture->skel->rodata->probes_a_cpu = waiting;
	bpf_map__set_max_entries(capture->skel->maps.probe_records,
				 waiting * MAX(libbpf_num_possible_cpus(), 1));
	bpf_program__set_autoload(capture->skel->progs.on_pair_tick, true);
	bpf_map__set_max_entries(capture->skel->maps.probe_ring, MIN(ring_bytes, MAX_RING_BYTES));
	return g_memdup2(&probes, sizeof(probes));
}

void mt_probes__free(struct mt_probes *probes)
{
	if (!probes)
		return;
	g_hash_table_unref(probes->lines);
	g_hash_table_unref(probes->line_counts);
	g_free(probes);
}

int mt_probes__open(struct mt_probes *probes)
{
	const struct mt_capture *capture = probes->capture;

	probes->ring = mt_capture__ring(capture, capture->skel->maps.probe_ring, on_record, probes);
	return probes->ring ? 0 : -MT_EXIT_CANNOT_SAMPLE;
}

void mt_probes__read(struct mt_probes *probes)
{
	ring_buffer__consume(probes->ring);
}
