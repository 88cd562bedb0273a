/* SPDX-License-Identifier: GPL-2.0 */
/* What every part of the BPF object uses. */
#ifndef MT_BPF_COMMON_H
#define MT_BPF_COMMON_H

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include "vmlinux.h"
#include "context.h"
#include "settings.h"

const volatile struct mt_settings settings;
volatile struct mt_shared shared;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 512 << 10);
} cgroup_ring SEC(".maps");

/* For a ring whose reader should be woken at most that often. */
MT_INLINE __u64 wakeup_flag(__u64 *woken_ns, __u64 every_ns)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (now_ns - *woken_ns <= every_ns)
		return BPF_RB_NO_WAKEUP;
	*woken_ns = now_ns;
	return BPF_RB_FORCE_WAKEUP;
}

#define WAKEUP_COSTS_NS 500000000
#define WAKEUP_BURST	24

__u64 wakeups_paid_ns;

/*
 * For a ring of questions about code. Quick answers matter for a new hot loop. Where new code never
 * stops coming, the wake-ups would cost more than the samples, so it waits for the drains.
 */
MT_INLINE __u64 question_wakeup_flag(void *ring, __u64 *woken_ns, __u64 every_ns)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) >
	    bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 4)
		return BPF_RB_FORCE_WAKEUP;
	if (wakeups_paid_ns > now_ns + (__u64)WAKEUP_BURST * WAKEUP_COSTS_NS ||
	    wakeup_flag(woken_ns, every_ns) == BPF_RB_NO_WAKEUP)
		return BPF_RB_NO_WAKEUP;
	wakeups_paid_ns = (wakeups_paid_ns > now_ns ? wakeups_paid_ns : now_ns) + WAKEUP_COSTS_NS;
	return BPF_RB_FORCE_WAKEUP;
}

#endif
