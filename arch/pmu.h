/* SPDX-License-Identifier: GPL-2.0 */
/* One PMU's directory in sysfs: from terms such as "mem-loads,ldlat=30" to config words. */
#ifndef MT_PMU_H
#define MT_PMU_H

#include <linux/perf_event.h>
#include "arch/machine.h"

struct mt_pmu {
	const struct mt_machine *machine;
	const char *name;
};

/* The functions that return char * give NULL on success, else a reason that the caller frees. */

/* @directory is "events", "format" or "caps". */
bool mt_pmu__has(const struct mt_pmu *pmu, const char *directory, const char *name);
/* Leaves *@number alone if there is no such file. */
char *mt_pmu__number(const struct mt_pmu *pmu, const char *path, __u64 *number);
/* *@cpus is NULL for a PMU that covers every CPU, and "" if all of its CPUs are offline. */
char *mt_pmu__cpus(const struct mt_pmu *pmu, const char **cpus);
unsigned int mt_pmu__first_cpu(const struct mt_pmu *pmu);
/* The identity of the first of its CPUs, or 0. */
__u64 mt_pmu__midr(const struct mt_pmu *pmu);

/* Sets the type, then each term in turn. A later term replaces an earlier one's value. */
char *mt_pmu__encode(const struct mt_pmu *pmu, const char *terms, struct perf_event_attr *attr);
/* The value of a term in @attr; 0 if the PMU has no such term. */
__u64 mt_pmu__term(const struct mt_pmu *pmu, const char *term, const struct perf_event_attr *attr);
/* How many bits a term has; 0 likewise. */
unsigned int mt_pmu__term_width(const struct mt_pmu *pmu, const char *term);

/* Decimal, or hexadecimal after 0x. */
bool mt_pmu__parse_number(const char *text, __u64 *number);

#endif
