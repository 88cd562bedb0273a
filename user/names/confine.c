// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <seccomp.h>
#include <signal.h>
#include <unistd.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <glib.h>
#include "base/file.h"
#include "names/helper.h"

#define NOBODY 65534

#ifdef __SANITIZE_ADDRESS__
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

static bool drop_privileges(void)
{
	cap_t none = cap_init();
	bool dropped;

	/* Root without CAP_SETUID, as in some containers, keeps its uid and nothing else. */
	if (!setgroups(0, NULL) && !setresgid(NOBODY, NOBODY, NOBODY) &&
	    setresuid(NOBODY, NOBODY, NOBODY) && errno != EPERM && errno != EINVAL)
		return false;
	dropped = none && !cap_set_proc(none);
	cap_free(none);
	return dropped && !prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* The limit covers the data of the program and its libraries too, of which little is used. */
static rlim_t data_bytes(void)
{
	g_autofree char *status = mt_file__text("/proc/self/status");
	const char *line = status ? strstr(status, "VmData:") : NULL;

	return line ? strtoull(line + strlen("VmData:"), NULL, 10) << 10 : 0;
}

static bool limit_resources(void)
{
	struct rlimit memory;
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	getrlimit(RLIMIT_DATA, &memory);
	if (!IS_SANITIZED)
		memory.rlim_cur = memory.rlim_max =
			MIN(memory.rlim_cur, data_bytes() + mt_helper__heap_bytes());
	return !setrlimit(RLIMIT_DATA, &memory) && !setrlimit(RLIMIT_CORE, &(struct rlimit){});
}

/* It can use what it is given, but open, start and signal nothing. */
static bool filter_system_calls(void)
{
	static const int allowed[] = {
		SCMP_SYS(recvmsg),	SCMP_SYS(write),	 SCMP_SYS(pread64),
		SCMP_SYS(fstat),	SCMP_SYS(newfstatat),	 SCMP_SYS(statx),
		SCMP_SYS(close),	SCMP_SYS(brk),		 SCMP_SYS(mmap),
		SCMP_SYS(mremap),	SCMP_SYS(munmap),	 SCMP_SYS(madvise),
		SCMP_SYS(futex),	SCMP_SYS(clock_gettime), SCMP_SYS(mprotect),
		SCMP_SYS(rt_sigreturn), SCMP_SYS(exit_group),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int err = !filter;

	for (size_t i = 0; !err && i < G_N_ELEMENTS(allowed); i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	/* Its other commands could have signals sent to another process. */
	err = err   ?:
		      seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
				       SCMP_A1(SCMP_CMP_LE, F_GETFL));
	err = err ?: seccomp_load(filter);
	seccomp_release(filter);
	return !err;
}

bool mt_helper__confine(void)
{
	return limit_resources() && drop_privileges() && filter_system_calls();
}
