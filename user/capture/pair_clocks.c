// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <bpf/libbpf.h>
#include "capture/cause.h"
#include "capture/pair_clocks.h"
#include "capture/ring.h"
#include "probe.h"
#include "memtrace.skel.h"

#define LEAST_PERIOD_NS (5 * MT_NS_PER_MS)
#define MOST_PERIOD_NS	(900 * MT_NS_PER_MS)

int mt_pair_clocks__open(struct mt_pair_clocks *clocks, const struct mt_capture *capture,
			 unsigned int cpu)
{
	struct perf_event_attr attr = mt_plan__group(capture->plan, 0)->events[0].attr;
	__u64 period = (__u64)CLAMP(MT_SAMPLES_A_PAIR * (double)attr.sample_period, LEAST_PERIOD_NS,
				    MOST_PERIOD_NS);

	/*
	 * The second clock is a little slower, so the gap widens through each second. A stream that
	 * wraps around between the ticks then shows different speeds, and not one wrong speed.
	 */
	*clocks = (struct mt_pair_clocks){
		{ -1, -1 },
		{ period, period + period * (MT_PAIR_MOST_NS - MT_PAIR_LEAST_NS) / MT_NS_PER_S }
	};
	for (int i = 0; i < 2; i++) {
		attr = (struct perf_event_attr){ .type = attr.type,
						 .config = attr.config,
						 .sample_period = clocks->periods[i],
						 .disabled = true };
		clocks->fds[i] = mt_perf_open(&attr, cpu, -1);
		if (clocks->fds[i] < 0)
			return mt_cause__fail(-clocks->fds[i], "cannot open a clock on CPU %u",
					      cpu);
		if (ioctl(clocks->fds[i], PERF_EVENT_IOC_SET_BPF,
			  bpf_program__fd(capture->skel->progs.on_pair_tick)))
			return mt_cause__fail(errno, "cannot attach BPF to a clock");
	}
	return 0;
}

void mt_pair_clocks__start(const struct mt_pair_clocks *clocks)
{
	__u64 until_ns;

	for (int i = 0; i < 2; i++)
		ioctl(clocks->fds[i], PERF_EVENT_IOC_ENABLE, 0);
	/* To set a period starts it anew. */
	until_ns = mt_now_ns() + MT_PAIR_LEAST_NS;
	ioctl(clocks->fds[0], PERF_EVENT_IOC_PERIOD, &clocks->periods[0]);
	while (mt_now_ns() < until_ns)
		continue;
	ioctl(clocks->fds[1], PERF_EVENT_IOC_PERIOD, &clocks->periods[1]);
}

void mt_pair_clocks__stop(const struct mt_pair_clocks *clocks)
{
	for (int i = 0; i < 2; i++)
		ioctl(clocks->fds[i], PERF_EVENT_IOC_DISABLE, 0);
}

void mt_pair_clocks__close(const struct mt_pair_clocks *clocks)
{
	for (int i = 0; i < 2; i++)
		if (clocks->fds[i] >= 0)
			close(clocks->fds[i]);
}
