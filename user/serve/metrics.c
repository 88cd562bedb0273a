// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include "base/file.h"
#include "serve/figures.h"
#include "serve/gauges.h"
#include "serve/metrics.h"

/* A cgroup's histogram is coarse, because each of its lines repeats the cgroup's path. */
static const struct mt_limits cgroup_limits = { 16, 40, 4 }, level_limits = { 8, 48, 2 };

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

/* Its labels after those of the cgroup. NULL for a row that is at no access. */
static char *labels_of(const struct mt_row *row)
{
	const char *level = mt_row__text(row, MT_DIM_LEVEL);

	if (!mt_row__is_access(row) || mt_row__number(row, MT_DIM_LEVEL) == MT_LEVEL_NONE)
		return NULL;
	return g_strconcat(",op=\"", mt_row__text(row, MT_DIM_OP), "\"", level ? ",level=\"" : NULL,
			   level, "\"", NULL);
}

static void append_accesses(const struct mt_scrape *scrape, const struct mt_totals *totals)
{
	struct mt_metric metric = { scrape, "memtrace_accesses_total",
				    accesses_help(totals->latest) };

	mt_for_each(struct mt_subject, cgroup, totals->cgroups.shown) {
		g_autoptr(MtTally) levels =
			mt_tally__group(cgroup->sums, MT_DIM(OP) | MT_DIM(LEVEL));

		mt_for_each_row(row, levels) {
			g_autofree char *more = labels_of(row);

			if (more && row->cell.events)
				mt_metric__add_for(&metric, cgroup, more, row->cell.events);
		}
	}
}

static void append_latencies(const struct mt_scrape *scrape, const struct mt_totals *totals)
{
	struct mt_metric of_cgroup = { scrape, "memtrace_access_latency_cycles",
				       "Latency of a cgroup's accesses, of those that have one." };
	struct mt_metric of_level = {
		scrape, "memtrace_level_latency_cycles",
		"Latency of the accesses that a level served, in all cgroups."
	};

	mt_for_each(struct mt_subject, cgroup, totals->cgroups.shown) {
		g_autoptr(MtTally) ops = mt_tally__group(cgroup->sums, MT_DIM(OP));

		mt_for_each_row(row, ops) {
			g_autofree char *more = labels_of(row);

			if (more)
				mt_metric__histogram(&of_cgroup, cgroup, more, &row->cell,
						     cgroup_limits);
		}
	}
	mt_for_each_row(row, totals->levels) {
		g_autofree char *labels = labels_of(row);

		if (labels)
			mt_metric__histogram(&of_level, NULL, labels, &row->cell, level_limits);
	}
}

/* The events of the rows that have that label. */
static double events_at(const struct mt_subject *cgroup, enum mt_dim dim, __u64 label)
{
	double events = 0;

	mt_for_each_row(row, cgroup->sums)
		events += mt_row__number(row, dim) == label ? (double)row->cell.events : 0;
	return events;
}

static double seconds_of(const struct mt_subject *cgroup, bool only_undecoded)
{
	double ns = 0;

	mt_for_each_row(row, cgroup->sums)
		if (!only_undecoded || (!mt_row__is_access(row) &&
					mt_row__number(row, MT_DIM_ACTIVITY) >= MT_ACTIVITY_KERNEL))
			ns += (double)row->cell.events;
	return cgroup->sums->rows->len ? ns / MT_NS_PER_S : NAN;
}

static void append_times(const struct mt_scrape *scrape, const struct mt_totals *totals)
{
	struct mt_metric cpu = { scrape, "memtrace_cpu_seconds_total",
				 "CPU time, estimated from the timer's samples." };
	struct mt_metric memory = { scrape, "memtrace_memory_seconds_total",
				    "The part of that time at accesses, cache hits included." };
	struct mt_metric undecoded = { scrape, "memtrace_undecoded_seconds_total",
				       "The part of that time at no access that the timer can see: "
				       "in the kernel, virtual machines and unreadable code." };
	char more[32];

	mt_for_each(struct mt_subject, cgroup, totals->cgroups.shown)
		mt_metric__add_for(&cpu, cgroup, "", seconds_of(cgroup, false));
	mt_for_each(struct mt_subject, cgroup, totals->cgroups.shown)
		for (enum mt_op op = 0;
		     op <= MT_OP_PREFETCH && seconds_of(cgroup, true) < seconds_of(cgroup, false);
		     op++) {
			double ns = events_at(cgroup, MT_DIM_OP, op);

			snprintf(more, sizeof(more), ",op=\"%s\"", mt_op_names[op]);
			if (ns || op != MT_OP_PREFETCH)
				mt_metric__add_for(&memory, cgroup, more, ns / MT_NS_PER_S);
		}
	mt_for_each(struct mt_subject, cgroup, totals->cgroups.shown)
		mt_metric__add_for(&undecoded, cgroup, "", seconds_of(cgroup, true));
}

