// SPDX-License-Identifier: GPL-2.0
#include "gather/namer.h"

extern const struct mt_namer mt_namer_activity;
extern const struct mt_namer mt_namer_cgroup, mt_namer_pid, mt_namer_tid, mt_namer_comm,
	mt_namer_command_as_owner, mt_namer_cpu, mt_namer_event;

const struct mt_namer *const mt_namers[] = {
	&mt_namer_cgroup,
	&mt_namer_pid,
	&mt_namer_tid,
	&mt_namer_comm,
	&mt_namer_command_as_owner,
	&mt_namer_cpu,
	&mt_namer_event,
	&mt_namer_activity,
	NULL,
};
