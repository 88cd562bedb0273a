// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include "base/error.h"
#include "base/file.h"
#include "base/parse.h"
#include "capture/cost.h"
#include "capture/choice.h"
#include "capture/counter_check.h"
#include "capture/facts.h"
#include "capture/kernel_table.h"
#include "capture/machine.h"
#include "capture/program.h"
#include "capture/sampling.h"
#include "names/helper.h"
#include "memtrace.skel.h"

#define MAX_REFINE_TURNS 4
#define TICKS_A_SECOND	 4
/* In a second. For so few, most of a drain is the cost of waking up. */
#define FEW_SAMPLES    256
#define PRECISE_FAILED "this machine has a precise source, but it failed: "

struct running {
	const struct mt_module *module;
	void *state;
};

/* What modules do not see. */
struct mt_capture_loop {
	GPtrArray *modules; /* struct running */
	struct mt_sampling *sampling;
	int epoll_fd, timer_fd;
	bool must_drain;
	unsigned int drains;
	unsigned int ticks, ticks_a_second;
	__u64 seen; /* a second ago, in the profile of that time */
	__u64 period_began_ns, stopped_ns;
};

#define call_modules(capture, hook, ...)                                        \
	do {                                                                    \
		mt_for_each(struct running, each, (capture)->loop->modules)     \
			if (each->module->hook)                                 \
				each->module->hook(each->state, ##__VA_ARGS__); \
	} while (0)

static int compare_cpus(const void *a, const void *b)
{
	return (int)*(const unsigned int *)a - (int)*(const unsigned int *)b;
}

bool mt_cpus__have(const GArray *cpus, unsigned int cpu)
{
	return cpus->len && bsearch(&cpu, cpus->data, cpus->len, sizeof(cpu), compare_cpus);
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

void mt_capture__watch(const struct mt_capture *capture, int fd)
{
	if (epoll_ctl(capture->loop->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN }))
		mt_debug("cannot watch descriptor %d: %m", fd);
}

void mt_capture__unwatch(const struct mt_capture *capture, int fd)
{
	epoll_ctl(capture->loop->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

void mt_capture__drain_soon(const struct mt_capture *capture)
{
	capture->loop->must_drain = true;
}

void *mt_capture__module(const struct mt_capture *capture, const struct mt_module *module)
{
	mt_for_each(struct running, running, capture->loop->modules)
		if (running->module == module)
			return running->state;
	return NULL;
}

static void free_module(void *data)
{
	struct running *running = data;

	if (running->state && running->module->free)
		running->module->free(running->state);
	g_free(running);
}

void mt_capture__free(struct mt_capture *capture)
{
	struct mt_capture_loop *loop = capture ? capture->loop : NULL;

	if (!loop)
		return;
	mt_sampling__free(loop->sampling);
	while (loop->modules->len)
		g_ptr_array_remove_index(loop->modules, loop->modules->len - 1);
	g_ptr_array_unref(loop->modules);
	g_free(capture->table);
	mt_program__free(capture->program);
	mt_gather__free(capture->gather);
	mt_plan__free(capture->plan);
	mt_machine__free(capture->machine);
	g_array_unref(capture->cpus);
	g_array_unref(capture->online_cpus);
	close(loop->timer_fd);
	close(loop->epoll_fd);
	g_free(loop);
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

static int weigh_against_timer(struct mt_capture *capture)
{
	if (capture->options->method == MT_METHOD_AUTO)
		capture->why_timer = mt_choice__why_timer(capture->plan, capture->machine,
							  capture->options, true);
	return capture->why_timer ? mt_fail(MT_EXIT_CANNOT_SAMPLE, "%s", capture->why_timer) : 0;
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
	err = make_plan(capture) ?: weigh_against_timer(capture);
	if (err)
		return err;
	profile = mt_profile__new();
	profile->info = mt_source__info(capture->plan->source);
	mt_facts__read(profile->facts, capture->machine);
	capture->gather = mt_gather__new(profile, needs, true);
	capture->request.fields = mt_gather__fields(capture->gather);
	err = make_plan(capture);
	mt_for_each(char, note, capture->plan->notes)
		mt_profile__note(profile, "%s", note);
	return err;
}

static int prepare_module(struct mt_capture *capture, const struct mt_module *module)
{
	struct running *running;

	if (module->wanted && !module->wanted(capture))
		return 0;
	running = g_new0(struct running, 1);
	running->module = module;
	g_ptr_array_add(capture->loop->modules, running);
	return module->prepare ? module->prepare(capture, &running->state) : 0;
}

static int load_and_open(struct mt_capture *capture)
{
	struct mt_capture_loop *loop = capture->loop;
	int err = 0;

	capture->skel = capture->program->skel;
	capture->settings = &capture->skel->rodata->settings;
	capture->table = mt_kernel_table__new(capture);
	for (const struct mt_module *const *module = mt_modules; *module && !err; module++)
		err = prepare_module(capture, *module);
	err = err ?: prepare_module(capture, &capture->sampler->module);
	err = err ?: mt_program__load(capture->program);
	err = err ?: mt_kernel_table__map(capture->table);
	mt_for_each(struct running, running, loop->modules)
		if (!err && running->module->open)
			err = running->module->open(running->state);
	return err ?: mt_sampling__open(capture, &loop->sampling);
}

static int set_up(struct mt_capture *capture, const struct mt_needs *needs)
{
	const struct mt_sampler *const *sampler = mt_samplers;
	struct mt_capture_loop *loop = capture->loop;
	int err;

	loop->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	loop->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (loop->epoll_fd < 0 || loop->timer_fd < 0)
		return mt_fail(MT_EXIT_CANNOT_SAMPLE, "cannot make a timer: %m; raise ulimit -n");
	mt_capture__watch(capture, loop->timer_fd);
	capture->machine = mt_machine__read("/");
	err = read_cpus(capture) ?: plan_and_gather(capture, needs);
	if (err)
		return err;
	while (!((*sampler)->sources & 1U << capture->plan->source))
		sampler++;
	capture->sampler = *sampler;
	return mt_program__open(capture, &capture->program) ?: load_and_open(capture);
}

enum outcome {
	IS_ABSENT,
	TELLS_LESS, /* than the timer */
	WAS_PLANNED,
};

static enum outcome outcome_of(const struct mt_capture *capture)
{
	if (capture->why_timer)
		return TELLS_LESS;
	return capture->gather || capture->request.refused_groups ||
			       capture->request.silent_groups ?
		       WAS_PLANNED :
		       IS_ABSENT;
}

static int try_method(const struct mt_capture_options *options, enum mt_method method,
		      const struct mt_needs *needs, struct mt_capture **result,
		      enum outcome *outcome)
{
	struct mt_capture *capture = g_new0(struct mt_capture, 1);
	int err;

	capture->options = options;
	capture->method = method;
	capture->request = options->request;
	capture->loop = g_new0(struct mt_capture_loop, 1);
	capture->loop->modules = g_ptr_array_new_with_free_func(free_module);
	capture->cpus = g_array_new(FALSE, FALSE, sizeof(unsigned int));
	capture->online_cpus = g_array_new(FALSE, FALSE, sizeof(unsigned int));
	err = set_up(capture, needs);
	*outcome = outcome_of(capture);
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
	enum outcome outcome;
	int err = 0;

	if (options->method != MT_METHOD_AUTO)
		return try_method(options, options->method, needs, capture, &outcome);
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		err = try_method(options, order[i], needs, capture, &outcome);
		if (err != -MT_EXIT_CANNOT_SAMPLE)
			break;
		mt_debug("not using %s: %s", mt_method_names[order[i]], mt_error());
		if (!why->len)
			g_string_printf(why, "%s%s", outcome == WAS_PLANNED ? PRECISE_FAILED : "",
					mt_error());
		else if (outcome == TELLS_LESS)
			g_string_append_printf(why, ". " MT_CHOSE_TIMER "%s", mt_error());
		else if (outcome == WAS_PLANNED)
			g_string_append_printf(why, ". The %s source failed too: %s",
					       mt_method_names[order[i]], mt_error());
	}
	if (!err && why->len)
		mt_profile__note(mt_gather__profile((*capture)->gather),
				 "Fell back to the %s source: %s.",
				 mt_method_names[(*capture)->method], why->str);
	return err;
}

static void set_ticks(struct mt_capture_loop *loop, unsigned int a_second)
{
	struct timespec tick = { 1 / a_second, MT_NS_PER_S / a_second % MT_NS_PER_S };

	if (a_second != loop->ticks_a_second)
		timerfd_settime(loop->timer_fd, 0, &(struct itimerspec){ tick, tick }, NULL);
	loop->ticks_a_second = a_second;
	loop->ticks = 0;
}

void mt_capture__start(struct mt_capture *capture)
{
	struct mt_profile *profile = mt_gather__profile(capture->gather);

	profile->nr_run_notes = profile->notes->len;
	set_ticks(capture->loop, TICKS_A_SECOND);
	capture->running = true;
	call_modules(capture, start);
	mt_sampling__enable(capture->loop->sampling, true);
	capture->loop->period_began_ns = mt_now_ns();
}

void mt_capture__stop(struct mt_capture *capture)
{
	if (!capture->running)
		return;
	capture->running = false;
	capture->loop->stopped_ns = mt_now_ns();
	mt_sampling__enable(capture->loop->sampling, false);
}

int mt_capture__fd(const struct mt_capture *capture)
{
	return capture->loop->epoll_fd;
}

static void read_modules(struct mt_capture *capture)
{
	capture->read_ns = mt_now_ns();
	call_modules(capture, read);
}

static void drain(struct mt_capture *capture)
{
	call_modules(capture, flush);
	mt_kernel_table__swap(capture->table);
	read_modules(capture);
	capture->loop->must_drain = false;
	mt_kernel_table__drain(capture->table);
	capture->loop->drains++;
}

/* Cells that are drained during one module's wait need every module's turn before their labels. */
static void refine_drained(struct mt_capture *capture)
{
	for (int turn = 0; turn < MAX_REFINE_TURNS; turn++) {
		unsigned int drains = capture->loop->drains;

		call_modules(capture, refine);
		if (drains == capture->loop->drains)
			return;
	}
}

static void drain_and_label(struct mt_capture *capture)
{
	__u64 now_ns = mt_now_ns(), own_ns = mt_cost__own_ns();

	drain(capture);
	refine_drained(capture);
	mt_gather__flush(capture->gather);
	/* A module may hold a sample back until the next drain, but no longer. */
	mt_gather__forget(capture->gather, capture->drained_ns);
	capture->drained_ns = now_ns;
	mt_sampling__drained(capture->loop->sampling, mt_cost__own_ns() - own_ns);
}

/* A CPU may also have gone and come back between two looks at the list of those online. */
static void follow_hotplug(struct mt_capture *capture)
{
	g_autoptr(GArray) before = g_array_copy(capture->online_cpus);

	if (read_cpus(capture))
		return;
	for (unsigned int i = 0; i < capture->online_cpus->len; i++) {
		unsigned int cpu = g_array_index(capture->online_cpus, unsigned int, i);

		if (mt_cpus__have(before, cpu) &&
		    !mt_sampling__is_dead(capture->loop->sampling, cpu))
			continue;
		mt_debug("CPU %u came online", cpu);
		call_modules(capture, cpu_came, cpu);
		mt_sampling__cpu_came(capture->loop->sampling, cpu);
	}
}

static void choose_ticks(struct mt_capture *capture)
{
	struct mt_capture_loop *loop = capture->loop;
	__u64 seen = mt_gather__profile(capture->gather)->counts[MT_COUNT_SEEN];
	bool is_quiet = (seen >= loop->seen ? seen - loop->seen : seen) < FEW_SAMPLES;

	loop->seen = seen;
	set_ticks(loop, is_quiet && capture->options->is_unhurried ? 1 : TICKS_A_SECOND);
}

void mt_capture__work(struct mt_capture *capture)
{
	struct mt_capture_loop *loop = capture->loop;
	__u64 expirations;
	bool ticked = read(loop->timer_fd, &expirations, sizeof(expirations)) > 0;

	if (!ticked)
		read_modules(capture);
	if (!ticked && !mt_helper__is_awaited())
		call_modules(capture, refine);
	/* When the queue is full too, the table folds its detail and keeps the totals. */
	if ((ticked || loop->must_drain) && !mt_helper__is_awaited())
		drain_and_label(capture);
	else if ((ticked || loop->must_drain) && !mt_gather__is_full(capture->gather))
		drain(capture);
	if (!ticked || !capture->running || ++loop->ticks < loop->ticks_a_second)
		return;
	call_modules(capture, tick);
	mt_sampling__tick(loop->sampling);
	follow_hotplug(capture);
	choose_ticks(capture);
}

const struct mt_plan *mt_capture__plan(const struct mt_capture *capture)
{
	return capture->plan;
}

bool mt_capture__locks_memory(const struct mt_capture *capture)
{
	return capture->sampler->locks_memory;
}

const struct mt_profile *mt_capture__peek(struct mt_capture *capture)
{
	return mt_gather__profile(capture->gather);
}

static void note_lack_of_memory_data(const struct mt_capture *capture, struct mt_profile *profile)
{
	if (capture->plan->source == MT_SOURCE_PEBS && profile->counts[MT_COUNT_COUNTED] &&
	    !mt_gather__saw_data_src(capture->gather) && mt_machine__is_guest(capture->machine))
		mt_profile__note(profile, "No sample has a level or an address: this hypervisor "
					  "gives PEBS no memory data. Use --source timer.");
}

/* Completes the profile in the making up to now. */
static void report(struct mt_capture *capture)
{
	struct mt_profile *profile = mt_gather__profile(capture->gather);
	__u64 end_ns;

	drain_and_label(capture);
	/* That may have taken a while. What comes during the next wait is the next period's. */
	end_ns = capture->running ? mt_now_ns() : capture->loop->stopped_ns;
	drain(capture);
	refine_drained(capture);
	profile->duration_s = (double)(end_ns - capture->loop->period_began_ns) / MT_NS_PER_S;
	profile->cpus_online = capture->online_cpus->len;
	capture->loop->period_began_ns = end_ns;
	note_lack_of_memory_data(capture, profile);
	call_modules(capture, report, profile);
	mt_sampling__report(capture->loop->sampling, profile);
	mt_kernel_table__report(capture->table, profile);
}

struct mt_profile *mt_capture__take(struct mt_capture *capture)
{
	report(capture);
	return mt_gather__take(capture->gather);
}

struct mt_profile *mt_capture__take_part(struct mt_capture *capture,
					 const struct mt_tally_spec *spec)
{
	report(capture);
	return mt_gather__take_part(capture->gather, spec);
}

struct mt_profile *mt_capture__take_rest(struct mt_capture *capture)
{
	return mt_gather__take_rest(capture->gather);
}