static void append_faults(const struct mt_scrape *scrape, const struct mt_totals *totals)
{
	struct mt_metric metric = {
		scrape, "memtrace_page_faults_total",
		"Page faults, estimated from samples unless each one is sampled."
	};

	mt_for_each(struct mt_subject, cgroup, totals->cgroups.shown) {
		double minor = 0, major = 0;

		mt_for_each_row(row, cgroup->sums)
			*(g_str_has_prefix(mt_row__text(row, MT_DIM_EVENT) ?: "", "major") ?
				  &major :
				  &minor) += (double)row->cell.events;
		if (!minor && !major)
			continue;
		mt_metric__add_for(&metric, cgroup, ",kind=\"minor\"", minor);
		mt_metric__add_for(&metric, cgroup, ",kind=\"major\"", major);
	}
}

static double if_known(__u64 count)
{
	return count == MT_UNKNOWN ? NAN : (double)count;
}

static void append_losses(const struct mt_scrape *scrape, const __u64 *counts)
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
	struct mt_metric samples = { scrape, "memtrace_samples_total",
				     "Samples that reached memtrace, by what became of them." };

	mt_metric__add(&samples, "outcome=\"counted\"", "", if_known(counts[MT_COUNT_COUNTED]));
	mt_metric__add(&samples, "outcome=\"filtered\"", "", if_known(counts[MT_COUNT_FILTERED]));
	mt_metric__add(&samples, "outcome=\"lost\"", "", if_known(counts[MT_COUNT_LOST]));
	for (size_t i = 0; i < G_N_ELEMENTS(singles); i++)
		mt_metric__single(scrape, singles[i].name, singles[i].help,
				  if_known(counts[singles[i].count]));
}

static void append_state(const struct mt_scrape *scrape, const struct mt_totals *totals)
{
	const struct mt_profile *latest = totals->latest;
	struct mt_metric info = { scrape, "memtrace_info", "The source in use, and the version." };
	g_autofree char *labels = g_strdup_printf("source=\"%s\",version=\"" MT_VERSION "\"",
						  mt_source_names[latest->info.id]);

	mt_metric__add(&info, labels, "", 1);
	mt_metric__single(scrape, "memtrace_overhead_seconds_total",
			  "CPU time that sampling and the exporter took; an estimate.",
			  totals->overhead_s);
	mt_metric__single(scrape, "memtrace_sampled_cpus", "CPUs that are being sampled.",
			  if_known(latest->cpus_covered));
	mt_metric__single(scrape, "memtrace_online_cpus", "CPUs that are online.",
			  if_known(latest->cpus_online));
	mt_metric__single(scrape, "memtrace_running_ratio",
			  "Share of the time that the most multiplexed event lately ran.",
			  mt_profile__least_running(latest));
	mt_metric__single(scrape, "memtrace_load_threshold_cycles", "Faster loads are not sampled.",
			  mt_profile__ldlat(latest) ?: NAN);
	mt_metric__single(scrape, "memtrace_cgroups", "Cgroups that have series of their own.",
			  totals->cgroups.shown->len - 1);
	mt_metric__single(scrape, "memtrace_max_cgroups",
			  "How many may have; the rest are summed as other.",
			  totals->cgroups.is_full ? totals->cgroups.shown->len - 1 :
						    totals->cgroups.max_shown);
}

void mt_metrics__append(const struct mt_scrape *scrape, const struct mt_totals *totals)
{
	if (totals->latest->info.unit == MT_UNIT_NS) {
		append_times(scrape, totals);
	} else if (totals->latest->info.unit == MT_UNIT_FAULTS) {
		append_faults(scrape, totals);
	} else {
		append_accesses(scrape, totals);
		append_latencies(scrape, totals);
	}
	mt_figures__append(scrape, totals);
	mt_gauges__append(scrape, &totals->containers);
	append_losses(scrape, totals->counts);
	append_state(scrape, totals);
}

static double open_descriptors(void)
{
	g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, NULL);
	int count = -1; /* one is the directory's own */

	while (directory && g_dir_read_name(directory))
		count++;
	return directory ? count : NAN;
}

void mt_metrics__append_process(const struct mt_scrape *scrape, double started_s)
{
	g_autofree char *sizes = mt_file__text("/proc/self/statm");
	const char *resident = sizes ? strchr(sizes, ' ') : NULL;

	mt_metric__single(scrape, "process_cpu_seconds_total", "The exporter's own CPU time.",
			  (double)clock() / CLOCKS_PER_SEC);
	mt_metric__single(
		scrape, "process_resident_memory_bytes", "The exporter's resident memory.",
		resident ? g_ascii_strtod(resident, NULL) * (double)sysconf(_SC_PAGESIZE) : NAN);
	mt_metric__single(scrape, "process_open_fds", "The exporter's open file descriptors.",
			  open_descriptors());
	mt_metric__single(scrape, "process_start_time_seconds",
			  "When it started, in seconds since 1970.", started_s);
}
