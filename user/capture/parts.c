// SPDX-License-Identifier: GPL-2.0
#include "capture/part.h"
#include "registry.h"

/* Whatever names a sample comes before whatever feeds one. */
/* clang-format off */
#define PARTS(X) \
	X(mt_part_targets) \
	X(mt_part_cgroup_ring) \
	X(mt_part_mappings) \
	X(mt_part_stacks) \
	X(mt_part_spe) \
	X(mt_part_spe_overhead) \
	X(mt_part_timer) \
	X(mt_part_watches) \
	X(mt_part_events) \
	X(mt_part_overhead)
/* clang-format on */

MT_REGISTRY(struct mt_capture_part, mt_capture_parts, PARTS);
