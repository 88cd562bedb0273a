// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include "base/file.h"
#include "serve/metrics.h"

/*
 * A histogram's limits, as buckets of mt_latency_bucket(), which has four to a power of two.
 * A cgroup's is coarse, because each of its lines repeats the cgroup's path.
 */
struct limits {
	unsigned int first, last, step;
};

static const struct limits cgroup_limits = { 16, 40, 4 }, level_limits = { 8, 48, 2 };

/* The heading is written with the first series, so a metric without any leaves no trace. */
struct metric {
	GString *text;
	const char *name, *type, *help;
	bool begun;
};

/* @labels may be NULL, and @more starts with a comma unless it stands alone. */
static void add_line(struct metric *metric, const char *suffix, const char *labels,
		     const char *more, const char *value)
{
	const char *parts[] = { metric->name, suffix, labels ? "{" : "",
				labels ?: "", more,   labels ? "} " : " ",
				value,	      "\n" };

	if (!metric->begun)
		g_string_append_printf(metric->text, "# HELP %s %s\n# TYPE %s %s\n", metric->name,
				       metric->help, metric->name, metric->type);
	metric->begun = true;
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		g_string_append(metric->text, parts[i]);
}

static void add_count(struct metric *metric, const char *suffix, const char *labels,
		      const char *more, __u64 count)
{
	char value[24];

	snprintf(value, sizeof(value), "%llu", count);
	if (count != MT_UNKNOWN)
		add_line(metric, suffix, labels, more, value);
}

static void add_real(struct metric *metric, const char *suffix, const char *labels,
		     const char *more, double real)
{
	char value[G_ASCII_DTOSTR_BUF_SIZE];

	if (isfinite(real))
		add_line(metric, suffix, labels, more,
			 g_ascii_formatd(value, sizeof(value), "%.15g", real));
}

static void add_seconds(struct metric *metric, const char *labels, const char *more, __u64 ns)
{
	add_real(metric, "", labels, more, (double)ns / MT_NS_PER_S);
}

static void add_single(GString *text, const char *name, const char *help, double value)
{
	struct metric metric = { text, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge",
				 help };

	add_real(&metric, "", NULL, "", value);
}

static void add_histogram(struct metric *metric, const char *labels, enum mt_op op,
			  const struct mt_cell *cell, struct limits limits)
{
	const struct mt_histogram *latency = cell->latency;
	unsigned int next = 0;
	__u64 events = 0;
	char more[64];
	int op_length;

	if (!latency)
		return;
	op_length = snprintf(more, sizeof(more), ",op=\"%s\"", mt_op_names[op]);
	for (unsigned int end = limits.first; end <= limits.last; end += limits.step) {
		for (; next < latency->count && latency->first + next < end; next++)
			events += latency->buckets[next].events;
		snprintf(more + op_length, sizeof(more) - op_length, ",le=\"%llu\"",
			 mt_bucket__floor(end) - 1);
		add_count(metric, "_bucket", labels, more, events);
	}
	for (; next < latency->count; next++)
		events += latency->buckets[next].events;
	g_strlcpy(more + op_length, ",le=\"+Inf\"", sizeof(more) - op_length);
	add_count(metric, "_bucket", labels, more, events);
	more[op_length] = '\0';
	add_real(metric, "_sum", labels, more, mt_cell__wait(cell));
	add_count(metric, "_count", labels, more, events);
}

static const char *accesses_help(const struct mt_profile *profile)
{
	const struct mt_event *event = mt_profile__event(profile, 0);

	if (event && (event->traits & MT_TRAIT_COUNTS_CYCLES))
		return "Sampled accesses, weighed by the cycles between samples. Use only their "
		       "shares.";
	if (mt_profile__traits(profile) &
	    (MT_TRAIT_MARKED_ONLY | MT_TRAIT_FILTERED | MT_TRAIT_L3_MISSES_ONLY))
		return "The accesses that the hardware picked, by the level that served them. This "
		       "is not a count of accesses: use only their shares.";
	if (mt_profile__ldlat(profile))
		return "Accesses by the level that served them, estimated from samples. Loads are "
		       "only "
		       "those slower than memtrace_load_threshold_cycles: use their shares, not "
		       "their number.";
	return "Accesses by the level that served them, estimated from samples.";
}

