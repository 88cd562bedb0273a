// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/capability.h>
#include "base/error.h"
#include "base/file.h"
#include "capture/cause.h"

static bool has_capability(cap_value_t capability)
{
	cap_flag_value_t value = CAP_CLEAR;
	cap_t ours = cap_get_proc();

	cap_get_flag(ours, capability, CAP_EFFECTIVE, &value);
	cap_free(ours);
	return value == CAP_SET;
}

static const char *missing_privilege(void)
{
	g_autofree char *uid_map = mt_file__text("/proc/self/uid_map");

	if (uid_map && !g_str_has_suffix(uid_map, " 4294967295"))
		return "capabilities do not count inside a user namespace; run memtrace as the "
		       "host's root";
	if (has_capability(CAP_SYS_ADMIN))
		return NULL;
	if (!has_capability(CAP_BPF) || !has_capability(CAP_PERFMON))
		return "it needs root; run it with sudo, or with CAP_BPF and CAP_PERFMON";
	if (mt_file__number(0, "/proc/sys/kernel/perf_event_paranoid") > 2)
		return "kernel.perf_event_paranoid is above 2; run it with sudo, or set that to 2";
	return NULL;
}

static const char *likely_cause(int error)
{
	g_autofree char *lockdown = mt_file__text("/sys/kernel/security/lockdown");
	bool refused = error == EPERM || error == EACCES;

	if (error == EMFILE || error == ENFILE)
		return "too few file descriptors; raise ulimit -n, or sample fewer CPUs with -C";
	if (refused && missing_privilege())
		return missing_privilege();
	if (lockdown && strstr(lockdown, "[confidentiality]"))
		return "the kernel is in lockdown=confidentiality, which forbids sampling; boot "
		       "with lockdown=integrity";
	if (error == EBUSY)
		return "another program holds the PMU; end it, or use --source timer";
	return NULL;
}

int mt_cause__fail(int error, const char *format, ...)
{
	const char *cause = likely_cause(error);
	g_autofree char *what = NULL;
	va_list args;

	va_start(args, format);
	what = g_strdup_vprintf(format, args);
	va_end(args);
	if (cause)
		return mt_fail(MT_EXIT_CANNOT_SAMPLE, "%s: %s", what, cause);
	return mt_fail(MT_EXIT_CANNOT_SAMPLE, "%s: %s; run memtrace doctor, or add -v for details",
		       what, strerror(error));
}
