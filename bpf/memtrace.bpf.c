// SPDX-License-Identifier: GPL-2.0
/* The programs on the sampling events. Each returns 0, to keep the sample out of perf's ring. */
#include "hardware.h"
#include "mappings.h"
#include "new_cgroups.h"
#include "pairs.h"
#include "slices.h"
#include "table.h"
#include "timer.h"

/* The sample is not on the stack: as some compilers lay that out, it would be too deep. */
SEC("?perf_event")
int on_sample(struct bpf_perf_event_data *ctx)
{
	struct mt_cpu_stats *stats = this_cpu_stats();
	struct tick *tick = this_tick();
	struct mt_sample *sample;

	if (!stats || !tick)
		return 0;
	sample = &tick->undecoded.sample;
	*sample = (struct mt_sample){};
	if (begin_sample(ctx, stats, sample)) {
		read_hardware(ctx, sample);
		take_snapshot(ctx, &sample->key);
		report_mappings(sample);
		account_sample(sample);
	}
	return 0;
}

/* For keys without MT_FIELD_IMAGE. The verifier takes its time even over code that it removes. */
SEC("?perf_event")
int on_bare_sample(struct bpf_perf_event_data *ctx)
{
	struct mt_cpu_stats *stats = this_cpu_stats();
	struct mt_sample sample = {};

	if (stats && begin_bare_sample(ctx, stats, &sample)) {
		read_hardware(ctx, &sample);
		account_sample(&sample);
	}
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
