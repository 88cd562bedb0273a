// SPDX-License-Identifier: GPL-2.0
#include "capture/part.h"

extern const struct mt_capture_part mt_part_watches;
extern const struct mt_capture_part mt_part_targets, mt_part_notices, mt_part_mappings,
	mt_part_stacks, mt_part_spe, mt_part_spe_overhead, mt_part_timer, mt_part_events,
	mt_part_overhead;

/* Whatever names a sample comes before whatever feeds one. */
const struct mt_capture_part *const mt_capture_parts[] = {
	&mt_part_targets,
	&mt_part_notices,
	&mt_part_mappings,
	&mt_part_stacks,
	&mt_part_spe,
	&mt_part_spe_overhead,
	&mt_part_timer,
	&mt_part_watches,
	&mt_part_events,
	&mt_part_overhead,
	NULL,
};
