// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "base/file.h"
#include "capture/calibration.h"
#include "capture/facts.h"
#include "cmd/memory_table.h"
#include "cmd/run.h"
#include "profile/host.h"

#define LEAST_BYTES (16ULL << 10)
#define MOST_BYTES  (512ULL << 20)
/* The sizes end after so many in a row that memory served. */
#define SIZES_IN_MEMORY 2

__u64 mt_available_bytes(void)
{
	g_autofree char *meminfo = mt_file__text("/proc/meminfo");
	const char *line = meminfo ? strstr(meminfo, "MemAvailable:") : NULL;

	return line ? g_ascii_strtoull(strchr(line, ':') + 1, NULL, 10) * 1024 : 0;
}

static json_t *real_or_null(double value)
{
	return isnan(value) ? json_null() : json_real(value);
}

static void tell_cache(struct mt_report *report, __u64 cached_bytes, __u64 stated_bytes)
{
	json_object_set_new(report->fields, "effective_cache_bytes",
			    cached_bytes ? json_integer((json_int_t)cached_bytes) : json_null());
	if (!cached_bytes)
		return;
	if (4 * cached_bytes <= stated_bytes)
		mt_report__finding(report,
				   "The last cache is said to hold %s, but behaves like %s to %s "
				   "now: other cores or other tenants use the rest.",
				   mt_report__bytes(report, stated_bytes),
				   mt_report__bytes(report, cached_bytes),
				   mt_report__bytes(report, 2 * cached_bytes));
	else
		mt_report__finding(report, "The caches behave like %s to %s.",
				   mt_report__bytes(report, cached_bytes),
				   mt_report__bytes(report, 2 * cached_bytes));
}

void mt_memory_table__add(struct mt_report *report, const struct mt_machine *machine)
{
	g_autoptr(MtProfile) host = mt_profile__new();
	struct mt_calibration calibration = mt_calibration__measure();
	const char *obstacle = mt_calibration__obstacle(&calibration);
	__u64 cached_bytes = 0, most_bytes = MIN(MOST_BYTES, mt_available_bytes() / 4);
	unsigned int in_memory = 0;
	struct mt_table *table;

	json_object_set_new(report->fields, "measures_waits", json_boolean(!obstacle));
	json_object_set_new(report->fields, "dram_latency_ns",
			    real_or_null(obstacle ? NAN : calibration.dram_ns));
	json_object_set_new(report->fields, "dram_bytes_per_s",
			    real_or_null(obstacle ? NAN : round(1e9 * calibration.bytes_per_ns)));
	if (obstacle) {
		tell_cache(report, 0, 0);
		mt_report__finding(report, "The timer cannot measure waits here: %s.", obstacle);
		return;
	}
	table = mt_report__table(report, "latency_by_size", "Dependent random reads");
	for (__u64 bytes = LEAST_BYTES;
	     bytes <= most_bytes && in_memory < SIZES_IN_MEMORY && !mt_run__was_interrupted();
	     bytes *= bytes < 1 << 20 ? 4 : 2) {
		double ns = mt_calibration__chase_ns(bytes);

		mt_table__add_row(table);
		mt_put_bytes(table, "bytes", "over", bytes);
		mt_put_real(table, "latency_ns", "ns each", ns);
		mt_put_bar(table, fmin(ns / (2 * calibration.dram_ns), 1));
		in_memory = ns >= 0.85 * calibration.dram_ns ? in_memory + 1 : 0;
		if (ns < mt_calibration__threshold_ns(&calibration))
			cached_bytes = bytes;
	}
	mt_facts__read(host->facts, machine);
	/* Unless the sizes reached memory, the caches may hold more. */
	tell_cache(report, in_memory ? cached_bytes : 0, mt_host__last_cache_bytes(host));
	mt_report__finding(report,
			   "A read from DRAM takes %.0f ns, and one core streams %.0f GB/s.",
			   calibration.dram_ns, calibration.bytes_per_ns);
}
