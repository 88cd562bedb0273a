// SPDX-License-Identifier: GPL-2.0
/* The memory that a process faults in, and the part of it that it has had before. */
#include <math.h>
#include <string.h>
#include <unistd.h>
#include "base/file.h"
#include "profile/gauge.h"
#include "profile/kernel_work.h"
#include "profile/source.h"

/* In /proc/PID/stat, counted from the state. */
#define MINOR_FAULTS 7
#define MAJOR_FAULTS 9

/* A fault may bring in more than a page, so this is a lower bound. */
static double read_faulted(const char *root, const char *cgroup, __u32 pid)
{
	g_autofree char *stat = mt_file__text("%s/proc/%u/stat", root, pid);
	const char *end_of_name = stat ? g_strrstr(stat, ") ") : NULL;
	g_auto(GStrv) fields =
		g_strsplit(end_of_name ? end_of_name + 2 : "", " ", MAJOR_FAULTS + 2);

	if (g_strv_length(fields) <= MAJOR_FAULTS)
		return NAN;
	return (g_ascii_strtod(fields[MINOR_FAULTS], NULL) +
		g_ascii_strtod(fields[MAJOR_FAULTS], NULL)) *
	       (double)sysconf(_SC_PAGESIZE);
}

static double read_refaulted(const char *root, const char *cgroup, __u32 pid)
{
	double faulted = read_faulted(root, cgroup, pid);
	g_autofree char *status = mt_file__text("%s/proc/%u/status", root, pid);
	const char *peak = status ? strstr(status, "\nVmHWM:") : NULL;

	return peak ? faulted - 1024 * g_ascii_strtod(peak + strlen("\nVmHWM:"), NULL) : NAN;
}

static bool is_at_fault(const union mt_label *labels)
{
	return labels[MT_DIM_KERNEL_WORK].number == MT_WORK_FAULT ||
	       labels[MT_DIM_KERNEL_WORK].number == MT_WORK_CLEAR;
}

#define OF_FAULTING_PROCESSES(title, self)                                         \
	.spec = { .name = (title),                                                 \
		  .dims = MT_DIM(OWNER) | MT_DIM(PROGRAM) | MT_DIM(PID),           \
		  .kept = MT_DIM(OWNER) | MT_DIM(PROGRAM),                         \
		  .required = MT_DIM(PID) | MT_DIM(KERNEL_WORK),                   \
		  .max_rows = 8192,                                                \
		  .needs = MT_HAS_ACTIVITY,                                        \
		  .gauge = &(self) },                                              \
	.unit = "bytes", .kind = MT_GAUGE_RISE, .interval_ns = 100 * MT_NS_PER_MS, \
	.is_due = is_at_fault

const struct mt_gauge mt_gauge_faulted = {
	OF_FAULTING_PROCESSES("faulted", mt_gauge_faulted),
	.help = "The memory that a process faulted in.",
	.read = read_faulted,
};

const struct mt_gauge mt_gauge_refaulted = {
	OF_FAULTING_PROCESSES("refaulted", mt_gauge_refaulted),
	.help = "The memory that a process faulted in without raising its peak resident size.",
	.read = read_refaulted,
};

/* stat waits for as long as the process is in an exec. */
const struct mt_gauge *const mt_locking_gauges[] = { &mt_gauge_faulted, &mt_gauge_refaulted, NULL };
