// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "base/file.h"
#include "capture/baseline.h"
#include "capture/cause.h"
#include "capture/machine.h"

#define RELEASE	 "proc/sys/kernel/osrelease"
#define PARANOID "proc/sys/kernel/perf_event_paranoid"
#define LOCKDOWN "sys/kernel/security/lockdown"

bool mt_has_capability(cap_value_t capability)
{
	cap_flag_value_t value = CAP_CLEAR;
	cap_t ours = cap_get_proc();

	cap_get_flag(ours, capability, CAP_EFFECTIVE, &value);
	cap_free(ours);
	return value == CAP_SET;
}

static const char *capability_trouble(void)
{
	g_autofree char *uid_map = mt_file__text("/proc/self/uid_map");

	if (uid_map && !g_str_has_suffix(uid_map, " 4294967295"))
		return "capabilities do not count inside a user namespace; run memtrace as the "
		       "host's root";
	if (mt_has_capability(CAP_SYS_ADMIN) ||
	    (mt_has_capability(CAP_BPF) && mt_has_capability(CAP_PERFMON)))
		return NULL;
	if (geteuid() == 0)
		return "it needs root's capabilities, and this root lacks them; grant CAP_BPF and "
		       "CAP_PERFMON, or run it outside the container";
	return "it needs root; run it with sudo, or with CAP_BPF and CAP_PERFMON";
}

/* Only Debian's and Ubuntu's kernels have such levels, and CAP_PERFMON does not lift them. */
static const char *paranoid_trouble(void)
{
	if (mt_file__number(0, "/" PARANOID) <= 2 || mt_has_capability(CAP_SYS_ADMIN))
		return NULL;
	return "kernel.perf_event_paranoid is above 2; run it with sudo, or set that to 2";
}

static const char *lockdown_trouble(const char *modes)
{
	if (!modes || !strstr(modes, "[confidentiality]"))
		return NULL;
	return "the kernel is in lockdown=confidentiality, which forbids sampling; boot with "
	       "lockdown=integrity";
}

/* Vendors backport features, so a release only explains a failure and never causes one. */
static const char *release_trouble(const struct mt_machine *machine)
{
	const char *release = mt_machine__text(machine, RELEASE);

	if (!g_ascii_isdigit(*release) || strverscmp(release, "5.10") >= 0)
		return NULL;
	return "this kernel may be too old; boot Linux 5.10 or later";
}

static const char *next_step(void)
{
	struct mt_machine *machine = mt_machine__read("/");
	const char *trouble = release_trouble(machine);

	mt_machine__free(machine);
	return trouble ?: "run memtrace doctor, or add -v for details";
}

static const char *seccomp_trouble(void)
{
	g_autofree char *status = mt_file__text("/proc/self/status");

	if (!status || !strstr(status, "\nSeccomp:\t2"))
		return NULL;
	return "a seccomp filter may forbid it; allow bpf and perf_event_open, or run it outside "
	       "the "
	       "container";
}

/* Before Linux 5.11, BPF's maps count as locked memory, and libbpf tries to lift the limit. */
static const char *memlock_trouble(void)
{
	struct rlimit limit;

	if (!mt_baseline__maps_lock_memory() || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur == RLIM_INFINITY)
		return NULL;
	return "this kernel counts BPF maps as locked memory; set ulimit -l unlimited, or grant "
	       "CAP_SYS_RESOURCE";
}

/* The verifier refuses with EACCES, and filters with EPERM or ENOSYS. */
static const char *refusal_cause(int error)
{
	if (error == EACCES)
		return paranoid_trouble();
	if (error == EPERM)
		return paranoid_trouble() ?: memlock_trouble() ?: seccomp_trouble();
	return NULL;
}

static const char *likely_cause(int error)
{
	g_autofree char *lockdown = mt_file__text("/" LOCKDOWN);
	/* The verifier says EINVAL when it lacks a capability for a helper. */
	const char *cause = capability_trouble() ?: lockdown_trouble(lockdown);

	if (error == EMFILE || error == ENFILE)
		return "too few file descriptors; raise ulimit -n, or sample fewer CPUs with -C";
	if (error == EBUSY)
		return MT_CAUSE_BUSY_PMU;
	if (error == ENXIO)
		return "a register that this event needs is missing, as when a hypervisor hides "
		       "it; use the host, or --source timer";
	if (error == ENOBUFS)
		return "too little memory may be locked; raise ulimit -l, or grant CAP_IPC_LOCK";
	if (error == ENOSYS)
		return seccomp_trouble() ?:
					   "this kernel lacks the system call; boot one with "
					   "CONFIG_BPF_SYSCALL and CONFIG_PERF_EVENTS";
	return cause ?: refusal_cause(error);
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
	return mt_fail(MT_EXIT_CANNOT_SAMPLE, "%s: %s; %s", what, strerror(error), next_step());
}

static void add(GArray *conditions, const char *name, const char *state, const char *trouble)
{
	struct mt_condition condition = { name, state && *state ? g_strdup(state) : NULL, trouble };

	g_array_append_val(conditions, condition);
}

static void add_namespace(GArray *conditions, const char *name, const char *path, ino_t initial,
			  const char *trouble)
{
	struct stat namespace;

	if (stat(path, &namespace))
		add(conditions, name, NULL, NULL);
	else if (namespace.st_ino == initial)
		add(conditions, name, "the host's", NULL);
	else
		add(conditions, name, "not the host's", trouble);
}

static void add_live(GArray *conditions)
{
	bool has_btf = access(MT_KERNEL_BTF, F_OK) == 0;

	add(conditions, "BTF", has_btf ? "present" : "missing", has_btf ? NULL : MT_CAUSE_NO_BTF);
	add(conditions, "capabilities", capability_trouble() ? "missing" : "enough",
	    capability_trouble());
	add_namespace(conditions, "PID namespace", "/proc/self/ns/pid", MT_INITIAL_PID_NAMESPACE,
		      MT_CAUSE_OTHER_PID_NAMESPACE);
	add_namespace(conditions, "cgroup namespace", "/proc/self/ns/cgroup",
		      MT_INITIAL_CGROUP_NAMESPACE,
		      "-G and --container find only what is inside this cgroup namespace; run "
		      "memtrace in the host's (--cgroupns=host)");
}

static void clear_condition(void *condition)
{
	g_free(((struct mt_condition *)condition)->state);
}

GArray *mt_conditions__new(const struct mt_machine *machine, bool live, bool bpf_works)
{
	GArray *conditions = g_array_new(FALSE, FALSE, sizeof(struct mt_condition));
	const char *release = mt_machine__text(machine, RELEASE);
	const char *modes = mt_machine__text(machine, LOCKDOWN), *mode = strchr(modes, '[');
	g_autofree char *lockdown = mode ? g_strndup(mode + 1, strcspn(mode + 1, "]")) : NULL;
	g_autofree char *cpu = mt_machine__cpu_name(machine);

	g_array_set_clear_func(conditions, clear_condition);
	add(conditions, "CPU", cpu, NULL);
	add(conditions, "hypervisor", mt_machine__is_guest(machine) ? "yes" : "no sign of one",
	    NULL);
	add(conditions, "kernel", release, bpf_works ? NULL : release_trouble(machine));
	add(conditions, "lockdown", lockdown, lockdown_trouble(modes));
	add(conditions, "perf_event_paranoid", mt_machine__text(machine, PARANOID),
	    live ? paranoid_trouble() : NULL);
	if (bpf_works && mt_baseline__is_needed())
		add(conditions, "BPF features", "baseline", MT_BASELINE_LACKS);
	if (live)
		add_live(conditions);
	return conditions;
}
