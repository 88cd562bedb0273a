/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's two clocks for pairs of ticks; see bpf/pairs.h. */
#ifndef MT_PAIR_CLOCKS_H
#define MT_PAIR_CLOCKS_H

#include "capture/module.h"

/* Samples for each pair. No simple fraction, so that pairs and samples do not keep in step. */
#define MT_SAMPLES_A_PAIR 12.618

struct mt_pair_clocks {
	int fds[2];
	__u64 periods[2];
};

/* They start disabled, at a rate that follows from the plan's. Close them even after a failure. */
int mt_pair_clocks__open(struct mt_pair_clocks *clocks, const struct mt_capture *capture,
			 unsigned int cpu);
/* Also to be called about once a second, because the two drift apart. */
void mt_pair_clocks__start(const struct mt_pair_clocks *clocks);
void mt_pair_clocks__stop(const struct mt_pair_clocks *clocks);
void mt_pair_clocks__close(const struct mt_pair_clocks *clocks);

#endif
