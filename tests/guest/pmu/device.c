// SPDX-License-Identifier: GPL-2.0
/*
 * A PMU for test guests: insmod testpmu.ko model=NAME
 *
 * Each access written to /dev/testpmu is shown at once, in the writer's context, to the events
 * that run on the writer's CPU.
 */
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include "testpmu.h"

#define MAX_FILES 16
#define MAX_WRITE (1 << 20)

static char *model = "spr";
module_param(model, charp, 0444);
static unsigned int counters = TP_MAX_COUNTERS; /* with fewer than events, perf multiplexes */
module_param(counters, uint, 0444);

struct tp_counts tp_counts;
module_param_named(delivered, tp_counts.delivered.counter, int, 0444);
module_param_named(batched, tp_counts.batched.counter, int, 0444);
module_param_named(throttled, tp_counts.throttled.counter, int, 0444);

#if TP_MEDIATED_PMU
/* A write starts and ends a virtual machine that borrows the PMU, as far as perf is concerned. */
static int try_guest(const char *text, const struct kernel_param *parameter)
{
	int (*borrow)(void) = tp_find_function("perf_create_mediated_pmu");
	void (*give_back)(void) = tp_find_function("perf_release_mediated_pmu");
	int err = borrow();

	if (!err)
		give_back();
	return err;
}
module_param_call(try_guest, try_guest, NULL, NULL, 0200);
#endif

static const char *const directories[] = { "", "format", "events", "caps" };

struct tp_pmu {
	struct pmu pmu;
	const struct tp_model *model;
	struct cpumask cpus;
	char cpu_list[32];
	struct perf_pmu_events_attr files[ARRAY_SIZE(directories)][MAX_FILES];
	struct attribute *listings[ARRAY_SIZE(directories)][MAX_FILES + 1];
	struct attribute_group groups[ARRAY_SIZE(directories)];
	const struct attribute_group *used_groups[ARRAY_SIZE(directories) + 1];
};

static struct tp_pmu pmus[2];
static int nr_pmus;
static DEFINE_PER_CPU(struct perf_event *[TP_MAX_COUNTERS], running);

static struct tp_pmu *to_tp(struct pmu *pmu)
{
	return container_of(pmu, struct tp_pmu, pmu);
}

const struct tp_model *tp_model_of(const struct perf_event *event)
{
	return to_tp(event->pmu)->model;
}

struct perf_event **tp_running(void)
{
	return this_cpu_ptr(&running[0]);
}

static int tp_event_init(struct perf_event *event)
{
	struct tp_pmu *tp = to_tp(event->pmu);
	const struct tp_driver *driver = tp->model->driver;
	bool generic = event->attr.type == PERF_TYPE_HW_CACHE && driver == &tp_counters;

	if (event->attr.type != tp->pmu.type && !generic)
		return -ENOENT;
	if (event->cpu >= 0 && !cpumask_test_cpu(event->cpu, &tp->cpus))
		return -ENOENT;
	if (event->group_leader != event && event->group_leader->nr_siblings + 2 > counters)
		return -EINVAL;
	return driver->event_init ? driver->event_init(event) : 0;
}

static void tp_start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
	if (tp_model_of(event)->driver->start)
		tp_model_of(event)->driver->start(event);
}

static void tp_stop(struct perf_event *event, int flags)
{
	if (!event->hw.state && tp_model_of(event)->driver->stop)
		tp_model_of(event)->driver->stop(event);
	event->hw.state = PERF_HES_STOPPED;
}

static int tp_add(struct perf_event *event, int flags)
{
	for (int i = 0; i < counters; i++) {
		if (tp_running()[i])
			continue;
		tp_running()[i] = event;
		event->hw.idx = i;
		event->hw.state = PERF_HES_STOPPED;
		if (flags & PERF_EF_START)
			tp_start(event, flags);
		return 0;
	}
	return -EAGAIN;
}

static void tp_del(struct perf_event *event, int flags)
{
	tp_stop(event, flags);
	tp_running()[event->hw.idx] = NULL;
}

static void tp_read(struct perf_event *event)
{
	if (!event->hw.state && tp_model_of(event)->driver->read)
		tp_model_of(event)->driver->read(event);
}

/* These keep a task's events off the other core type. Note the opposite senses. */
#if TP_PER_PMU_CTX
static bool tp_filter(struct pmu *pmu, int cpu)
{
	return !cpumask_test_cpu(cpu, &to_tp(pmu)->cpus);
}
#else
static int tp_filter_match(struct perf_event *event)
{
	return cpumask_test_cpu(smp_processor_id(), &to_tp(event->pmu)->cpus);
}
#endif

