// SPDX-License-Identifier: GPL-2.0
#include "gather/labeler.h"
#include "registry.h"

/* clang-format off */
#define LABELERS(X) \
	X(mt_labeler_cgroup) \
	X(mt_labeler_pid) \
	X(mt_labeler_tid) \
	X(mt_labeler_comm) \
	X(mt_labeler_command_as_owner) \
	X(mt_labeler_cpu) \
	X(mt_labeler_last_cache) \
	X(mt_labeler_step) \
	X(mt_labeler_event) \
	X(mt_labeler_activity) \
	X(mt_labeler_site) \
	X(mt_labeler_instruction) \
	X(mt_labeler_program) \
	X(mt_labeler_runtime) \
	X(mt_labeler_code_names) \
	X(mt_labeler_caller) \
	X(mt_labeler_stack) \
	X(mt_labeler_region) \
	X(mt_labeler_inferred_region) \
	X(mt_labeler_variable) \
	X(mt_labeler_field) \
	X(mt_labeler_struct) \
	X(mt_labeler_managed) \
	X(mt_labeler_page) \
	X(mt_labeler_page_size) \
	X(mt_labeler_line) \
	X(mt_labeler_memory_base) \
	X(mt_labeler_sharing) \
	X(mt_labeler_changed) \
	X(mt_labeler_mapping) \
	X(mt_labeler_memory_node) \
	X(mt_labeler_only_node) \
	X(mt_labeler_cpuset) \
	X(mt_labeler_address_space) \
	X(mt_labeler_page_id)
/* clang-format on */

MT_REGISTRY(struct mt_labeler, mt_labelers, LABELERS);
