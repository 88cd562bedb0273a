// SPDX-License-Identifier: GPL-2.0
#include "harness.h"
#include "perfdata/perfdata.h"

static const struct mt_tally_spec light = {
	.name = "light",
	.dims = MT_DIM(OWNER) | MT_DIM(COMM) | MT_DIM(NODE) | MT_DIM(DSO) | MT_DIM(REGION),
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
	g_autoptr(MtProfile) profile = NULL;
	g_autoptr(MtInput) input = NULL;
	struct mt_needs needs;
	bool thorough;

	if (size < 8 || !mt_perfdata__has_magic((const char *)data))
		return 0;
	input = input_of(data, size);
	needs = all_needs();
	/* Symbols and reports take most of the time, so only some inputs get that far. */
	thorough = g_bytes_hash(bytes) % 8 == 0;
	if (!thorough) {
		g_array_set_size(needs.tallies, 0);
		g_array_append_val(needs.tallies, light);
	}
	if (!mt_perfdata__read(input, &needs, &(struct mt_selection){}, &profile) && thorough)
		report_everything(profile);
	g_array_unref(needs.tallies);
	return 0;
}