static void show_access(const struct tp_access *access, bool last)
{
	const struct tp_driver *driver = pmus[0].model->driver;

	local_irq_disable(); /* as in an overflow interrupt, no event comes or goes meanwhile */
	while (driver->is_paused && driver->is_paused()) {
		local_irq_enable();
		msleep(1);
		local_irq_disable();
	}
	for (int i = 0; i < counters; i++) {
		struct perf_event *event = tp_running()[i];

		if (!event || event->hw.state)
			continue;
		if (tp_in_kernel(access) ? event->attr.exclude_kernel : event->attr.exclude_user)
			continue;
		tp_model_of(event)->driver->access(event, access, last);
	}
	local_irq_enable();
}

static ssize_t tp_write(struct file *file, const char __user *data, size_t size, loff_t *position)
{
	size_t count = size / sizeof(struct tp_access);
	struct tp_access *accesses;

	if (size % sizeof(*accesses) || size > MAX_WRITE)
		return -EINVAL;
	accesses = vmemdup_user(data, size);
	if (IS_ERR(accesses))
		return PTR_ERR(accesses);
	for (size_t i = 0; i < count; i++) {
		show_access(&accesses[i], i == count - 1);
		cond_resched();
	}
	kvfree(accesses);
	return size;
}

static const struct file_operations operations = { .owner = THIS_MODULE, .write = tp_write };

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "testpmu",
	.fops = &operations,
	.mode = 0666,
};

static void add_file(struct tp_pmu *tp, const struct tp_file *file)
{
	int group = match_string(directories, ARRAY_SIZE(directories), file->directory), n = 0;

	while (tp->listings[group][n])
		n++;
	tp->files[group][n] = (struct perf_pmu_events_attr){
		.attr = { .attr = { file->name, 0444 }, .show = perf_event_sysfs_show },
		.event_str = file->text,
	};
	tp->listings[group][n] = &tp->files[group][n].attr.attr;
}

static void describe(struct tp_pmu *tp)
{
	const struct tp_model *m = tp->model;
	int cpu, used = 0;

	for_each_present_cpu(cpu) if (!m->cpus ||
				      (cpu < num_present_cpus() / 2) == (m->cpus == TP_LOWER_HALF))
		cpumask_set_cpu(cpu, &tp->cpus);
	scnprintf(tp->cpu_list, sizeof(tp->cpu_list), "%*pbl", cpumask_pr_args(&tp->cpus));
	if (m->cpus_file)
		add_file(tp, &(struct tp_file){ "", m->cpus_file, tp->cpu_list });
	for (int i = 0; i < ARRAY_SIZE(m->files) && m->files[i]; i++)
		for (const struct tp_file *file = m->files[i]; file->name; file++)
			add_file(tp, file);

	for (int i = 0; i < ARRAY_SIZE(directories); i++) {
		tp->groups[i].name = i ? directories[i] : NULL;
		tp->groups[i].attrs = tp->listings[i];
		if (tp->listings[i][0])
			tp->used_groups[used++] = &tp->groups[i];
	}
}

static int register_pmu(const struct tp_model *m)
{
	bool core = !strcmp(m->name, "cpu") || !strcmp(m->name, "cpu_core");
	struct tp_pmu *tp = &pmus[nr_pmus];
	int err;

	tp->model = m;
	describe(tp);
	tp->pmu = (struct pmu){
		.module = THIS_MODULE,
		.attr_groups = tp->used_groups,
		.task_ctx_nr = perf_hw_context,
		.event_init = tp_event_init,
		.add = tp_add,
		.del = tp_del,
		.start = tp_start,
		.stop = tp_stop,
		.read = tp_read,
	};
#if TP_PER_PMU_CTX
	tp->pmu.filter = tp_filter;
#else
	tp->pmu.filter_match = tp_filter_match;
	tp->pmu.capabilities = PERF_PMU_CAP_HETEROGENEOUS_CPUS; /* to share perf_hw_context */
#endif
	if (m->driver->setup)
		m->driver->setup(&tp->pmu);
	err = perf_pmu_register(&tp->pmu, m->name, core ? PERF_TYPE_RAW : -1);
	nr_pmus += !err;
	return err;
}

static void unregister_pmus(void)
{
	while (nr_pmus)
		perf_pmu_unregister(&pmus[--nr_pmus].pmu);
}

static int __init tp_init(void)
{
	int err = counters > TP_MAX_COUNTERS ? -EINVAL : tp_overflow_init();

	for (const struct tp_model *m = tp_models; m->model && !err; m++)
		if (!strcmp(m->model, model))
			err = register_pmu(m);
	if (!err)
		err = nr_pmus ? misc_register(&device) : -EINVAL;
	if (err)
		unregister_pmus();
	return err;
}

static void __exit tp_exit(void)
{
	misc_deregister(&device);
	unregister_pmus();
	/* Linux 6.1 frees a task's context after a grace period, and then reads its PMU. */
	rcu_barrier();
}

module_init(tp_init);
module_exit(tp_exit);
MODULE_DESCRIPTION("Scripted memory-sampling PMU for test guests");
MODULE_LICENSE("GPL");
