// SPDX-License-Identifier: GPL-2.0
/* What the hardware counts for the resctrl group that a container's tasks were put in. */
#include <math.h>
#include <string.h>
#include "base/file.h"
#include "profile/gauge.h"

__u32 mt_gauge__resctrl_task(const char *root, const char *cgroup)
{
	static const char *const hierarchies[] = { "", "/unified", "/memory" };
	g_autofree char *groups = g_strconcat(root, "/sys/fs/resctrl/mon_data", NULL);
	__u32 pid = 0;

	if (!g_file_test(groups, G_FILE_TEST_IS_DIR))
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(hierarchies) && !pid; i++)
		pid = mt_file__number(0, "%s/sys/fs/cgroup%s%s/cgroup.procs", root, hierarchies[i],
				      cgroup);
	return pid;
}

/* NULL for the default group, which all other tasks share. */
static char *folder_of(const char *root, __u32 pid)
{
	g_autofree char *text =
		pid ? mt_file__text("%s/proc/%u/cpu_resctrl_groups", root, pid) : NULL;
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 2);
	const char *control, *monitor;

	if (g_strv_length(lines) != 2 || !g_str_has_prefix(lines[0], "res:") ||
	    !g_str_has_prefix(lines[1], "mon:"))
		return NULL;
	control = lines[0] + strlen("res:");
	monitor = lines[1] + strlen("mon:");
	if (!*monitor && (!*control || !strcmp(control, "/")))
		return NULL;
	return g_strdup_printf("%s/sys/fs/resctrl/%s/%s%s/mon_data", root, control,
			       *monitor ? "mon_groups/" : "", monitor);
}

/* Over all last-level caches. One that says "Unavailable" leaves the sum unknown. */
static double read_sum(const char *root, __u32 pid, const char *file)
{
	g_autofree char *folder = folder_of(root, pid);
	g_autoptr(GDir) caches = folder ? g_dir_open(folder, 0, NULL) : NULL;
	const char *cache;
	double sum = NAN;

	while (caches && (cache = g_dir_read_name(caches))) {
		long long bytes;

		if (!g_str_has_prefix(cache, "mon_L3_"))
			continue;
		bytes = mt_file__number(-1, "%s/%s/%s", folder, cache, file);
		if (bytes < 0)
			return NAN;
		sum = fmax(sum, 0) + (double)bytes;
	}
	return sum;
}

static double read_occupancy(const char *root, const char *cgroup, __u32 pid)
{
	return read_sum(root, pid, "llc_occupancy");
}

static double read_traffic(const char *root, const char *cgroup, __u32 pid)
{
	return read_sum(root, pid, "mbm_total_bytes");
}

const struct mt_gauge mt_gauge_cache_occupancy = {
	.spec.name = "resctrl_occupancy",
	.unit = "bytes",
	.help = "What its resctrl group holds of the last-level caches.",
	.kind = MT_GAUGE_MEAN,
	.interval_ns = 10 * MT_NS_PER_S,
	.read = read_occupancy,
};

const struct mt_gauge mt_gauge_resctrl_traffic = {
	.spec.name = "resctrl_traffic",
	.unit = "bytes",
	.help = "The traffic of its resctrl group to and from memory.",
	.kind = MT_GAUGE_RISE,
	.interval_ns = 10 * MT_NS_PER_S,
	.read = read_traffic,
};
