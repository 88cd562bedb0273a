// SPDX-License-Identifier: GPL-2.0
#include "harness.h"
#include "perfdata/perfdata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(MtProfile) profile = NULL;
	g_autoptr(MtInput) input = NULL;
	struct mt_needs needs;

	if (size < 8 || !mt_perfdata__has_magic((const char *)data))
		return 0;
	input = input_of(data, size);
	needs = all_needs();
	/* Reports take most of the time, so only some inputs get that far. */
	if (!mt_perfdata__read(input, &needs, &(struct mt_selection){}, &profile) &&
	    size % 8 == 0 && data[size / 2] % 4 == 0)
		report_everything(profile);
	g_array_unref(needs.tallies);
	return 0;
}
