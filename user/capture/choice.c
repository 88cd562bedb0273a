// SPDX-License-Identifier: GPL-2.0
#include "arch/machine.h"
#include "capture/calibration.h"
#include "capture/choice.h"
#include "capture/counter_check.h"

static bool counts_beyond_l1(const struct mt_plan *plan)
{
	for (unsigned int i = 0; i < plan->groups->len; i++) {
		enum mt_level level = mt_plan__group(plan, i)->events[0].meaning.level;

		if (level == MT_LEVEL_L2_MISS || level == MT_LEVEL_L3_MISS)
			return true;
	}
	return false;
}

static bool timer_measures_waits(const struct mt_capture_options *options)
{
	struct mt_calibration calibration;

	if (options->no_probes || options->dram_ns)
		return !options->no_probes;
	calibration = mt_calibration__measure();
	return !mt_calibration__obstacle(&calibration);
}

const char *mt_choice__why_timer(const struct mt_plan *plan, const struct mt_machine *machine,
				 const struct mt_capture_options *options, bool live)
{
	if (plan->source == MT_SOURCE_PEBS && live && mt_machine__is_guest(machine) &&
	    !options->request.event && mt_counter_check__lacks_memory_data(plan))
		return "this hypervisor gives PEBS no memory data";
	if (plan->source != MT_SOURCE_COUNTERS)
		return NULL;
	if (!counts_beyond_l1(plan))
		return "they tell only L1 hits from misses, and it finds the code and the data";
	if (live && timer_measures_waits(options))
		return "they only estimate a mix of levels, and it measures waits and finds their "
		       "causes";
	return NULL;
}
