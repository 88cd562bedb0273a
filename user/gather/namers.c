// SPDX-License-Identifier: GPL-2.0
#include "gather/namer.h"
#include "registry.h"

/* clang-format off */
#define NAMERS(X) \
	X(mt_namer_cgroup) \
	X(mt_namer_pid) \
	X(mt_namer_tid) \
	X(mt_namer_comm) \
	X(mt_namer_command_as_owner) \
	X(mt_namer_cpu) \
	X(mt_namer_event) \
	X(mt_namer_activity) \
	X(mt_namer_instruction) \
	X(mt_namer_working_sets) \
	X(mt_namer_program) \
	X(mt_namer_code_names) \
	X(mt_namer_stack) \
	X(mt_namer_region) \
	X(mt_namer_inferred_region) \
	X(mt_namer_variable) \
	X(mt_namer_field) \
	X(mt_namer_page) \
	X(mt_namer_page_size) \
	X(mt_namer_line) \
	X(mt_namer_sharing) \
	X(mt_namer_changed) \
	X(mt_namer_mapping) \
	X(mt_namer_memory_node) \
	X(mt_namer_only_node) \
	X(mt_namer_cpuset) \
	X(mt_namer_sightings) \
	X(mt_namer_resident)
/* clang-format on */

MT_REGISTRY(struct mt_namer, mt_namers, NAMERS);
