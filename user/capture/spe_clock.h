/* SPDX-License-Identifier: GPL-2.0 */
/* From SPE's timestamps, which count the generic timer, to mt_now_ns()'s clock. */
#ifndef MT_SPE_CLOCK_H
#define MT_SPE_CLOCK_H

#include <linux/types.h>

/* A line through two readings of both clocks. All zeros has none yet. */
struct mt_spe_clock {
	__u64 ticks, ns;
	double ns_per_tick;
};

/* Call it before sampling, and then often, since NTP changes the pace of the other clock. */
void mt_spe_clock__sync(struct mt_spe_clock *clock);

static inline __u64 mt_spe_clock__ns(const struct mt_spe_clock *clock, __u64 ticks)
{
	return clock->ns + (__s64)((double)(__s64)(ticks - clock->ticks) * clock->ns_per_tick);
}

#endif
