// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include <unistd.h>
#include "base/file.h"
#include "profile/gauge.h"

/* A process that has ended has no size, nor has a thread of the kernel. */
static double read_resident(const char *root, const char *cgroup, __u32 pid)
{
	g_autofree char *sizes = mt_file__text("%s/proc/%u/statm", root, pid);
	const char *second = sizes ? strchr(sizes, ' ') : NULL;
	__u64 pages = second ? g_ascii_strtoull(second, NULL, 10) : 0;

	return pages ? (double)pages * (double)sysconf(_SC_PAGESIZE) : NAN;
}

const struct mt_gauge mt_gauge_resident = {
	.spec = { .name = "resident",
		  .dims = MT_DIM(OWNER) | MT_DIM(PID),
		  .kept = MT_DIM(OWNER),
		  .required = MT_DIM(PID),
		  .max_rows = 20000,
		  .gauge = &mt_gauge_resident },
	.unit = "bytes",
	.help = "The resident size of a process.",
	.kind = MT_GAUGE_PEAK,
	.interval_ns = 200 * MT_NS_PER_MS,
	.read = read_resident,
};
