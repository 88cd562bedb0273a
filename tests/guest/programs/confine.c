// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a command in circumstances that busybox cannot bring about.
 *
 *   confine user CAPABILITIES COMMAND...       as nobody, with any of "bpf,perfmon"
 *   confine cgroup-namespace DIRECTORY COMMAND...   as a container whose root cgroup that is
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <linux/capability.h>

#define NOBODY	65534
#define CGROUPS "/sys/fs/cgroup"

static void keep(int capability, struct __user_cap_data_struct *sets)
{
	struct __user_cap_data_struct *word = &sets[CAP_TO_INDEX(capability)];

	word->permitted |= CAP_TO_MASK(capability);
	word->inheritable |= CAP_TO_MASK(capability);
}

static void become_user(const char *capabilities)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	if (strstr(capabilities, "bpf"))
		keep(CAP_BPF, sets);
	if (strstr(capabilities, "perfmon"))
		keep(CAP_PERFMON, sets);
	if (prctl(PR_SET_KEEPCAPS, 1) || setgid(NOBODY) || setuid(NOBODY) ||
	    syscall(SYS_capset, &header, sets))
		err(1, "dropping privilege");
	/* This succeeds for those that were kept. */
	for (int capability = 0; capability <= CAP_LAST_CAP; capability++)
		prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
}

static void enter_cgroup_namespace(const char *directory)
{
	int procs =
		openat(open(directory, O_PATH | O_CLOEXEC), "cgroup.procs", O_WRONLY | O_CLOEXEC);

	if (write(procs, "0", 1) != 1 || unshare(CLONE_NEWCGROUP | CLONE_NEWNS) ||
	    umount2(CGROUPS, MNT_DETACH) || mount("cgroup2", CGROUPS, "cgroup2", 0, NULL))
		err(1, "entering %s", directory);
}

int main(int argc, char **argv)
{
	if (argc > 3 && !strcmp(argv[1], "user"))
		become_user(argv[2]);
	else if (argc > 3 && !strcmp(argv[1], "cgroup-namespace"))
		enter_cgroup_namespace(argv[2]);
	else
		errx(2, "usage: confine user|cgroup-namespace ARGUMENT COMMAND...");
	execvp(argv[3], argv + 3);
	err(1, "%s", argv[3]);
}
