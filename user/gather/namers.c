// SPDX-License-Identifier: GPL-2.0
#include "gather/namer.h"

extern const struct mt_namer mt_namer_activity, mt_namer_instruction, mt_namer_working_sets;
extern const struct mt_namer mt_namer_cgroup, mt_namer_pid, mt_namer_tid, mt_namer_comm,
	mt_namer_command_as_owner, mt_namer_cpu, mt_namer_event;
extern const struct mt_namer mt_namer_program, mt_namer_code_names, mt_namer_region,
	mt_namer_inferred_region, mt_namer_variable, mt_namer_field, mt_namer_page,
	mt_namer_page_size, mt_namer_line;
extern const struct mt_namer mt_namer_sharing, mt_namer_changed, mt_namer_mapping,
	mt_namer_memory_node, mt_namer_only_node, mt_namer_cpuset, mt_namer_sightings,
	mt_namer_resident;
extern const struct mt_namer mt_namer_stack;

const struct mt_namer *const mt_namers[] = {
	&mt_namer_cgroup,
	&mt_namer_pid,
	&mt_namer_tid,
	&mt_namer_comm,
	&mt_namer_command_as_owner,
	&mt_namer_cpu,
	&mt_namer_event,
	&mt_namer_activity,
	&mt_namer_instruction,
	&mt_namer_working_sets,
	&mt_namer_program,
	&mt_namer_code_names,
	&mt_namer_stack,
	&mt_namer_region,
	&mt_namer_inferred_region,
	&mt_namer_variable,
	&mt_namer_field,
	&mt_namer_page,
	&mt_namer_page_size,
	&mt_namer_line,
	&mt_namer_sharing,
	&mt_namer_changed,
	&mt_namer_mapping,
	&mt_namer_memory_node,
	&mt_namer_only_node,
	&mt_namer_cpuset,
	&mt_namer_sightings,
	&mt_namer_resident,
	NULL,
};
