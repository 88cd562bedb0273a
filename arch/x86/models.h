/* SPDX-License-Identifier: GPL-2.0 */
/* The few things about an x86 core that neither sysfs nor its samples tell. */
#ifndef MT_X86_MODELS_H
#define MT_X86_MODELS_H

#include "arch/pmu.h"

/* All zeros if it is not known. */
struct mt_x86_model {
	unsigned int family, model;
	bool is_e_core; /* of a hybrid CPU */
};

/* The cores behind that PMU. */
struct mt_x86_model mt_x86_model__of_pmu(const struct mt_pmu *pmu);
/* From perf's "GenuineIntel,6,143,8", which may be NULL, and the name of a PMU. */
struct mt_x86_model mt_x86_model__of_cpuid(const char *cpuid, const char *pmu);

/* These give a mask of enum mt_trait. */
unsigned int mt_x86_model__pebs_traits(struct mt_x86_model model);
unsigned int mt_x86_model__ibs_traits(struct mt_x86_model model);
/* Whether event 0xd1 counts loads that missed L1, L2 and L3 under umasks 8, 0x10 and 0x20. */
bool mt_x86_model__counts_retired_misses(struct mt_x86_model model);

#endif
