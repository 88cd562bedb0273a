// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include "base/error.h"
#include "base/file.h"
#include "base/parse.h"
#include "capture/counter_check.h"
#include "capture/facts.h"
#include "capture/kernel_table.h"
#include "capture/machine.h"
#include "capture/part.h"
#include "capture/program.h"
#include "names/tasks.h"

#define TICK_NS	       (250 * MT_NS_PER_MS)
#define TICKS_A_SECOND 4
#define PRECISE_FAILED "this machine has a precise source, but it failed: "

struct running_part {
	const struct mt_capture_part *part;
	void *state;
};

#define call_parts(capture, hook, ...)                                        \
	do {                                                                  \
		mt_for_each(struct running_part, each, (capture)->parts)      \
			if (each->part->hook)                                 \
				each->part->hook(each->state, ##__VA_ARGS__); \
	} while (0)

static int compare_cpus(const void *a, const void *b)
{
	return (int)*(const unsigned int *)a - (int)*(const unsigned int *)b;
}

bool mt_cpus__have(const GArray *cpus, unsigned int cpu)
{
	return cpus->len && bsearch(&cpu, cpus->data, cpus->len, sizeof(cpu), compare_cpus);
}

bool mt_group__serves(const struct mt_planned_group *group, unsigned int cpu)
{
	g_autoptr(GArray) cpus = NULL;

	return !group->cpus ||
	       (!mt_parse__cpus(group->pmu, group->cpus, &cpus) && mt_cpus__have(cpus, cpu));
}

static int read_cpus(struct mt_capture *capture)
{
	g_autofree char *list = mt_file__text("/sys/devices/system/cpu/online");
	const GArray *wanted = capture->options->targets.cpus;
	GArray *online;

	if (!list || mt_parse__cpus("online CPUs", list, &online))
		return mt_fail(MT_EXIT_CANNOT_SAMPLE,
			       "cannot tell which CPUs are online; mount sysfs on /sys");
	g_array_unref(capture->online_cpus);
	capture->online_cpus = online;
	g_array_set_size(capture->cpus, 0);
	for (unsigned int i = 0; i < online->len; i++) {
		unsigned int cpu = g_array_index(online, unsigned int, i);

		if (!wanted || mt_cpus__have(wanted, cpu))
			g_array_append_val(capture->cpus, cpu);
	}
	return 0;
}

void mt_capture__watch(struct mt_capture *capture, int fd)
{
	if (epoll_ctl(capture->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN }))
		mt_debug("cannot watch descriptor %d: %m", fd);
}

static void free_part(void *data)
{
	struct running_part *running = data;

	if (running->state && running->part->free)
		running->part->free(running->state);
	g_free(running);
}

void mt_capture__free(struct mt_capture *capture)
{
	if (!capture)
		return;
	while (capture->parts->len)
		g_ptr_array_remove_index(capture->parts, capture->parts->len - 1);
	g_ptr_array_unref(capture->parts);
	mt_kernel_table__free(capture->table);
	mt_program__close(capture);
	mt_gather__free(capture->gather);
	mt_plan__free(capture->plan);
	mt_machine__free(capture->machine);
	g_array_unref(capture->cpus);
	g_array_unref(capture->online_cpus);
	close(capture->timer_fd);
	close(capture->epoll_fd);
	g_free(capture);
}

static int make_plan(struct mt_capture *capture)
{
	mt_plan__free(capture->plan);
	capture->plan = mt_plan__new(capture->machine, capture->method, &capture->request);
	if (!capture->plan->groups->len)
		return mt_fail(capture->plan->wrong_usage ? MT_EXIT_USAGE : MT_EXIT_CANNOT_SAMPLE,
			       "%s", capture->plan->refusal);
	return 0;
}

