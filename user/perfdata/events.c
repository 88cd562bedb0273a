// SPDX-License-Identifier: GPL-2.0
/* Tells from a recorded event what its samples mean, with or without the header's features. */
#include "arch/traits.h"
#include "arch/x86/models.h"
#include "base/error.h"
#include "perfdata/spe.h"

#define IBS_L3_MISS_ONLY (1ULL << 16)
#define IBS_COUNT_OPS	 (1ULL << 19)
#define IBS_LDLAT_MASK	 0xfff
#define AMD_RETIRED_OPS	 0xc1

#define POWER_MARKED_EVENT 0x401e0 /* the low 20 bits of every POWER memory event */
#define POWER_SAMPLE_MODE  (0x1fULL << 24)
#define POWER_LOADS	   (0x14ULL << 24)
#define POWER_STORES	   (0x1cULL << 24)

#define INTEL_LOADS_AUX 0x8203

/* The events that Intel's kernel drivers list as mem-loads and mem-stores. */
static const struct {
	__u16 config;
	enum mt_op op;
} intel_events[] = {
	{ 0x01cd, MT_OP_LOAD },	 { 0x100b, MT_OP_LOAD },  { 0x05d0, MT_OP_LOAD },
	{ 0x02cd, MT_OP_STORE }, { 0x82d0, MT_OP_STORE }, { 0x06d0, MT_OP_STORE },
};

static const char *pmu_of(const struct mt_header *header, const struct perf_event_attr *attr)
{
	__u32 type = attr->type;

	/* A generic event on a hybrid CPU has its PMU in the top half of config. */
	if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
		type = attr->config >> 32 ?: PERF_TYPE_RAW;
	return g_hash_table_lookup(header->pmus, GUINT_TO_POINTER(type)) ?: "";
}

static bool made_by(const struct mt_header *header, const char *vendor)
{
	return header->cpuid && g_str_has_prefix(header->cpuid, vendor);
}

