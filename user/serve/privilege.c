// SPDX-License-Identifier: GPL-2.0
#include <sys/capability.h>
#include <sys/prctl.h>
#include "base/error.h"
#include "base/file.h"
#include "names/opener.h"
#include "serve/privilege.h"

static bool holds(cap_t ours, cap_value_t capability)
{
	cap_flag_value_t value = CAP_CLEAR;

	cap_get_flag(ours, capability, CAP_EFFECTIVE, &value);
	return value == CAP_SET;
}

static bool is_needed(cap_t ours, cap_value_t capability, bool locks_memory)
{
	switch (capability) {
	case CAP_BPF:
	case CAP_PERFMON:	  /* events are opened anew for a new rate or a new CPU */
	case CAP_DAC_READ_SEARCH: /* the runtimes' files name new containers */
	case CAP_SYS_PTRACE:	  /* names come from the processes' mappings and files */
	case CAP_SYSLOG:	  /* the kernel's symbols are read again when its modules change */
		return true;
	case CAP_IPC_LOCK:
		return locks_memory;
	case CAP_SYS_ADMIN: /* Debian's and Ubuntu's levels above 2 ask for it */
		return mt_file__number(0, "/proc/sys/kernel/perf_event_paranoid") > 2 ||
		       !holds(ours, CAP_PERFMON) || !holds(ours, CAP_BPF);
	}
	return false;
}

int mt_privilege__shed(bool locks_memory)
{
	cap_t ours = cap_get_proc(), kept = cap_init();
	int err = 0;

	for (cap_value_t capability = 0; capability < (cap_value_t)cap_max_bits(); capability++) {
		if (holds(ours, capability) && is_needed(ours, capability, locks_memory)) {
			cap_set_flag(kept, CAP_PERMITTED, 1, &capability, CAP_SET);
			cap_set_flag(kept, CAP_EFFECTIVE, 1, &capability, CAP_SET);
			/* An ambient one must reach the opener. */
			if (cap_get_ambient(capability) > 0)
				cap_set_flag(kept, CAP_INHERITABLE, 1, &capability, CAP_SET);
		} else if (holds(ours, CAP_SETPCAP)) {
			cap_drop_bound(capability);
		}
	}
	/* Root would get them all back from an exec. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || cap_set_proc(kept))
		err = mt_fail(MT_EXIT_FAILURE, "cannot give up capabilities: %m; allow capset()");
	/* The next one starts with no more than we have kept. */
	mt_opener__stop();
	cap_free(kept);
	cap_free(ours);
	return err;
}
