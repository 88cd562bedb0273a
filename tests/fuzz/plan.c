// SPDX-License-Identifier: GPL-2.0
/* Any text as -e and as a machine's files, one a line: the result is a plan or a refusal. */
#include <string.h>
#include "arch/machine.h"
#include "arch/plan.h"

int LLVMFuzzerTestOneInput(const __u8 *bytes, size_t size);

/* A line starts with a byte that picks the file. */
static const char *const files[][2] = {
	{ "type", "4" },
	{ "cpus", "0-3" },
	{ "caps/max_precise", "3" },
	{ "caps/min_interval", "256" },
	{ "format/event", "config:0-7" },
	{ "format/umask", "config:8-15" },
	{ "format/ldlat", "config1:0-15" },
	{ "format/ts_enable", "config:0" },
	{ "format/load_filter", "config:33" },
	{ "format/store_filter", "config:34" },
	{ "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "events/mem-loads-aux", "event=0x03,umask=0x82" },
	{ "events/mem-stores", "event=0xcd,umask=0x2" },
	{ "events/l1d_cache", "event=0x4" },
	{ "events/l1d_cache_refill", "event=0x3" },
};

static const char *const pmus[] = { "cpu", "cpu_atom", "ibs_op", "arm_spe_0", "armv8_pmuv3_0" };

static void add_file(struct mt_machine *machine, const char *pmu, size_t file, const char *text,
		     size_t size)
{
	g_autofree char *path = g_strdup_printf(MT_PMU_DIR "/%s/%s", pmu, files[file][0]);

	mt_machine__add(machine, path, text, size);
}

static void plan_each_method(const struct mt_machine *machine, const char *event)
{
	const struct mt_plan_request request = { .ldlat = -1, .event = event };

	g_free(mt_machine__cpu_name(machine));
	for (enum mt_method method = 0; method <= MT_METHOD_COUNTERS; method++) {
		g_autoptr(MtPlan) plan = mt_plan__new(machine, method, &request);

		g_assert(!plan->refusal != !plan->groups->len);
	}
}

int LLVMFuzzerTestOneInput(const __u8 *bytes, size_t size)
{
	const char *pmu = pmus[size ? bytes[0] % G_N_ELEMENTS(pmus) : 0];
	const char *line = (const char *)bytes + !!size, *end = (const char *)bytes + size;
	g_autoptr(MtMachine) machine = mt_machine__new();
	g_autofree char *event = NULL;

	for (size_t file = 0; file < G_N_ELEMENTS(files); file++)
		add_file(machine, pmu, file, files[file][1], strlen(files[file][1]));
	while (line < end) {
		size_t file = (__u8)*line++ % (G_N_ELEMENTS(files) + 2);
		const char *stop = memchr(line, '\n', end - line) ?: end;

		if (file < G_N_ELEMENTS(files))
			add_file(machine, pmu, file, line, stop - line);
		else if (file == G_N_ELEMENTS(files))
			mt_machine__add(machine, "proc/cpuinfo", line, stop - line);
		else if (!event)
			event = g_strdup_printf("%s/%.*s", pmu, (int)(stop - line), line);
		line = stop + (stop < end);
	}
	plan_each_method(machine, event);
	return 0;
}