static bool is_dummy(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

static bool is_fault(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static bool is_spe(const struct mt_header *header, const struct perf_event_attr *attr)
{
	const GArray *info = header->auxtrace_info;
	/* The first layout is the PMU's type and a flag; the second starts with two more words. */
	unsigned int type_at = info && info->len > 2 ? 2 : 0;

	if (info && info->len)
		return attr->type == g_array_index(info, __u64, type_at) ||
		       g_str_has_prefix(pmu_of(header, attr), "arm_spe");
	return false;
}

static bool is_ibs(const struct mt_header *header, const struct mt_attr *attr)
{
	const struct perf_event_attr *perf = &attr->perf;
	const char *pmu = pmu_of(header, perf);

	if (!strcmp(pmu, "ibs_op") || (attr->name && g_str_has_prefix(attr->name, "ibs_op")))
		return true;
	/* The kernel hands AMD's precise core events to IBS. */
	if (made_by(header, "AuthenticAMD") && perf->precise_ip &&
	    (perf->type == PERF_TYPE_HARDWARE || perf->type == PERF_TYPE_RAW))
		return true;
	/* With no names to go by: no other PMU gives data sources for an empty event code. */
	return !*pmu && !attr->name && perf->type >= PERF_TYPE_MAX &&
	       !(perf->config & ~(IBS_L3_MISS_ONLY | IBS_COUNT_OPS));
}

static void interpret_ibs(const struct perf_event_attr *attr, struct mt_event *event)
{
	if (attr->type < PERF_TYPE_MAX) {
		if ((__u8)attr->config != AMD_RETIRED_OPS)
			event->traits |= MT_TRAIT_COUNTS_CYCLES;
		return;
	}
	event->ldlat = attr->config1 & IBS_LDLAT_MASK;
	if (!(attr->config & IBS_COUNT_OPS))
		event->traits |= MT_TRAIT_COUNTS_CYCLES;
	if (attr->config & IBS_L3_MISS_ONLY)
		event->traits |= MT_TRAIT_L3_MISSES_ONLY;
}

static bool interpret_power(const struct perf_event_attr *attr, struct mt_event *event)
{
	if (attr->type != PERF_TYPE_RAW && attr->type < PERF_TYPE_MAX)
		return false;
	if ((attr->config & 0xfffff) != POWER_MARKED_EVENT)
		return false;
	if ((attr->config & POWER_SAMPLE_MODE) == POWER_LOADS)
		event->op = MT_OP_LOAD;
	else if ((attr->config & POWER_SAMPLE_MODE) == POWER_STORES)
		event->op = MT_OP_STORE;
	event->traits = MT_TRAIT_MARKED_ONLY;
	return true;
}

static bool interpret_intel(const struct mt_header *header, const struct perf_event_attr *attr,
			    struct mt_event *event)
{
	__u16 config = attr->config;

	if (attr->type != PERF_TYPE_RAW && attr->type < PERF_TYPE_MAX)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(intel_events); i++)
		if (config == intel_events[i].config)
			event->op = intel_events[i].op;
	if (event->op == MT_OP_LOAD)
		event->ldlat = (__u16)attr->config1;
	if (event->op != MT_OP_UNKNOWN)
		return true;
	/* Any other precise event may have addresses (DataLA), and says its op itself. */
	return attr->precise_ip && config != INTEL_LOADS_AUX &&
	       (!header->cpuid || made_by(header, "GenuineIntel"));
}

static enum mt_source find_source(const struct mt_header *header, const struct mt_attr *attr,
				  struct mt_event *event)
{
	const struct perf_event_attr *perf = &attr->perf;
	struct mt_x86_model model = mt_x86_model__of_cpuid(header->cpuid, pmu_of(header, perf));

	if (is_dummy(perf))
		return MT_SOURCE_UNKNOWN;
	if (is_fault(perf))
		return MT_SOURCE_FAULTS;
	if (is_spe(header, perf)) {
		event->ldlat = (__u16)perf->config2;
		event->traits = mt_header__spe_traits(header, attr);
		return MT_SOURCE_SPE;
	}
	if (!(perf->sample_type & PERF_SAMPLE_DATA_SRC))
		return MT_SOURCE_UNKNOWN;
	if (is_ibs(header, attr)) {
		event->traits = mt_x86_model__ibs_traits(model);
		interpret_ibs(perf, event);
		return MT_SOURCE_IBS;
	}
	if (interpret_power(perf, event))
		return MT_SOURCE_POWER;
	if (!interpret_intel(header, perf, event))
		return MT_SOURCE_UNKNOWN;
	event->traits = mt_x86_model__pebs_traits(model);
	return MT_SOURCE_PEBS;
}

/* For a file without names. */
static char *invent_name(const struct perf_event_attr *attr, const struct mt_event *event)
{
	if (event->op != MT_OP_UNKNOWN)
		return g_strdup(event->op == MT_OP_LOAD ? "mem-loads" : "mem-stores");
	if (event->source == MT_SOURCE_IBS)
		return g_strdup("ibs_op");
	if (event->source == MT_SOURCE_FAULTS)
		return g_strdup(attr->config == PERF_COUNT_SW_PAGE_FAULTS     ? "page-faults" :
				attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ? "minor-faults" :
										"major-faults");
	return g_strdup_printf("type=%u,config=%#llx", attr->type, attr->config);
}

static struct mt_event meaning_of(const struct mt_header *header, struct mt_attr *attr)
{
	struct mt_event event = { .op = MT_OP_UNKNOWN };
	const char *pmu = pmu_of(header, &attr->perf);
	g_autofree char *invented = NULL;

	event.source = find_source(header, attr, &event);
	invented = invent_name(&attr->perf, &event);
	g_strlcpy(event.name, attr->name && *attr->name ? attr->name : invented,
		  sizeof(event.name));
	if (g_str_has_prefix(pmu, "cpu_"))
		g_strlcpy(event.core_type, pmu, sizeof(event.core_type));
	return event;
}

/* Shares mean nothing across sources, so a profile has one: the one that tells most. */
static enum mt_source best_source(const struct mt_header *header)
{
	enum mt_source best = MT_SOURCE_UNKNOWN;

	mt_for_each(struct mt_attr, attr, header->attrs) {
		enum mt_source source = meaning_of(header, attr).source;

		if (!best || (best == MT_SOURCE_FAULTS && source))
			best = source;
	}
	return best;
}

static void note_caveats(const struct perf_event_attr *perf, const struct mt_event *event,
			 struct mt_profile *profile)
{
	if (perf->freq && !(perf->sample_type & PERF_SAMPLE_PERIOD))
		mt_profile__note(profile, "The recording has no periods, so every sample weighs "
					  "the same; perf record -P keeps them.");
	for (unsigned int left = event->traits; left; left &= left - 1)
		if (mt_trait__note(left & -left))
			mt_profile__note(profile, "%s", mt_trait__note(left & -left));
}

int mt_header__interpret(struct mt_header *header, unsigned int mode, struct mt_profile *profile)
{
	profile->info = mt_source__info(best_source(header));
	mt_for_each(struct mt_attr, attr, header->attrs) {
		struct mt_event meaning = meaning_of(header, attr);

		meaning.traits |= mode;
		attr->event = -1;
		if (meaning.source != profile->info.id || is_dummy(&attr->perf))
			continue;
		attr->event = mt_profile__add_event(profile, &meaning);
		if (attr->event < 0 && profile->info.id != MT_SOURCE_UNKNOWN)
			return mt_fail(MT_EXIT_FAILURE,
				       "%s has more than %d memory events, which is the limit; "
				       "record fewer",
				       header->name, MT_MAX_EVENTS);
		note_caveats(&attr->perf, &meaning, profile);
	}
	return 0;
}
