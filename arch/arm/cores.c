// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include "arch/arm/cores.h"

static const struct mt_arm_core cores[] = {
	{ 0x41, 0xd08, "Cortex-A72" },
	{ 0x41, 0xd0c, "Neoverse N1", MT_SPE_CODES_ARM },
	{ 0x41, 0xd49, "Neoverse N2", MT_SPE_CODES_ARM },
	{ 0x41, 0xd40, "Neoverse V1", MT_SPE_CODES_ARM },
	{ 0x41, 0xd4f, "Neoverse V2", MT_SPE_CODES_ARM },
	{ 0x41, 0xd84, "Neoverse V3", MT_SPE_CODES_ARM },
	{ 0x41, 0xd4b, "Cortex-A78C", MT_SPE_CODES_ARM },
	{ 0x41, 0xd4d, "Cortex-A715", MT_SPE_CODES_ARM },
	{ 0x41, 0xd81, "Cortex-A720", MT_SPE_CODES_ARM },
	{ 0x41, 0xd89, "Cortex-A720AE", MT_SPE_CODES_ARM },
	{ 0x41, 0xd87, "Cortex-A725", MT_SPE_CODES_ARM },
	{ 0x41, 0xd44, "Cortex-X1", MT_SPE_CODES_ARM },
	{ 0x41, 0xd4c, "Cortex-X1C", MT_SPE_CODES_ARM },
	{ 0x41, 0xd4e, "Cortex-X3", MT_SPE_CODES_ARM },
	{ 0x41, 0xd82, "Cortex-X4", MT_SPE_CODES_ARM },
	{ 0x41, 0xd85, "Cortex-X925", MT_SPE_CODES_ARM },
	{ 0x46, 0x001, "Fujitsu A64FX" },
	{ 0x46, 0x003, "FUJITSU-MONAKA" },
	{ 0x48, 0xd06, "HiSilicon HIP12", MT_SPE_CODES_HISILICON },
	{ 0xc0, 0xac4, "AmpereOne", MT_SPE_CODES_AMPERE_ONE },
};

static unsigned int implementer_of(__u64 midr)
{
	return midr >> 24 & 0xff;
}

static unsigned int part_of(__u64 midr)
{
	return midr >> 4 & 0xfff;
}

const struct mt_arm_core *mt_arm_core__find(__u64 midr)
{
	static const struct mt_arm_core unlisted;

	for (size_t i = 0; i < G_N_ELEMENTS(cores); i++)
		if (cores[i].implementer == implementer_of(midr) && cores[i].part == part_of(midr))
			return &cores[i];
	return &unlisted;
}

char *mt_arm_core__name(__u64 midr)
{
	const char *name = mt_arm_core__find(midr)->name;

	if (name)
		return g_strdup(name);
	return g_strdup_printf("Arm core of implementer %#x, part %#x", implementer_of(midr),
			       part_of(midr));
}
