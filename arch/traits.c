// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>
#include "arch/traits.h"

/* The filters by type that come on top of those for loads, stores and branches. */
#define SPE_TYPE_FILTERS  (0x7fULL << 36)
#define SPE_EVENT_SNOOPED (1 << 23)

unsigned int mt_spe__traits(const struct perf_event_attr *attr, __u64 later_configs,
			    enum mt_spe_codes codes, __u64 events)
{
	bool is_filtered = attr->config1 || later_configs || attr->config & SPE_TYPE_FILTERS;
	bool tells_hitms = codes == MT_SPE_CODES_HISILICON || events & SPE_EVENT_SNOOPED;

	return (is_filtered ? MT_TRAIT_FILTERED : 0) | (tells_hitms ? 0 : MT_TRAIT_NO_HITMS);
}

const char *mt_trait__note(enum mt_trait trait)
{
	switch (trait) {
	case MT_TRAIT_COUNTS_CYCLES:
		return "Without cnt_ctl=1, IBS periods count cycles: events are not accesses, and "
		       "shares lean towards stalled code.";
	case MT_TRAIT_L3_MISSES_ONLY:
		return "l3missonly keeps only ops that missed L3: shares are of L3 misses, and "
		       "events are not a count of accesses.";
	case MT_TRAIT_FILTERED:
		return "SPE's filters keep only some ops: shares and events are of the filtered "
		       "ops, not of all accesses.";
	case MT_TRAIT_MARKED_ONLY:
		return "POWER counts only the instructions that it marks at random: shares hold, "
		       "but events are not a count of accesses.";
	case MT_TRAIT_USER_ONLY:
		return "Only user mode is counted (-U): shares leave out the kernel.";
	case MT_TRAIT_KERNEL_ONLY:
		return "Only the kernel is counted (-K): shares leave out user mode.";
	default:
		return NULL;
	}
}
