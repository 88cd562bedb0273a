// SPDX-License-Identifier: GPL-2.0
/* Tells BPF whose samples to keep. Events are CPU-wide, because every PMU allows that. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "capture/cause.h"
#include "capture/hierarchy.h"
#include "capture/module.h"
#include "memtrace.skel.h"

struct targets {
	const struct mt_capture *capture;
	const struct mt_targets *wanted;
};

static int check_cpus(const struct mt_capture *capture)
{
	const GArray *wanted = capture->options->targets.cpus;
	unsigned int last = wanted ? g_array_index(wanted, unsigned int, wanted->len - 1) : 0;
	int possible = libbpf_num_possible_cpus();

	if ((int)last >= possible)
		return mt_fail(MT_EXIT_USAGE,
			       "--cpus: this machine has no CPU %u; choose from 0-%d", last,
			       possible - 1);
	if (!capture->cpus->len)
		return mt_fail(MT_EXIT_CANNOT_SAMPLE,
			       "--cpus: all of those CPUs are offline; lscpu lists the others");
	if (wanted && wanted->len > capture->cpus->len)
		mt_profile__note(mt_gather__profile(capture->gather),
				 "%u of the chosen CPUs were offline at the start.",
				 wanted->len - capture->cpus->len);
	return 0;
}

/* A pid of ours would lead to another process there, and so to that one's names. */
static int check_proc(const struct mt_capture *capture)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);

	if (!self || strtol(self, NULL, 10) == getpid() ||
	    !(capture->request.fields & MT_FIELD_IMAGE))
		return 0;
	return mt_fail(MT_EXIT_CANNOT_SAMPLE,
		       "/proc belongs to another PID namespace; run memtrace in that one, or mount "
		       "/proc anew (unshare --mount-proc)");
}

static void prepare_pids(const struct mt_capture *capture, const struct mt_targets *wanted)
{
	struct mt_settings *settings = capture->settings;
	struct stat namespace;

	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != MT_INITIAL_PID_NAMESPACE)
		settings->pid_namespace = namespace.st_ino;
	settings->command_pid = wanted->command_pid;
	settings->follow_children = wanted->command_pid;
	settings->filter_pids = wanted->pids || wanted->command_pid;
	bpf_program__set_autoload(capture->skel->progs.on_fork, settings->filter_pids);
	bpf_program__set_autoload(capture->skel->progs.on_exec, wanted->command_pid);
	if (!settings->filter_pids)
		bpf_map__set_max_entries(capture->skel->maps.target_pids, 1);
}

static int prepare(const struct mt_capture *capture, void **state)
{
	const struct mt_targets *wanted = &capture->options->targets;
	const char *v1_controller = mt_hierarchy__v1_controller();

	*state = g_memdup2(&(struct targets){ capture, wanted }, sizeof(struct targets));
	capture->settings->cgroup_v2 = true;
	capture->settings->cgroup_v1 = v1_controller;
	capture->settings->v1_is_cpu = !g_strcmp0(v1_controller, "cpu");
	prepare_pids(capture, wanted);
	return check_proc(capture) ?: check_cpus(capture);
}

bool mt_capture__has_process(const struct mt_capture *capture, __u32 pid)
{
	__u32 word = pid / 64;
	__u64 bits;

	return !bpf_map__lookup_elem(capture->skel->maps.target_pids, &word, sizeof(word), &bits,
				     sizeof(bits), 0) &&
	       bits >> pid % 64 & 1;
}

static int add_pid(const struct bpf_map *map, __u32 pid)
{
	__u32 word = pid / 64;
	__u64 bits;
	int err = bpf_map__lookup_elem(map, &word, sizeof(word), &bits, sizeof(bits), 0);

	if (err)
		return err;
	bits |= 1ULL << pid % 64;
	return bpf_map__update_elem(map, &word, sizeof(word), &bits, sizeof(bits), 0);
}

static int attach(struct bpf_program *program, struct bpf_link **link)
{
	if (!bpf_program__autoload(program))
		return 0;
	*link = bpf_program__attach(program);
	return *link ? 0 : -errno;
}

static int open_targets(void *state)
{
	struct targets *targets = state;
	struct memtrace_bpf *skel = targets->capture->skel;
	const GArray *pids = targets->wanted->pids;
	int err = 0;

	for (unsigned int i = 0; pids && i < pids->len && !err; i++)
		err = add_pid(skel->maps.target_pids, g_array_index(pids, __u32, i));
	err = err ?: attach(skel->progs.on_fork, &skel->links.on_fork);
	err = err ?: attach(skel->progs.on_exec, &skel->links.on_exec);
	return err ? mt_cause__fail(-err, "cannot follow the target") : 0;
}

const struct mt_module mt_module_targets = {
	.prepare = prepare,
	.open = open_targets,
	.free = g_free,
};
