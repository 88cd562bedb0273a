// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include "arch/arm/cores.h"

static const struct mt_counter_table neoverse = {
	MT_OP_LOAD,
	(const struct mt_counter[]){
		{ MT_COUNTS_ALL, "l1d_cache_rd", 0x40 },
		{ MT_LEVEL_L1_MISS, "l1d_cache_refill_rd", 0x42 },
		{ MT_LEVEL_L2_MISS, "l2d_cache_refill_rd", 0x52 },
		{ MT_LEVEL_L3_MISS, "ll_cache_miss_rd" },
		{ 0 },
	},
};

/* Demand events leave out prefetches. Those for the suppliers count reads and writes together. */
static const struct mt_counter_table monaka = {
	MT_OP_LOAD,
	(const struct mt_counter[]){
		{ MT_COUNTS_ALL, "l1d_cache_dm_rd", 0x201 },
		{ MT_LEVEL_L1_MISS, "l1d_cache_refill_dm_rd", 0x209 },
		{ MT_LEVEL_L2_MISS, "l2d_cache_refill_dm_rd", 0x309 },
		{ MT_LEVEL_L3, "l3d_hit_dm_rd", 0x39e },
		{ MT_LEVEL_L3_MISS, "l3d_miss_dm_rd", 0x398 },
		{ MT_LEVEL_DRAM, "l3d_miss_to_local_memory", 0x3a6 },
		{ MT_LEVEL_REMOTE_DRAM, "l3d_miss_to_other_socket_memory", 0x3a7 },
		{ MT_LEVEL_NODE_CACHE, "l3d_miss_to_local_l2", 0x3a8 },
		{ MT_LEVEL_REMOTE_CACHE, "l3d_miss_to_other_node_l2", 0x3a9 },
		{ MT_LEVEL_REMOTE_CACHE, "l3d_miss_to_other_node_l3", 0x3aa },
		{ MT_LEVEL_REMOTE_CACHE, "l3d_miss_to_other_socket_l2", 0x3ab },
		{ MT_LEVEL_REMOTE_CACHE, "l3d_miss_to_other_socket_l3", 0x3ac },
		{ 0 },
	},
};

static const struct mt_arm_core cores[] = {
	{ 0x41, 0xd08, "Cortex-A72", .lacks_spe = true },
	{ 0x41, 0xd0c, "Neoverse N1", MT_SPE_CODES_ARM, &neoverse },
	{ 0x41, 0xd49, "Neoverse N2", MT_SPE_CODES_ARM, &neoverse },
	{ 0x41, 0xd40, "Neoverse V1", MT_SPE_CODES_ARM, &neoverse },
	{ 0x41, 0xd4f, "Neoverse V2", MT_SPE_CODES_ARM, &neoverse },
	{ 0x41, 0xd84, "Neoverse V3", MT_SPE_CODES_ARM, &neoverse },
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
	{ 0x46, 0x001, "Fujitsu A64FX", .lacks_spe = true },
	{ 0x46, 0x003, "FUJITSU-MONAKA", MT_SPE_CODES_UNKNOWN, &monaka },
	{ 0x48, 0xd06, "HiSilicon HIP12", MT_SPE_CODES_HISILICON },
	{ 0x4e, 0x010, "NVIDIA Olympus", MT_SPE_CODES_ARM },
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
