/* SPDX-License-Identifier: GPL-2.0 */
/* A capture's sampler on all of its CPUs, at the rate that the budget allows. */
#ifndef MT_SAMPLING_H
#define MT_SAMPLING_H

#include "capture/sampler.h"

struct mt_sampling;

/* Free *@result even after a failure. */
int mt_sampling__open(const struct mt_capture *capture, struct mt_sampling **result);
void mt_sampling__free(struct mt_sampling *sampling);
void mt_sampling__enable(struct mt_sampling *sampling, bool enable);

/* After each drain, which took that much of our CPU time. */
void mt_sampling__drained(struct mt_sampling *sampling, __u64 spent_ns);
/* About once a second. */
void mt_sampling__tick(struct mt_sampling *sampling);
/* Whether the last tick found that @cpu had been offline, perhaps only for a moment. */
bool mt_sampling__is_dead(const struct mt_sampling *sampling, unsigned int cpu);
void mt_sampling__cpu_came(struct mt_sampling *sampling, unsigned int cpu);
void mt_sampling__report(struct mt_sampling *sampling, struct mt_profile *profile);

#endif
