// SPDX-License-Identifier: GPL-2.0
/* A plan's groups as opened on one CPU, with the BPF program on their sampling events. */
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include "base/error.h"
#include "base/file.h"
#include "capture/baseline.h"
#include "capture/cause.h"
#include "capture/kernel_table.h"
#include "capture/program.h"
#include "capture/ring.h"
#include "capture/sampler.h"

#define RING_PAGES 2
/*
 * A hardware counter runs a few events past each period, and x86 never sets one below 2. On an idle
 * CPU the kernel shortens the period to 1, and that excess would read as skipped samples.
 */
#define LEAST_TELLING_PERIOD 32

struct cpu_events {
	const struct mt_capture *capture;
	unsigned int cpu;
	GPtrArray *events;
	struct mt_ring ring; /* takes no samples, only the kernel's word of throttling */
};

struct reading {
	__u64 count, enabled_ns, running_ns;
};

struct open_event {
	int fd, link_fd;
	int index; /* in the profile; -1 if it does not sample */
	bool leads;
	const struct mt_planned_event *planned;
	__u64 fixed_period; /* 0 if the kernel adjusts it */
	struct reading last;
	struct mt_event_stats stats_at_start;
	__u64 samples, skipped; /* already added to the totals */
};

static struct mt_event_stats stats_of(const struct cpu_events *events,
				      const struct open_event *event)
{
	return mt_kernel_table__stats(events->capture->table, events->cpu)->events[event->index];
}

/* Also for a leader that does not sample: since Linux 6.16 it logs its group's throttling. */
static int share_ring(struct cpu_events *events, const struct open_event *event)
{
	const struct open_event *first = events->events->pdata[0];
	int err;

	if (event == first)
		err = mt_ring__map(&events->ring, event->fd, RING_PAGES);
	else
		err = ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, first->fd) ? -errno : 0;
	return err ? mt_cause__fail(-err, "cannot map the ring of %s",
				    event->planned->meaning.name) :
		     0;
}

/* The program must learn the event's index: from a cookie, or in the baseline from the attr. */
static int number(struct cpu_events *events, struct open_event *event, struct perf_event_attr *attr)
{
	event->index = mt_profile__add_event(mt_gather__profile(events->capture->gather),
					     &event->planned->meaning);
	if (event->index < 0)
		return mt_fail(MT_EXIT_CANNOT_SAMPLE,
			       "more than %d events are planned; choose one with -t or -e",
			       MT_MAX_EVENTS);
	if (mt_baseline__is_needed()) {
		attr->aux_watermark = event->index;
		/* Such a kernel does not know it, or works it out only after BPF has run. */
		attr->sample_type &= ~PERF_SAMPLE_DATA_PAGE_SIZE;
	}
	return 0;
}

static int attach(struct cpu_events *events, struct open_event *event)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = event->index);
	int program = bpf_program__fd(events->capture->program->on_sample), result;

	if (mt_baseline__is_needed())
		result = ioctl(event->fd, PERF_EVENT_IOC_SET_BPF, program);
	else
		result = event->link_fd =
			bpf_link_create(program, event->fd, BPF_PERF_EVENT, &options);
	if (result < 0)
		return mt_cause__fail(errno, "cannot attach BPF to %s",
				      event->planned->meaning.name);
	return 0;
}

static int open_group(struct cpu_events *events, const struct mt_planned_group *group)
{
	int leader_fd = -1, err = 0;

	for (unsigned int i = 0; i < group->nr_events && !err; i++) {
		const struct mt_planned_event *planned = &group->events[i];
		struct perf_event_attr attr = planned->attr;
		struct open_event event = { .link_fd = -1,
					    .index = -1,
					    .leads = !i,
					    .planned = planned },
				  *kept;

		attr.disabled = event.leads;
		attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		/* Ticks that kept in step could hide each CPU's writes from the other's watch. */
		if (events->capture->request.fields & MT_FIELD_CHANGED)
			attr.sample_period += attr.sample_period * (events->cpu % 61) / 2048;
		event.fixed_period = attr.freq ? 0 : attr.sample_period;
		if (planned->sampling && (err = number(events, &event, &attr)))
			return err;
		event.fd = mt_perf_open(&attr, events->cpu, leader_fd);
		if (event.fd == -ENODEV &&
		    !mt_file__number(1, "/sys/devices/system/cpu/cpu%u/online", events->cpu))
			return 0;
		if (event.fd < 0)
			return mt_cause__fail(-event.fd, "cannot open %s/%s/ on CPU %u", group->pmu,
					      planned->meaning.name, events->cpu);
		if (event.leads)
			leader_fd = event.fd;
		kept = g_memdup2(&event, sizeof(event));
		g_ptr_array_add(events->events, kept);
		err = share_ring(events, kept);
		if (!err && planned->sampling)
			err = attach(events, kept);
	}
	return err;
}

static void close_events(void *data)
{
	struct cpu_events *events = data;

	mt_ring__unmap(&events->ring);
	mt_for_each(struct open_event, event, events->events) {
		if (event->link_fd >= 0)
			close(event->link_fd);
		close(event->fd);
	}
	g_ptr_array_unref(events->events);
	g_free(events);
}

