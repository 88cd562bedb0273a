/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers of the two readers share. Whatever is read must also survive every report. */
#ifndef MT_FUZZ_HARNESS_H
#define MT_FUZZ_HARNESS_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include "base/input.h"
#include "format/format.h"
#include "view/diff/diff.h"
#include "view/stacks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct mt_request request = {
	.keys = { MT_DIM_OWNER, MT_DIM_TID, MT_DIM_NODE, MT_DIM_CORE_TYPE, MT_DIM_LEVEL },
	.nr_keys = 5,
	.top = 3,
	.for_people = true,
	.stacks = true,
};

static inline struct mt_input *input_of(const void *data, size_t size)
{
	struct mt_input *input = g_new(struct mt_input, 1);

	*input = (struct mt_input){ g_strdup("input"), memfd_create("input", 0), -1, size };
	if (write(input->fd, data, size) != (ssize_t)size)
		abort();
	return input;
}

/* Unref its tallies. */
static inline struct mt_needs all_needs(void)
{
	struct mt_needs needs = { g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec)) };

	mt_view_all.needs(&request, &needs);
	mt_view_by.needs(&request, &needs);
	mt_runs__needs(&request, &needs);
	return needs;
}

static inline void print_and_free(struct mt_report *report)
{
	static struct mt_output output;

	if (!output.file)
		output.file = fopen("/dev/null", "w");
	for (const struct mt_format *const *format = mt_formats; *format; format++)
		if (!(*format)->needs_stacks || mt_report__find(report, MT_STACKS_TABLE))
			(*format)->print(report, &output);
	mt_report__free(report);
}

static inline void report_view(const struct mt_view *view, const struct mt_profile *profile)
{
	struct mt_report *report;

	if (!mt_view__report(view, profile, &request, &report))
		print_and_free(report);
}

static inline void report_everything(const struct mt_profile *profile)
{
	const __u64 *counts = profile->counts;
	g_autoptr(MtRuns) runs = mt_runs__new(&request);

	if (counts[MT_COUNT_SEEN] !=
	    counts[MT_COUNT_COUNTED] + counts[MT_COUNT_FILTERED] + counts[MT_COUNT_LOST])
		abort();
	for (const struct mt_view *const *view = mt_views; *view; view++)
		report_view(*view, profile);
	report_view(&mt_view_by, profile);
	report_view(&mt_view_stacks, profile);
	if (!mt_runs__add(runs, MT_OLD, "old", profile) &&
	    !mt_runs__add(runs, MT_NEW, "new", profile))
		print_and_free(mt_diff__report(runs, &request));
}

#endif
