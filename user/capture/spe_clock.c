// SPDX-License-Identifier: GPL-2.0
#include "base/util.h"
#include "capture/spe_clock.h"

#define ATTEMPTS 4
/* A slope from closer readings would be mostly their error. */
#define MIN_SPAN_NS (100 * MT_NS_PER_MS)

static __u64 read_ticks(void)
{
	__u64 ticks = 0;

#ifdef __aarch64__
	asm volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(ticks) : : "memory");
#endif
	return ticks;
}

void mt_spe_clock__sync(struct mt_spe_clock *clock)
{
	struct mt_spe_clock now = *clock;
	__u64 least_gap = G_MAXUINT64;

	/* An interrupt between the readings spoils one attempt, but hardly all. */
	for (int i = 0; i < ATTEMPTS; i++) {
		__u64 before = read_ticks(), ns = mt_now_ns(), gap = read_ticks() - before;

		if (gap < least_gap) {
			least_gap = gap;
			now.ticks = before + gap / 2;
			now.ns = ns;
		}
	}
	if (clock->ns_per_tick > 0 && now.ns - clock->ns < MIN_SPAN_NS)
		return;
	if (clock->ns && now.ticks > clock->ticks)
		now.ns_per_tick = (double)(now.ns - clock->ns) / (double)(now.ticks - clock->ticks);
	*clock = now;
}