/* The source decides what can be gathered, and that decides what the events must sample. */
static int plan_and_gather(struct mt_capture *capture, const struct mt_needs *needs)
{
	struct mt_profile *profile;
	int err;

	if (capture->method == MT_METHOD_COUNTERS && needs->addresses)
		return mt_fail(capture->options->method == MT_METHOD_AUTO ? MT_EXIT_CANNOT_SAMPLE :
									    MT_EXIT_USAGE,
			       "this report needs addresses, and the counters source has none; try "
			       "--source timer");
	err = make_plan(capture);
	if (err)
		return err;
	if (capture->plan->source == MT_SOURCE_COUNTERS)
		mt_counter_check__run(capture->plan, &capture->request);
	profile = mt_profile__new();
	profile->source = capture->plan->source;
	profile->info = mt_source__info(profile->source);
	mt_facts__read(profile->facts, capture->machine);
	capture->gather = mt_gather__new(profile, needs, true);
	capture->request.fields = mt_gather__fields(capture->gather);
	err = make_plan(capture);
	mt_for_each(char, note, capture->plan->notes)
		mt_profile__note(profile, "%s", note);
	return err;
}

static int prepare_parts(struct mt_capture *capture)
{
	for (const struct mt_capture_part *const *part = mt_capture_parts; *part; part++) {
		struct running_part *running;
		int err;

		if ((*part)->wanted && !(*part)->wanted(capture))
			continue;
		running = g_new0(struct running_part, 1);
		running->part = *part;
		g_ptr_array_add(capture->parts, running);
		err = (*part)->prepare(capture, &running->state);
		if (err)
			return err;
	}
	return 0;
}

static int open_parts(struct mt_capture *capture)
{
	mt_for_each(struct running_part, running, capture->parts) {
		int err = running->part->open ? running->part->open(running->state) : 0;

		if (err)
			return err;
	}
	return 0;
}

static int set_up(struct mt_capture *capture, const struct mt_needs *needs)
{
	int err;

	capture->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	capture->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (capture->epoll_fd < 0 || capture->timer_fd < 0)
		return mt_fail(MT_EXIT_CANNOT_SAMPLE, "cannot make a timer: %m; raise ulimit -n");
	mt_capture__watch(capture, capture->timer_fd);
	capture->machine = mt_machine__read("/");

	err = read_cpus(capture) ?: plan_and_gather(capture, needs) ?: mt_program__open(capture);
	if (err)
		return err;
	capture->table = mt_kernel_table__new(capture);
	err = prepare_parts(capture) ?: mt_program__load(capture);
	err = err ?: mt_kernel_table__map(capture->table);
	return err ?: open_parts(capture);
}

static int try_method(const struct mt_capture_options *options, enum mt_method method,
		      const struct mt_needs *needs, struct mt_capture **result, bool *was_planned)
{
	struct mt_capture *capture = g_new0(struct mt_capture, 1);
	int err;

	capture->options = options;
	capture->method = method;
	capture->request = options->request;
	capture->parts = g_ptr_array_new_with_free_func(free_part);
	capture->cpus = g_array_new(FALSE, FALSE, sizeof(unsigned int));
	capture->online_cpus = g_array_new(FALSE, FALSE, sizeof(unsigned int));
	err = set_up(capture, needs);
	*was_planned = capture->gather;
	if (err)
		mt_capture__free(capture);
	else
		*result = capture;
	return err;
}

int mt_capture__new(const struct mt_capture_options *options, const struct mt_needs *needs,
		    struct mt_capture **capture)
{
	static const enum mt_method order[] = { MT_METHOD_PRECISE, MT_METHOD_COUNTERS,
						MT_METHOD_TIMER };
	g_autoptr(GString) why = g_string_new(NULL);
	bool was_planned;
	int err = 0;

