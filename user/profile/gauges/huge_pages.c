// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "base/file.h"
#include "profile/gauge.h"

/* The sum of the lines of memory.stat with these names. */
static double sum_of(char *const *lines, const char *const *names)
{
	double sum = 0;

	for (; *lines; lines++)
		for (const char *const *name = names; *name; name++)
			if (g_str_has_prefix(*lines, *name) && (*lines)[strlen(*name)] == ' ')
				sum += g_ascii_strtod(*lines + strlen(*name), NULL);
	return sum;
}

/* Of anonymous and shared memory. Version 1 of cgroups has names of its own. */
static double read_share(const char *root, const char *cgroup, __u32 pid)
{
	static const char *const huge[] = { "anon_thp", "shmem_thp", "hugetlb", "rss_huge", NULL };
	static const char *const all[] = { "anon", "shmem", "hugetlb", "rss", NULL };
	g_autofree char *text =
		mt_file__text("%s/sys/fs/cgroup%s/memory.stat", root, cgroup) ?:
			mt_file__text("%s/sys/fs/cgroup/memory%s/memory.stat", root, cgroup);
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);

	return strcmp(cgroup, "/") != 0 && sum_of(lines, all) ?
		       MIN(sum_of(lines, huge) / sum_of(lines, all), 1) :
		       NAN;
}

const struct mt_gauge mt_gauge_huge_pages = {
	.spec.name = "huge_page",
	.unit = "ratio",
	.help = "The share of anonymous and shared memory that is on huge pages.",
	.kind = MT_GAUGE_MEAN,
	/* The kernel adds up every CPU's counts for it. */
	.interval_ns = 30 * MT_NS_PER_S,
	.read = read_share,
};
