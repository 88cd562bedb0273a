// SPDX-License-Identifier: GPL-2.0
/* The steps of planning that all vendors share. */
#include <stdarg.h>
#include <string.h>
#include "arch/traits.h"
#include "arch/vendor.h"
#include "sample.h"

G_GNUC_PRINTF(2, 0) static void add_once(GPtrArray *lines, const char *format, va_list args)
{
	char *line = g_strdup_vprintf(format, args);

	if (g_ptr_array_find_with_equal_func(lines, line, g_str_equal, NULL))
		g_free(line);
	else
		g_ptr_array_add(lines, line);
}

void mt_planner__note(struct mt_planner *planner, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_once(planner->plan->notes, format, args);
	va_end(args);
}

void mt_planner__problem(struct mt_planner *planner, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_once(planner->problems, format, args);
	va_end(args);
}

void mt_planner__reject(struct mt_planner *planner, const char *format, ...)
{
	va_list args;

	if (planner->plan->refusal)
		return;
	va_start(args, format);
	planner->plan->refusal = g_strdup_vprintf(format, args);
	va_end(args);
	planner->plan->wrong_usage = true;
}

bool mt_planner__wants(const struct mt_planner *planner, enum mt_op op)
{
	return !planner->request.ops || planner->request.ops & 1U << op;
}

static __u64 address_sample_type(unsigned int fields)
{
	__u64 type = 0;

	if (fields & (MT_FIELD_PAGE | MT_FIELD_ADDR | MT_FIELD_PHYS | MT_FIELD_PAGE_SIZE))
		type |= PERF_SAMPLE_ADDR;
	if (fields & MT_FIELD_PHYS)
		type |= PERF_SAMPLE_PHYS_ADDR;
	if (fields & MT_FIELD_PAGE_SIZE)
		type |= PERF_SAMPLE_DATA_PAGE_SIZE;
	return type;
}

static __u64 sample_type(enum mt_source source, unsigned int fields)
{
	switch (source) {
	case MT_SOURCE_SPE:
	case MT_SOURCE_COUNTERS:
	case MT_SOURCE_TIMER:
		return 0;
	case MT_SOURCE_FAULTS:
		/* With PERF_SAMPLE_PERIOD, a software event would ignore its period. */
		return address_sample_type(fields);
	default:
		/* A plain weight is the one form that every driver writes whole. */
		return address_sample_type(fields) | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT |
		       PERF_SAMPLE_PERIOD | (fields & MT_FIELD_IP ? PERF_SAMPLE_IP : 0);
	}
}

/* The kernel refuses a higher frequency, and lowers the limit itself when handlers are slow. */
static __u64 allowed_freq(struct mt_planner *planner, __u64 freq)
{
	long long limit = mt_machine__number(planner->machine,
					     "proc/sys/kernel/perf_event_max_sample_rate", 0);

	if (limit <= 0 || freq <= (__u64)limit)
		return freq;
	mt_planner__note(planner,
			 "The rate is %lld Hz, not %llu: kernel.perf_event_max_sample_rate allows "
			 "no more.",
			 limit, freq);
	return limit;
}

struct mt_planned_event mt_planner__event(struct mt_planner *planner, const char *name,
					  enum mt_op op, __u64 freq)
{
	const struct mt_plan_request *request = &planner->request;
	struct mt_planned_event event = {
		.meaning = { .source = planner->plan->source, .op = op },
		.attr = {
			.size = sizeof(event.attr),
			.sample_type = sample_type(planner->plan->source, request->fields),
			.sample_period = request->period,
			/* Also turns off large PEBS, of whose records BPF sees next to none. */
			.wakeup_events = 1,
			.exclude_user = planner->custom && planner->custom->exclude_user,
			.exclude_kernel = planner->custom && planner->custom->exclude_kernel,
		},
		.sampling = true,
	};

	g_strlcpy(event.meaning.name, name, sizeof(event.meaning.name));
	if (planner->is_one_core_type)
		g_strlcpy(event.meaning.core_type, planner->pmu.name,
			  sizeof(event.meaning.core_type));
	if (!request->period) {
		event.attr.freq = 1;
		event.attr.sample_freq = allowed_freq(planner, request->freq ?: freq);
	}
	return event;
}