	if (options->method != MT_METHOD_AUTO)
		return try_method(options, options->method, needs, capture, &was_planned);
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		err = try_method(options, order[i], needs, capture, &was_planned);
		if (err != -MT_EXIT_CANNOT_SAMPLE)
			break;
		mt_debug("not using %s: %s", mt_method_names[order[i]], mt_error());
		if (!why->len)
			g_string_printf(why, "%s%s", was_planned ? PRECISE_FAILED : "", mt_error());
		else if (was_planned)
			g_string_append_printf(why, ". The %s source failed too: %s",
					       mt_method_names[order[i]], mt_error());
	}
	if (!err && why->len)
		mt_profile__note(mt_gather__profile((*capture)->gather),
				 "Fell back to the %s source: %s.",
				 mt_method_names[(*capture)->method], why->str);
	return err;
}

void mt_capture__start(struct mt_capture *capture)
{
	struct itimerspec ticks = { { 0, TICK_NS }, { 0, TICK_NS } };

	timerfd_settime(capture->timer_fd, 0, &ticks, NULL);
	capture->running = true;
	call_parts(capture, start);
	capture->period_began_ns = mt_now_ns();
}

void mt_capture__stop(struct mt_capture *capture)
{
	if (!capture->running)
		return;
	capture->running = false;
	capture->stopped_ns = mt_now_ns();
	for (unsigned int i = capture->parts->len; i--;) {
		const struct running_part *running = capture->parts->pdata[i];

		if (running->part->stop)
			running->part->stop(running->state);
	}
}

int mt_capture__fd(const struct mt_capture *capture)
{
	return capture->epoll_fd;
}

static void drain(struct mt_capture *capture)
{
	__u64 now_ns = mt_now_ns();

	call_parts(capture, flush);
	mt_kernel_table__swap(capture->table);
	call_parts(capture, read);
	capture->table_is_filling = false;
	mt_kernel_table__drain(capture->table);
	mt_gather__flush(capture->gather);
	/* A part may hold a sample back until the next drain, but no longer. */
	mt_tasks__forget(mt_gather__tasks(capture->gather), capture->drained_ns);
	capture->drained_ns = now_ns;
}

void mt_capture__cpu_came(struct mt_capture *capture, unsigned int cpu)
{
	mt_debug("CPU %u came online", cpu);
	call_parts(capture, cpu_came, cpu);
}

static void follow_hotplug(struct mt_capture *capture)
{
	g_autoptr(GArray) before = g_array_copy(capture->online_cpus);

	if (read_cpus(capture))
		return;
	for (unsigned int i = 0; i < capture->online_cpus->len; i++) {
		unsigned int cpu = g_array_index(capture->online_cpus, unsigned int, i);

		if (!mt_cpus__have(before, cpu))
			mt_capture__cpu_came(capture, cpu);
	}
}

void mt_capture__work(struct mt_capture *capture)
{
	__u64 expirations;
	bool ticked = read(capture->timer_fd, &expirations, sizeof(expirations)) > 0;

	if (!ticked)
		call_parts(capture, read);
	if (ticked || capture->table_is_filling)
		drain(capture);
	if (!ticked)
		return;
	follow_hotplug(capture);
	if (++capture->ticks % TICKS_A_SECOND == 0)
		call_parts(capture, tick);
}

const struct mt_plan *mt_capture__plan(const struct mt_capture *capture)
{
	return capture->plan;
}

const struct mt_profile *mt_capture__peek(struct mt_capture *capture)
{
	return mt_gather__profile(capture->gather);
}

struct mt_profile *mt_capture__take(struct mt_capture *capture)
{
	struct mt_profile *profile = mt_gather__profile(capture->gather);
	__u64 end_ns = capture->running ? mt_now_ns() : capture->stopped_ns;

	drain(capture);
	profile->duration_s = (double)(end_ns - capture->period_began_ns) / MT_NS_PER_S;
	profile->cpus_covered = capture->cpus->len;
	profile->cpus_online = capture->online_cpus->len;
	capture->period_began_ns = end_ns;
	call_parts(capture, report, profile);
	mt_gather__flush(capture->gather);
	mt_kernel_table__report(capture->table, profile);
	return mt_gather__take(capture->gather);
}