static int open_events(const struct mt_capture *capture, void *state, unsigned int cpu,
		       void **result)
{
	struct cpu_events *events = *result = g_new0(struct cpu_events, 1);
	int err = 0;

	*events = (struct cpu_events){ capture, cpu, g_ptr_array_new_with_free_func(g_free) };
	for (unsigned int i = 0; i < capture->plan->groups->len && !err; i++)
		if (mt_group__serves(mt_plan__group(capture->plan, i), cpu))
			err = open_group(events, mt_plan__group(capture->plan, i));
	if (!events->events->len)
		g_clear_pointer(result, close_events);
	return err;
}

static void enable_events(void *data, bool enable)
{
	struct cpu_events *events = data;

	mt_for_each(struct open_event, event, events->events)
		if (enable && event->index >= 0)
			event->stats_at_start = stats_of(events, event);
	mt_for_each(struct open_event, event, events->events)
		if (event->leads)
			ioctl(event->fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
}

/* Not for a fixed period: a software event would go on reporting the old one to BPF. */
static bool follow_rate(void *data)
{
	mt_for_each(struct open_event, event, ((struct cpu_events *)data)->events)
		if (event->index >= 0 &&
		    (event->fixed_period ||
		     ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &event->planned->attr.sample_freq)))
			return false;
	return true;
}

static void on_record(const struct perf_event_header *record, void *context)
{
	struct mt_sampler_stats *totals = context;
	const __u64 *id_and_lost = (const __u64 *)(record + 1);

	if (record->type == PERF_RECORD_THROTTLE)
		totals->throttled++;
	/* Only throttling fills this ring, with a record at each stop and one at each restart. */
	if (record->type == PERF_RECORD_LOST)
		totals->throttled += id_and_lost[1] / 2;
}

/* The tick of Linux 6.12 ends the throttling of group leaders alone. A restart ends anyone's. */
static void unthrottle_siblings(const struct cpu_events *events)
{
	mt_for_each(struct open_event, event, events->events)
		if (!event->leads && event->index >= 0) {
			ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
			ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
		}
}

/* The tick of an idle CPU takes time from nobody. */
static __u64 busy_samples(struct mt_event_stats stats)
{
	return stats.samples - stats.idle_samples;
}

static void drain(void *data, struct mt_sampler_stats *totals)
{
	struct cpu_events *events = data;
	__u64 throttled = totals->throttled;

	mt_ring__read(&events->ring, on_record, totals);
	if (totals->throttled > throttled)
		unthrottle_siblings(events);
	mt_for_each(struct open_event, event, events->events) {
		__u64 before = event->samples;

		/* Either reading may be from the middle of a tick, and so be one off. */
		if (event->index >= 0)
			event->samples = MAX((__s64)(busy_samples(stats_of(events, event)) -
						     busy_samples(event->stats_at_start)),
					     (__s64)before);
		totals->samples += event->samples - before;
	}
}

/*
 * The kernel keeps no count of the samples for which it did not run the program, but the event's
 * counter then runs ahead of the periods that the program saw.
 */
static __u64 estimate_skipped(const struct cpu_events *events, const struct open_event *event,
			      __u64 samples, __u64 periods)
{
	__u64 period = event->fixed_period ?: (samples ? periods / samples : 0);
	/* A sample may be on its way, and an adjusted period is off by a little each time. */
	__u64 slack = events->capture->running ? period : 0;

	if (event->planned->attr.type != PERF_TYPE_SOFTWARE && period < LEAST_TELLING_PERIOD)
		return 0;
	if (!event->fixed_period)
		slack += 2 * stats_of(events, event).last_period + periods / 10;
	if (!period || event->last.count <= periods + slack)
		return 0;
	return (event->last.count - periods) / period - events->capture->running;
}

static bool read_stats(void *data, struct mt_sampler_stats *totals)
{
	struct cpu_events *events = data;
	bool alive = false;

	drain(events, totals);
	mt_for_each(struct open_event, event, events->events) {
		struct mt_event_stats stats;
		struct reading now;
		__u64 samples, skipped;

		if (event->index < 0 || read(event->fd, &now, sizeof(now)) != sizeof(now))
			continue;
		alive |= now.enabled_ns > event->last.enabled_ns;
		totals->enabled_ns[event->index] += now.enabled_ns - event->last.enabled_ns;
		totals->running_ns[event->index] += now.running_ns - event->last.running_ns;
		event->last = now;

		stats = stats_of(events, event);
		samples = stats.samples - event->stats_at_start.samples;
		skipped = estimate_skipped(events, event, samples,
					   stats.periods - event->stats_at_start.periods);
		/* A tick that an idle CPU missed would have been no sample. */
		if (samples)
			skipped = (double)skipped *
				  (samples -
				   (stats.idle_samples - event->stats_at_start.idle_samples)) /
				  samples;
		if (skipped > event->skipped) {
			totals->skipped += skipped - event->skipped;
			event->skipped = skipped;
		}
	}
	return alive;
}

const struct mt_cpu_ops mt_bpf_events = {
	.open = open_events,
	.close = close_events,
	.enable = enable_events,
	.follow_rate = follow_rate,
	.drain = drain,
	.read_stats = read_stats,
};