static void append_accesses(GString *text, const struct mt_totals *totals)
{
	struct metric metric = { text, "memtrace_accesses_total", "counter",
				 accesses_help(totals->latest) };
	char more[64];

	mt_for_each(struct mt_cgroup_totals, account, totals->shown)
		for (enum mt_op op = 0; op < MT_OP_NONE; op++)
			for (enum mt_level level = 0; level < MT_LEVEL_NONE; level++) {
				if (!account->accesses[op][level])
					continue;
				snprintf(more, sizeof(more), ",op=\"%s\",level=\"%s\"",
					 mt_op_names[op], mt_level_names[level]);
				add_count(&metric, "", account->labels, more,
					  account->accesses[op][level]);
			}
}

static void append_latencies(GString *text, const struct mt_totals *totals)
{
	struct metric of_cgroup = { text, "memtrace_access_latency_cycles", "histogram",
				    "Latency of a cgroup's accesses, of those that have one." };
	struct metric of_level = { text, "memtrace_level_latency_cycles", "histogram",
				   "Latency of the accesses that a level served, in all cgroups." };

	mt_for_each(struct mt_cgroup_totals, account, totals->shown)
		for (enum mt_op op = 0; op < MT_OP_NONE; op++)
			add_histogram(&of_cgroup, account->labels, op, &account->latency[op],
				      cgroup_limits);
	for (enum mt_level level = 0; level < MT_LEVEL_NONE; level++) {
		g_autofree char *labels = g_strdup_printf("level=\"%s\"", mt_level_names[level]);

		for (enum mt_op op = 0; op < MT_OP_NONE; op++)
			add_histogram(&of_level, labels, op, &totals->levels[op][level],
				      level_limits);
	}
}

static void append_times(GString *text, const struct mt_totals *totals)
{
	struct metric cpu = { text, "memtrace_cpu_seconds_total", "counter",
			      "CPU time, estimated from the timer's samples." };
	struct metric memory = {
		text, "memtrace_memory_seconds_total", "counter",
		"The part of that time at loads and stores, cache hits included."
	};
	struct metric undecoded = {
		text, "memtrace_undecoded_seconds_total", "counter",
		"The part of that time whose accesses the timer cannot see: the "
		"kernel, virtual machines and unreadable code."
	};

	mt_for_each(struct mt_cgroup_totals, account, totals->shown)
		if (account->cpu_ns)
			add_seconds(&cpu, account->labels, "", account->cpu_ns);
	mt_for_each(struct mt_cgroup_totals, account, totals->shown) {
		if (account->cpu_ns == account->undecoded_ns)
			continue;
		add_seconds(&memory, account->labels, ",op=\"load\"",
			    account->memory_ns[MT_OP_LOAD]);
		add_seconds(&memory, account->labels, ",op=\"store\"",
			    account->memory_ns[MT_OP_STORE]);
	}
	mt_for_each(struct mt_cgroup_totals, account, totals->shown)
		if (account->cpu_ns)
			add_seconds(&undecoded, account->labels, "", account->undecoded_ns);
}

static void append_faults(GString *text, const struct mt_totals *totals)
{
	struct metric metric = {
		text, "memtrace_page_faults_total", "counter",
		"Page faults, estimated from samples unless each one is sampled."
	};

	mt_for_each(struct mt_cgroup_totals, account, totals->shown) {
		if (!account->faults[MT_FAULT_MINOR] && !account->faults[MT_FAULT_MAJOR])
			continue;
		add_count(&metric, "", account->labels, ",kind=\"minor\"",
			  account->faults[MT_FAULT_MINOR]);
		add_count(&metric, "", account->labels, ",kind=\"major\"",
			  account->faults[MT_FAULT_MAJOR]);
	}
}

static double if_known(__u64 count)
{
	return count == MT_UNKNOWN ? NAN : (double)count;
}

