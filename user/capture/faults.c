// SPDX-License-Identifier: GPL-2.0
/* Page faults, which run the BPF program in the task that has them. */
#include "capture/cost.h"
#include "capture/kernel_table.h"
#include "capture/sampler.h"

/* An ordinary command's faults are all counted. One that is kept with its address costs most. */
#define EXACT_FAULTS	2000000
#define EXACT_ADDRESSES 50000

static bool is_exempt(const struct mt_capture *capture, __u64 samples)
{
	return samples < EXACT_FAULTS &&
	       (!(capture->request.fields & (MT_FIELD_ADDR | MT_FIELD_PAGE)) ||
		samples < mt_kernel_table__filtered(capture->table) + EXACT_ADDRESSES);
}

static double sample_ns(const struct mt_capture *capture)
{
	return mt_cost__of_fault_sample();
}

static double unavoidable_ns(const struct mt_capture *capture)
{
	return (double)mt_kernel_table__periods(capture->table) * mt_cost__of_any_fault();
}

const struct mt_sampler mt_sampler_faults = {
	.sources = 1 << MT_SOURCE_FAULTS,
	.cpu_ops = &mt_bpf_events,
	.program = "on_sample",
	.reads_driver = true,
	.sample_ns = sample_ns,
	.unavoidable_ns = unavoidable_ns,
	.note_if_unavoidable = "The kernel slows every fault while any is sampled, which here "
			       "exceeds the budget at any rate. --source timer does not.",
	.measures_once = true,
	.is_exempt = is_exempt,
	.note_if_slowed = "Minor faults came too fast for the budget, so their counts are "
			  "estimates; -c 1 counts each.",
};
