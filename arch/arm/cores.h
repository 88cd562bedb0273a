/* SPDX-License-Identifier: GPL-2.0 */
/* What is known about each Arm core, by its MIDR. */
#ifndef MT_ARM_CORES_H
#define MT_ARM_CORES_H

#include "arch/counters.h"

#define MT_MIDR(implementer, part) (((implementer)&0xffULL) << 24 | 0xf0000 | ((part)&0xfff) << 4)

/* Whose codes a core puts in SPE's data source packet. */
enum mt_spe_codes {
	MT_SPE_CODES_UNKNOWN,
	MT_SPE_CODES_ARM,
	MT_SPE_CODES_AMPERE_ONE,
	MT_SPE_CODES_HISILICON,
};

struct mt_arm_core {
	__u8 implementer;
	__u16 part;
	const char *name;
	enum mt_spe_codes spe_codes;
	const struct mt_counter_table *counters; /* laid over the common events, level by level */
	bool lacks_spe;
};

/* Never NULL: a core that is not listed gets an entry that is all zeros. */
const struct mt_arm_core *mt_arm_core__find(__u64 midr);
/* The caller frees it. */
char *mt_arm_core__name(__u64 midr);

#endif
