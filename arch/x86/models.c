// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "arch/x86/models.h"
#include "terms.h"

#define INTEL_FAMILY 6
#define ZEN3_FAMILY  0x19 /* and Zen 4 */

/* Models of Intel's family 6. */
static const __u8 haswell_to_comet_lake[] = { 0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56,
					      0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6 };
static const __u8 ice_lake_to_granite_rapids[] = { 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7,
						   0x8f, 0xcf, 0xad, 0xae, 0x97, 0x9a, 0xb7,
						   0xba, 0xbf, 0xd7, 0xaa, 0xac, 0xb5 };

static bool is_p_core_of(struct mt_x86_model model, const __u8 *models, size_t count)
{
	return model.family == INTEL_FAMILY && !model.is_e_core && model.model <= 0xff &&
	       memchr(models, model.model, count);
}

#define IS_P_CORE_OF(model, models) is_p_core_of(model, models, sizeof(models))

static struct mt_x86_model parse(const char *family, const char *model, const char *pmu)
{
	if (!family || !model)
		return (struct mt_x86_model){ 0 };
	return (struct mt_x86_model){
		g_ascii_strtoull(family, NULL, 10),
		g_ascii_strtoull(model, NULL, 10),
		g_str_has_prefix(pmu, "cpu_") && strcmp(pmu, "cpu_core") != 0,
	};
}

struct mt_x86_model mt_x86_model__of_pmu(const struct mt_pmu *pmu)
{
	g_autofree char *family = mt_machine__cpuinfo(pmu->machine, "cpu family");
	g_autofree char *model = mt_machine__cpuinfo(pmu->machine, "model");

	return parse(family, model, pmu->name);
}

struct mt_x86_model mt_x86_model__of_cpuid(const char *cpuid, const char *pmu)
{
	g_auto(GStrv) words = g_strsplit(cpuid ?: "", ",", 4);

	return g_strv_length(words) < 3 ? (struct mt_x86_model){ 0 } :
					  parse(words[1], words[2], pmu);
}

/* Those cores have one code for any line that a core nearby forwards. The driver calls it HITM. */
unsigned int mt_x86_model__pebs_traits(struct mt_x86_model model)
{
	return !model.family || IS_P_CORE_OF(model, ice_lake_to_granite_rapids) ?
		       MT_TRAIT_CLEAN_HITMS :
		       0;
}

unsigned int mt_x86_model__ibs_traits(struct mt_x86_model model)
{
	if (model.family != ZEN3_FAMILY)
		return 0;
	/* Milan, with its erratum 1293. */
	if (model.model <= 0x0f)
		return MT_TRAIT_NO_HITMS | MT_TRAIT_PREFETCHES_LACK_L2;
	return model.model >= 0x20 && model.model <= 0x5f ? MT_TRAIT_NO_HITMS : 0;
}

bool mt_x86_model__counts_retired_misses(struct mt_x86_model model)
{
	return IS_P_CORE_OF(model, haswell_to_comet_lake) ||
	       IS_P_CORE_OF(model, ice_lake_to_granite_rapids);
}
