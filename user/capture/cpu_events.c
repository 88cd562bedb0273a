// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include "base/error.h"
#include "base/file.h"
#include "capture/cause.h"
#include "capture/cpu_events.h"
#include "capture/kernel_table.h"

#define RING_PAGES 2
/*
 * A hardware counter runs a few events past each period, and x86 never sets one below 2. On an idle
 * CPU the kernel shortens the period to 1, and that excess would read as skipped samples.
 */
#define LEAST_TELLING_PERIOD 32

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

static struct mt_event_stats stats_of(const struct mt_cpu_events *events,
				      const struct open_event *event)
{
	return mt_kernel_table__stats(events->capture->table, events->cpu)->events[event->index];
}

static int share_ring(struct mt_cpu_events *events, int fd)
{
	mt_for_each(struct open_event, event, events->events)
		if (events->ring.control && event->index >= 0)
			return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, event->fd) ? -errno : 0;
	return mt_ring__map(&events->ring, fd, RING_PAGES);
}

static int attach(struct mt_cpu_events *events, struct open_event *event,
		  const struct mt_event *meaning)
{
	struct mt_capture *capture = events->capture;
	LIBBPF_OPTS(bpf_link_create_opts, options);
	int err = share_ring(events, event->fd);

	if (err)
		return mt_cause__fail(-err, "cannot map the ring of %s", meaning->name);
	event->index = mt_profile__add_event(mt_gather__profile(capture->gather), meaning);
	if (event->index < 0)
		return mt_fail(MT_EXIT_CANNOT_SAMPLE,
			       "more than %d events are planned; choose one with -t or -e",
			       MT_MAX_EVENTS);
	options.perf_event.bpf_cookie = event->index;
	event->link_fd = bpf_link_create(bpf_program__fd(capture->program), event->fd,
					 BPF_PERF_EVENT, &options);
	if (event->link_fd < 0)
		return mt_cause__fail(errno, "cannot attach BPF to %s (that takes Linux 5.15)",
				      meaning->name);
	return 0;
}

static int open_group(struct mt_cpu_events *events, const struct mt_planned_group *group)
{
	int leader_fd = -1, err = 0;

	for (unsigned int i = 0; i < group->nr_events && !err; i++) {
		const struct mt_planned_event *planned = &group->events[i];
		struct perf_event_attr attr = planned->attr;
		struct open_event event = {
			.link_fd = -1, .index = -1, .leads = !i, .planned = planned
		};

		attr.disabled = event.leads;
		attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		/* Ticks that kept in step could hide each CPU's writes from the other's watch. */
		if (events->capture->request.fields & MT_FIELD_CHANGED)
			attr.sample_period += attr.sample_period * (events->cpu % 61) / 2048;
		event.fixed_period = attr.freq ? 0 : attr.sample_period;
		event.fd = mt_perf_open(&attr, events->cpu, leader_fd);
		if (event.fd == -ENODEV &&
		    !mt_file__number(1, "/sys/devices/system/cpu/cpu%u/online", events->cpu))
			return 0;
		if (event.fd < 0)
			return mt_cause__fail(-event.fd, "cannot open %s/%s/ on CPU %u", group->pmu,
					      planned->meaning.name, events->cpu);
		if (event.leads)
			leader_fd = event.fd;
		if (planned->sampling)
			err = attach(events, &event, &planned->meaning);
		g_ptr_array_add(events->events, g_memdup2(&event, sizeof(event)));
	}
	return err;
}

int mt_cpu_events__open(struct mt_capture *capture, unsigned int cpu, struct mt_cpu_events **result)
{
	struct mt_cpu_events *events = g_new0(struct mt_cpu_events, 1);
	const GArray *groups = capture->plan->groups;
	int err = 0;

	events->capture = capture;
	events->cpu = cpu;
	events->events = g_ptr_array_new_with_free_func(g_free);
	for (unsigned int i = 0; i < groups->len && !err; i++) {
		const struct mt_planned_group *group = mt_plan__group(capture->plan, i);

		if (mt_group__serves(group, cpu))
			err = open_group(events, group);
	}
	if (err || !events->events->len)
		g_clear_pointer(&events, mt_cpu_events__close);
	*result = events;
	return err;
}

void mt_cpu_events__close(struct mt_cpu_events *events)
{
	if (!events)
		return;
	mt_ring__unmap(&events->ring);
	mt_for_each(struct open_event, event, events->events) {
		if (event->link_fd >= 0)
			close(event->link_fd);
		close(event->fd);
	}
	g_ptr_array_unref(events->events);
	g_free(events);
}

void mt_cpu_events__enable(struct mt_cpu_events *events, bool enable)
{
	mt_for_each(struct open_event, event, events->events)
		if (enable && event->index >= 0)
			event->stats_at_start = stats_of(events, event);
	mt_for_each(struct open_event, event, events->events)
		if (event->leads)
			ioctl(event->fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
}

bool mt_cpu_events__adjust_frequencies(struct mt_cpu_events *events)
{
	mt_for_each(struct open_event, event, events->events)
		if (event->index >= 0 &&
		    (event->fixed_period ||
		     ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &event->planned->attr.sample_freq)))
			return false;
	return true;
}

static void on_record(const struct perf_event_header *record, void *context)
{
	struct mt_event_totals *totals = context;
	const __u64 *id_and_lost = (const __u64 *)(record + 1);

	if (record->type == PERF_RECORD_THROTTLE)
		totals->throttled++;
	/* Only throttling fills this ring, with a record at each stop and one at each restart. */
	if (record->type == PERF_RECORD_LOST)
		totals->throttled += id_and_lost[1] / 2;
}

void mt_cpu_events__read_ring(struct mt_cpu_events *events, struct mt_event_totals *totals)
{
	mt_ring__read(&events->ring, on_record, totals);
}

/*
 * The kernel keeps no count of the samples for which it did not run the program, but the event's
 * counter then runs ahead of the periods that the program saw.
 */
static __u64 estimate_skipped(const struct mt_cpu_events *events, const struct open_event *event,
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

bool mt_cpu_events__read_counters(struct mt_cpu_events *events, struct mt_event_totals *totals)
{
	bool alive = false;

	mt_for_each(struct open_event, event, events->events) {
		struct mt_event_stats stats;
		struct reading now;
		__u64 samples, skipped;

		if (event->index < 0 || read(event->fd, &now, sizeof(now)) != sizeof(now))
			continue;
		alive |= now.enabled_ns > event->last.enabled_ns;
		totals->count[event->index] += now.count - event->last.count;
		totals->enabled_ns[event->index] += now.enabled_ns - event->last.enabled_ns;
		totals->running_ns[event->index] += now.running_ns - event->last.running_ns;
		event->last = now;

		stats = stats_of(events, event);
		samples = stats.samples - event->stats_at_start.samples;
		totals->samples += samples - event->samples;
		event->samples = samples;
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
