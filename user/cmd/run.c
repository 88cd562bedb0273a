// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <unistd.h>
#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/spool.h"
#include "cmd/command.h"
#include "cmd/run.h"
#include "cmd/workload.h"
#include "names/helper.h"

#define WANTED_FILES (1 << 20)
#define BEHIND_NS    MT_NS_PER_S

struct mt_run {
	struct mt_capture_options options;
	struct mt_capture *capture;
	struct mt_workload workload;
	GArray *pidfds;
	int exits_fd; /* an epoll of the pidfds */
	unsigned int targets_alive;
	__u64 began_ns, end_ns;
	__u64 woken_ns; /* by mt_run__wait() */
	void (*if_behind)(void *context);
	void *context;
	bool ended;
	const char *cut_short; /* why, if it ended before its targets did */
};

static int signal_fd = -1;
static volatile __u64 signalled_ns;

/* sudo passes one Ctrl-C on twice, so only a much later one means "do not even report". */
static void on_signal(int number)
{
	int saved_errno = errno;

	if (signalled_ns && mt_now_ns() - signalled_ns > MT_NS_PER_S)
		_exit(128 + number);
	if (!signalled_ns)
		signalled_ns = mt_now_ns();
	eventfd_write(signal_fd, 1);
	errno = saved_errno;
}

static void catch_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART }, hangup;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* nohup ignores it, and must go on working. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

/* Each CPU takes a few descriptors. Only root may raise the hard limit. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	if (limit.rlim_max >= WANTED_FILES ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ WANTED_FILES, WANTED_FILES }))
		setrlimit(RLIMIT_NOFILE, &limit);
}

/* top -H and ps -L show thread ids, and people pass those too. */
static __u32 process_of(__u32 id)
{
	g_autofree char *status = mt_file__text("/proc/%u/status", id);
	const char *line = status ? strstr(status, "\nTgid:") : NULL;

	return line ? g_ascii_strtoull(line + strlen("\nTgid:"), NULL, 10) : id;
}

static int watch_process(struct mt_run *run, __u32 pid)
{
	int fd = pidfd_open(pid, 0);

	if (fd < 0 && (errno == ESRCH || errno == EINVAL))
		return mt_fail(MT_EXIT_FAILURE,
			       "there is no process %u; ps -e lists those that run", pid);
	if (fd >= 0)
		g_array_append_val(run->pidfds, fd);
	if (fd < 0 || epoll_ctl(run->exits_fd, EPOLL_CTL_ADD, fd,
				&(struct epoll_event){ EPOLLIN | EPOLLONESHOT }))
		return mt_fail(MT_EXIT_FAILURE, "cannot watch process %u: %m", pid);
	run->targets_alive++;
	return 0;
}

static int watch_targets(struct mt_run *run)
{
	GArray *pids = run->options.targets.pids;
	int err = 0;

	run->exits_fd = epoll_create1(EPOLL_CLOEXEC);
	if (signal_fd < 0)
		signal_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (run->exits_fd < 0 || signal_fd < 0)
		return mt_fail(MT_EXIT_CANNOT_SAMPLE,
			       "cannot wait for events: %m; raise ulimit -n");
	for (unsigned int i = 0; pids && i < pids->len && !err; i++) {
		__u32 *pid = &g_array_index(pids, __u32, i);

		*pid = process_of(*pid);
		err = watch_process(run, *pid);
	}
	return err ?: run->workload.pid ? watch_process(run, run->workload.pid) : 0;
}

static bool has_ended(struct mt_run *run)
{
	struct epoll_event event;

	while (!run->ended && epoll_wait(run->exits_fd, &event, 1, 0) == 1)
		run->ended = !--run->targets_alive;
	if (signalled_ns)
		run->cut_short = "interrupted";
	else if (!run->ended && mt_now_ns() >= run->end_ns)
		run->cut_short = "the time is up";
	run->ended |= run->cut_short != NULL;
	return run->ended;
}

/* While names wait for a helper, samples are still drained and the run still ends on time. */
static bool keep_sampling(void *context)
{
	struct mt_run *run = context;

	if (has_ended(run))
		mt_capture__stop(run->capture);
	else
		mt_capture__work(run->capture);
	if (run->if_behind && mt_run__is_behind(run))
		run->if_behind(run->context);
	return !run->ended;
}

static int set_up(struct mt_run *run, const struct mt_options *options,
		  const struct mt_needs *needs)
{
	int err = options->workload ? mt_workload__fork(&run->workload, options->workload) : 0;

	if (err)
		return err;
	run->options.targets.command_pid = run->workload.pid;
	raise_file_limit();
	err = watch_targets(run);
	if (err)
		return err;
	catch_signals();
	err = mt_capture__new(&run->options, needs, &run->capture);
	if (err)
		return err;
	mt_memory__bound(options->interval_ns || options->command != &mt_command_report);
	mt_capture__start(run->capture);
	run->began_ns = mt_now_ns();
	run->end_ns = options->duration_ns ? run->began_ns + options->duration_ns : G_MAXUINT64;
	mt_helper__meanwhile(mt_capture__fd(run->capture), keep_sampling, run);
	mt_debug("sampling with %s", mt_source_names[mt_capture__peek(run->capture)->info.id]);
	return run->workload.pid ? mt_workload__release(&run->workload) : 0;
}

