// SPDX-License-Identifier: GPL-2.0
/* Page faults, which run the BPF program in the task that has them. */
#include "capture/cost.h"
#include "capture/sampler.h"

const struct mt_sampler mt_sampler_faults = {
	.sources = 1 << MT_SOURCE_FAULTS,
	.cpu_ops = &mt_bpf_events,
	.program = "on_sample",
	.reads_driver = true,
	.sample_ns = mt_cost__of_fault_sample,
	.measures_once = true,
	.counts_all = true,
};