bool mt_planner__encode(struct mt_planner *planner, struct mt_planned_event *event,
			const char *terms)
{
	g_autofree char *reason = mt_pmu__encode(&planner->pmu, terms, &event->attr);

	if (!reason)
		event->perf_name = g_strdup_printf("%s/%s", planner->pmu.name, terms);
	else if (planner->custom)
		mt_planner__reject(planner, "cannot use -e %s: %s; see /" MT_PMU_DIR "/%s",
				   planner->request.event, reason, planner->pmu.name);
	else
		mt_planner__problem(planner, "%s is left out because %s", event->meaning.name,
				    reason);
	return !reason;
}

bool mt_planner__is_event(const struct mt_planner *planner, const struct mt_planned_event *event,
			  const char *name)
{
	const struct mt_pmu *pmu = &planner->pmu;
	struct perf_event_attr listed = { 0 };
	g_autofree char *reason = mt_pmu__encode(pmu, name, &listed);

	return !reason &&
	       mt_pmu__term(pmu, "event", &listed) == mt_pmu__term(pmu, "event", &event->attr) &&
	       mt_pmu__term(pmu, "umask", &listed) == mt_pmu__term(pmu, "umask", &event->attr);
}

/* About how often a CPU that is busy with nothing else counts the event in a second. */
static __u64 peak_rate(const struct mt_event *event)
{
	switch (event->source) {
	case MT_SOURCE_IBS:
		return 3200000000;
	case MT_SOURCE_POWER:
		return 20000000;
	case MT_SOURCE_FAULTS:
		return 1000000;
	case MT_SOURCE_COUNTERS:
		return event->level == MT_COUNTS_ALL	? 1000000000 :
		       event->level == MT_LEVEL_L1_MISS ? 200000000 :
							  50000000;
	default:
		/* Only one load at a time is timed. */
		return event->ldlat ? 600000000 / event->ldlat : 1000000000;
	}
}

/* One event in frequency mode, on any CPU, gives every nohz_full CPU its tick back. */
static void avoid_frequency_mode(struct mt_planner *planner, struct mt_planned_event *event)
{
	const char *tickless = mt_machine__text(planner->machine, MT_CPU_DIR "/nohz_full");
	struct perf_event_attr *attr = &event->attr;

	if (!attr->freq || !g_ascii_isdigit(*tickless))
		return;
	attr->freq = 0;
	/* Odd, to stay out of step with loops. IBS takes only multiples of 16. */
	attr->sample_period = peak_rate(&event->meaning) / attr->sample_freq | 1;
	if (event->meaning.source == MT_SOURCE_IBS)
		attr->sample_period = MAX(attr->sample_period, 256) / 16 * 16;
	mt_planner__note(planner, "Periods are fixed, so that nohz_full CPUs stay without a tick: "
				  "a CPU with few accesses gives few samples.");
}

/*
 * IBS and the software events sample both modes, and the samples of the unwanted one count as
 * filtered.
 */
static void limit_to_mode(struct mt_planned_event *event, unsigned int mode)
{
	event->meaning.traits |= mode;
	if (event->meaning.source == MT_SOURCE_IBS || event->attr.type == PERF_TYPE_SOFTWARE)
		return;
	event->attr.exclude_kernel |= mode == MT_TRAIT_USER_ONLY;
	event->attr.exclude_user |= mode == MT_TRAIT_KERNEL_ONLY;
}

void mt_planner__exclude_guests(struct mt_planner *planner, struct mt_planned_event *event)
{
	event->attr.exclude_guest = 1;
	if (mt_machine__hosts_guests(planner->machine))
		mt_planner__note(planner, "Virtual machines run here, and their own accesses are "
					  "not sampled.");
}

void mt_planner__add(struct mt_planner *planner, const struct mt_planned_event *events,
		     unsigned int count)
{
	struct mt_planned_group group = {
		.pmu = g_strdup(planner->pmu.name),
		.cpus = g_strdup(planner->cpus),
		.nr_events = count,
	};

	g_assert(count <= MT_MAX_GROUP_EVENTS);
	memcpy(group.events, events, count * sizeof(*events));
	for (unsigned int i = 0; i < count; i++) {
		avoid_frequency_mode(planner, &group.events[i]);
		limit_to_mode(&group.events[i], planner->request.mode);
		for (unsigned int left = group.events[i].meaning.traits; left; left &= left - 1)
			if (mt_trait__note(left & -left))
				mt_planner__note(planner, "%s", mt_trait__note(left & -left));
	}
	g_array_append_val(planner->plan->groups, group);
}