int mt_run__start(const struct mt_options *options, const struct mt_needs *needs,
		  struct mt_run **run)
{
	int err;

	*run = g_new0(struct mt_run, 1);
	(*run)->options = options->capture;
	(*run)->pidfds = g_array_new(FALSE, FALSE, sizeof(int));
	(*run)->exits_fd = -1;
	err = set_up(*run, options, needs);
	if (err)
		mt_run__finish(g_steal_pointer(run));
	return err;
}

enum mt_wake mt_run__wait(struct mt_run *run, __u64 until_ns, int fd)
{
	enum {
		CAPTURE,
		SIGNAL,
		EXITS,
		INPUT,
		NR_FDS
	};
	struct pollfd fds[NR_FDS] = {
		[CAPTURE] = { mt_capture__fd(run->capture), POLLIN },
		[SIGNAL] = { signal_fd, POLLIN },
		[EXITS] = { run->exits_fd, POLLIN },
		[INPUT] = { fd, POLLIN },
	};

	until_ns = MIN(until_ns, run->end_ns);
	while (!run->ended) {
		__u64 now_ns = mt_now_ns(), left_ns = until_ns - MIN(now_ns, until_ns);
		struct timespec timeout = { left_ns / MT_NS_PER_S, left_ns % MT_NS_PER_S };
		bool interrupted = ppoll(fds, NR_FDS, &timeout, NULL) < 0;

		run->woken_ns = now_ns = mt_now_ns();
		if (has_ended(run))
			break;
		mt_spool__push(mt_diagnostics(), 0);
		if (fds[CAPTURE].revents)
			mt_capture__work(run->capture);
		if (fd >= 0 && (interrupted || fds[INPUT].revents))
			return MT_WAKE_INPUT;
		if (now_ns >= until_ns)
			return MT_WAKE_TIME;
	}
	mt_helper__meanwhile(-1, NULL, NULL);
	mt_capture__stop(run->capture);
	mt_memory__lift();
	return MT_WAKE_END;
}

bool mt_run__is_behind(const struct mt_run *run)
{
	return run->woken_ns && mt_now_ns() - run->woken_ns > BEHIND_NS;
}

void mt_run__if_behind(struct mt_run *run, void (*work)(void *context), void *context)
{
	run->if_behind = work;
	run->context = context;
}

struct mt_capture *mt_run__capture(const struct mt_run *run)
{
	return run->capture;
}

static bool must_end_workload(const struct mt_run *run)
{
	return run->workload.released && run->cut_short;
}

void mt_run__drop_capture(struct mt_run *run)
{
	mt_helper__meanwhile(-1, NULL, NULL);
	/* Only the capture knows COMMAND's descendants. */
	if (!must_end_workload(run))
		g_clear_pointer(&run->capture, mt_capture__free);
}

__u64 mt_run__began_ns(const struct mt_run *run)
{
	return run->began_ns;
}

bool mt_run__has_run(void)
{
	return signal_fd >= 0;
}

bool mt_run__was_interrupted(void)
{
	return signalled_ns;
}

int mt_run__refuse_type(const struct mt_run *run, const struct mt_options *options)
{
	if (mt_capture__peek(run->capture)->info.unit != MT_UNIT_NS ||
	    !options->capture.request.ops)
		return 0;
	return mt_fail(MT_EXIT_USAGE,
		       "--type makes no sense with the timer, which sees every op; leave it out");
}

static bool is_target(void *capture, pid_t pid)
{
	return mt_capture__has_process(capture, pid);
}

double mt_run__command_cpu_s(const struct mt_run *run)
{
	return run->workload.released && !run->cut_short ? mt_workload__cpu_s(&run->workload) : NAN;
}

int mt_run__finish(struct mt_run *run)
{
	int status;

	mt_helper__meanwhile(-1, NULL, NULL);
	if (run->capture && must_end_workload(run))
		mt_workload__terminate(&run->workload, run->cut_short, is_target, run->capture);
	mt_capture__free(run->capture);
	status = mt_workload__finish(&run->workload);
	for (unsigned int i = 0; i < run->pidfds->len; i++)
		close(g_array_index(run->pidfds, int, i));
	g_array_unref(run->pidfds);
	close(run->exits_fd);
	g_free(run);
	/* A terminal sends Ctrl-C to COMMAND too, and that is no failure of its own. */
	return signalled_ns && status == 128 + SIGINT ? 0 : status;
}
