// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "base/file.h"
#include "profile/gauge.h"

/* The first line is of the time in which some task stalled. The root's is that of the machine. */
static double read_pressure(const char *root, const char *cgroup, __u32 pid)
{
	g_autofree char *text =
		mt_file__text("%s/sys/fs/cgroup%s/memory.pressure", root, cgroup) ?:
			mt_file__text("%s/sys/fs/cgroup/unified%s/memory.pressure", root, cgroup);
	const char *total = text && strcmp(cgroup, "/") != 0 ? strstr(text, "total=") : NULL;

	return total ? g_ascii_strtod(total + strlen("total="), NULL) / G_USEC_PER_SEC : NAN;
}

const struct mt_gauge mt_gauge_pressure = {
	.spec.name = "memory_pressure",
	.unit = "seconds",
	.help = "Time in which some task stalled for lack of memory.",
	.kind = MT_GAUGE_RISE,
	.interval_ns = 5 * MT_NS_PER_S,
	.read = read_pressure,
};
