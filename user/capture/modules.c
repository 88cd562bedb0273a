// SPDX-License-Identifier: GPL-2.0
#include "capture/module.h"
#include "registry.h"

/* Whatever names a sample comes before whatever feeds one. */
/* clang-format off */
#define MODULES(X) \
	X(mt_module_targets) \
	X(mt_module_cgroup_targets) \
	X(mt_module_cgroup_ring) \
	X(mt_module_sampled_mappings) \
	X(mt_module_mappings) \
	X(mt_module_stacks) \
	X(mt_module_snapshots) \
	X(mt_module_frame_rules) \
	X(mt_module_kernel_ranges) \
	X(mt_module_watches) \
	X(mt_module_footprint)
/* clang-format on */

MT_REGISTRY(struct mt_module, mt_modules, MODULES);
