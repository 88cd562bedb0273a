// SPDX-License-Identifier: GPL-2.0
/* Any PMU that interrupts for each sample. */
#include "capture/cost.h"
#include "capture/sampler.h"

/* An allowance for the NMI and the PMU's registers, which only real hardware could measure. */
#define PMU_FACTOR 2

static double sample_ns(const struct mt_capture *capture)
{
	return mt_cost__of_interrupt() * PMU_FACTOR;
}

const struct mt_sampler mt_sampler_pmu = {
	.sources = ~0U,
	.cpu_ops = &mt_bpf_events,
	.program = "on_sample",
	.reads_driver = true,
	.sample_ns = sample_ns,
};