static void append_losses(GString *text, const __u64 *counts)
{
	static const struct {
		enum mt_count count;
		const char *name, *help;
	} singles[] = {
		{ MT_COUNT_FOLDED, "memtrace_folded_samples_total",
		  "Samples that were counted without their cgroup, because a table was full." },
		{ MT_COUNT_SKIPPED, "memtrace_skipped_samples_total",
		  "Samples for which the kernel did not run the BPF program; an estimate." },
		{ MT_COUNT_THROTTLED, "memtrace_throttles_total",
		  "Times that the kernel paused an event for sampling too fast." },
		{ MT_COUNT_TRUNCATED, "memtrace_buffer_truncations_total",
		  "Times that an SPE buffer was full, and sampling paused." },
		{ MT_COUNT_COLLISIONS, "memtrace_buffer_collisions_total",
		  "Stretches of an SPE buffer in which the hardware dropped samples." },
	};
	struct metric samples = { text, "memtrace_samples_total", "counter",
				  "Samples that reached memtrace, by what became of them." };

	add_count(&samples, "", "outcome=\"counted\"", "", counts[MT_COUNT_COUNTED]);
	add_count(&samples, "", "outcome=\"filtered\"", "", counts[MT_COUNT_FILTERED]);
	add_count(&samples, "", "outcome=\"lost\"", "", counts[MT_COUNT_LOST]);
	for (size_t i = 0; i < G_N_ELEMENTS(singles); i++)
		add_single(text, singles[i].name, singles[i].help,
			   if_known(counts[singles[i].count]));
}

static void append_state(GString *text, const struct mt_totals *totals)
{
	const struct mt_profile *latest = totals->latest;
	struct metric info = { text, "memtrace_info", "gauge",
			       "The source in use, and the version." };
	g_autofree char *labels = g_strdup_printf("source=\"%s\",version=\"" MT_VERSION "\"",
						  mt_source_names[latest->info.id]);

	add_count(&info, "", labels, "", 1);
	add_single(text, "memtrace_overhead_seconds_total",
		   "CPU time that sampling and the exporter took; an estimate.",
		   totals->overhead_s);
	add_single(text, "memtrace_sampled_cpus", "CPUs that are being sampled.",
		   if_known(latest->cpus_covered));
	add_single(text, "memtrace_online_cpus", "CPUs that are online.",
		   if_known(latest->cpus_online));
	add_single(text, "memtrace_running_ratio",
		   "Share of the time that the most multiplexed event lately ran.",
		   mt_profile__least_running(latest));
	add_single(text, "memtrace_load_threshold_cycles", "Faster loads are not sampled.",
		   mt_profile__ldlat(latest) ?: NAN);
	add_single(text, "memtrace_cgroups", "Cgroups that have series of their own.",
		   totals->shown->len - 1);
	add_single(text, "memtrace_max_cgroups", "How many may have; the rest are summed as other.",
		   totals->max_shown);
}

void mt_metrics__append(GString *text, const struct mt_totals *totals)
{
	append_accesses(text, totals);
	append_latencies(text, totals);
	append_times(text, totals);
	append_faults(text, totals);
	append_losses(text, totals->counts);
	append_state(text, totals);
}

void mt_metrics__append_absent_targets(GString *text, unsigned int count)
{
	add_single(text, "memtrace_absent_targets",
		   "Targets of --cgroup and --container that do not exist now.", count);
}

static double open_descriptors(void)
{
	g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, NULL);
	int count = -1; /* one is the directory's own */

	while (directory && g_dir_read_name(directory))
		count++;
	return directory ? count : NAN;
}

void mt_metrics__append_process(GString *text, double started_s)
{
	g_autofree char *sizes = mt_file__text("/proc/self/statm");
	const char *resident = sizes ? strchr(sizes, ' ') : NULL;

	add_single(text, "process_cpu_seconds_total", "The exporter's own CPU time.",
		   (double)clock() / CLOCKS_PER_SEC);
	add_single(text, "process_resident_memory_bytes", "The exporter's resident memory.",
		   resident ? g_ascii_strtod(resident, NULL) * (double)sysconf(_SC_PAGESIZE) : NAN);
	add_single(text, "process_open_fds", "The exporter's open file descriptors.",
		   open_descriptors());
	add_single(text, "process_start_time_seconds", "When it started, in seconds since 1970.",
		   started_s);
}
