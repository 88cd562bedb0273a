// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include "arch/counters.h"
#include "arch/data_src.h"
#include "arch/fixture.h"
#include "sample.h"

#define FIXTURES "tests/fixtures/machines"

static void add_files(struct mt_machine *machine, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (char **line = lines; *line && **line; line++) {
		g_auto(GStrv) words = g_strsplit(*line, " ", 2);
		g_autofree char *path = **line == '/' ? g_strdup(words[0] + 1) :
							g_strconcat(MT_PMU_DIR "/", words[0], NULL);
		g_autofree char *bytes = g_strcompress(words[1]);
		const char *nuls = strstr(words[1], "\\000");

		mt_machine__add(machine, path, bytes,
				strlen(bytes) + (nuls ? strlen(nuls) / strlen("\\000") : 0));
	}
}

/* The files, the expected plans, and perhaps words from its driver. */
static char **read_fixture(const char *name)
{
	g_autofree char *path = g_strdup_printf(FIXTURES "/%s.txt", name);
	g_autofree char *text = NULL;

	cr_assert(g_file_get_contents(path, &text, NULL, NULL), "cannot read %s", path);
	return g_strsplit(text, MT_FIXTURE_DIVIDER, 3);
}

static struct mt_plan *plan_changed(const char *name, const char *changes, enum mt_method method,
				    struct mt_plan_request request)
{
	g_autoptr(MtMachine) machine = mt_machine__new();
	g_auto(GStrv) fixture = read_fixture(name);

	add_files(machine, fixture[0]);
	add_files(machine, changes);
	request.ldlat = request.ldlat ?: -1;
	return mt_plan__new(machine, method, &request);
}

#define PLAN(name, method, ...) \
	plan_changed(name, "", MT_METHOD_##method, (struct mt_plan_request){ __VA_ARGS__ })

/* Each line of @words is a data_src word, with its op, level and snoop; or a comment. */
static void check_words(const struct mt_machine *machine, const char *words)
{
	g_autoptr(MtPlan) plan =
		mt_plan__new(machine, MT_METHOD_PRECISE, &(struct mt_plan_request){ .ldlat = -1 });
	g_auto(GStrv) lines = g_strsplit(words, "\n", -1);

	for (char **line = lines; *line && plan->groups->len; line++) {
		g_auto(GStrv) parts = g_strsplit(*line, " ", 5);
		struct mt_event event = mt_plan__group(plan, 0)->events[0].meaning;
		struct mt_access access;

		if (g_strv_length(parts) < 4 || **line == '#')
			continue;
		if (event.op != MT_OP_UNKNOWN)
			event.op = mt_term_index(mt_op_names, parts[1]);
		access = mt_data_src__decode(g_ascii_strtoull(parts[0], NULL, 16), &event);
		cr_expect(!strcmp(mt_op_names[access.op], parts[1]) &&
				  !strcmp(mt_level_names[access.level], parts[2]) &&
				  !strcmp(mt_snoop_names[access.snoop], parts[3]),
			  "%s is now %s", *line, mt_level_names[access.level]);
	}
}

Test(plan, every_family_gets_its_expected_plan)
{
	g_autoptr(GDir) directory = g_dir_open(FIXTURES, 0, NULL);
	unsigned int count = 0;

	cr_assert(directory, "run this from the top of the source tree");
	for (const char *file; (file = g_dir_read_name(directory));) {
		g_autofree char *name = g_strndup(file, strcspn(file, "."));
		g_autoptr(GString) text = g_string_new(NULL);
		g_autoptr(MtMachine) machine = mt_machine__new();
		g_auto(GStrv) fixture = NULL;

		if (!g_str_has_suffix(file, ".txt"))
			continue;
		fixture = read_fixture(name);
		add_files(machine, fixture[0]);
		mt_fixture__add_plan(text, machine, MT_METHOD_PRECISE);
		if (strstr(fixture[1], "counters:"))
			mt_fixture__add_plan(text, machine, MT_METHOD_COUNTERS);
		cr_expect(strcmp(text->str, fixture[1]) == 0, "%s:\n%s", name, text->str);
		check_words(machine, fixture[2] ?: "");
		count++;
	}
	cr_expect_gt(count, 20);
}

Test(plan, a_machine_that_is_written_as_a_fixture_gives_the_same_plans)
{
	static const char *const names[] = { "alder-lake-nul", "intel-guest", "neoverse-n1",
					     "power10", "zen5" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autoptr(MtMachine) machine = mt_machine__new(), copy = mt_machine__new();
		g_autoptr(GString) files = g_string_new(NULL), plan = g_string_new(NULL);
		g_auto(GStrv) fixture = read_fixture(names[i]);

		add_files(machine, fixture[0]);
		mt_fixture__add_machine(files, machine);
		add_files(copy, files->str);
		mt_fixture__add_plan(plan, copy, MT_METHOD_PRECISE);
		cr_expect(g_str_has_prefix(fixture[1], plan->str), "%s:\n%s", names[i], plan->str);
	}
}

/* The sampling event of a group. */
static const struct mt_planned_event *event_of(const struct mt_plan *plan, unsigned int index)
{
	const struct mt_planned_group *group;

	cr_assert_gt(plan->groups->len, index, "%s", plan->refusal ?: "too few groups");
	group = mt_plan__group(plan, index);
	return &group->events[group->nr_events - 1];
}

static bool notes_mention(const struct mt_plan *plan, const char *words)
{
	for (unsigned int i = 0; i < plan->notes->len; i++)
		if (strstr(plan->notes->pdata[i], words))
			return true;
	return false;
}

Test(plan, pebs_is_never_large)
{
	g_autoptr(MtPlan) plan = PLAN("alder-lake", PRECISE, .period = 1009);

	for (unsigned int i = 0; i < 4; i++) {
		const struct perf_event_attr *attr = &event_of(plan, i)->attr;

		cr_expect(attr->wakeup_events == 1 && !attr->watermark);
		cr_expect(attr->sample_period == 1009 && !attr->freq);
	}
	cr_expect_str_eq(event_of(plan, 0)->meaning.core_type, "cpu_core");
	cr_expect_str_eq(event_of(plan, 3)->meaning.core_type, "cpu_atom");
}

Test(plan, ldlat_replaces_the_listed_threshold)
{
	g_autoptr(MtPlan) plan = PLAN("skylake", PRECISE, .ldlat = 64, .ops = 1 << MT_OP_LOAD);

	cr_expect_eq(plan->groups->len, 1);
	cr_expect_eq(event_of(plan, 0)->attr.config1, 64);
	cr_expect_eq(event_of(plan, 0)->meaning.ldlat, 64);
}

Test(plan, sample_type_follows_the_fields)
{
	const __u64 costly = PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_ADDR;
	g_autoptr(MtPlan) summary = PLAN("skylake", PRECISE, .fields = MT_FIELDS_SUMMARY);
	g_autoptr(MtPlan) all = PLAN("skylake", PRECISE, .fields = MT_FIELD_PHYS | MT_FIELD_STACK);

	cr_expect_eq(event_of(summary, 0)->attr.sample_type & costly, 0);
	cr_expect_eq(event_of(all, 0)->attr.sample_type & costly, costly);
}

Test(plan, custom_events)
{
	static const struct {
		const char *machine, *event;
		__u64 config, config1, config2;
		unsigned int nr_events;
		enum mt_op op;
	} cases[] = {
		{ "skylake", "cpu/event=0xd0,umask=0x81/", 0x81d0, 0, 0, 1, MT_OP_UNKNOWN },
		{ "skylake", " CPU/ Event = 0xD1 , umask=32, inv /PP", 0x8020d1, 0, 0, 1,
		  MT_OP_UNKNOWN },
		{ "skylake", "cpu/r82d0/", 0x82d0, 0, 0, 1, MT_OP_STORE },
		{ "sapphire-rapids", "cpu/mem-loads,ldlat=64/P", 0x1cd, 64, 0, 2, MT_OP_LOAD },
		{ "sapphire-rapids", "cpu/event=0xcd,umask=1,ldlat=8/", 0x1cd, 8, 0, 2,
		  MT_OP_LOAD },
		{ "arrow-lake-h", "cpu_core/event=0xd1,umask=0x1234/", 0x1200000034d1, 0, 0, 1,
		  MT_OP_UNKNOWN },
		{ "tremont", "cpu/event=0xd0,umask=0x81/", 0x81d0, 0, 0, 1, MT_OP_UNKNOWN },
		{ "zen4", "ibs_op/l3missonly=1/", 0x90000, 0, 0, 1, MT_OP_UNKNOWN },
		{ "zen4", "ibs_op/cnt_ctl=0/", 0, 0, 0, 1, MT_OP_UNKNOWN },
		{ "zen5", "ibs_op/ldlat=256/u", 0x80000, 256, 1, 1, MT_OP_UNKNOWN },
		{ "power10", "cpu/mem-stores/", 0x353c0401e0, 0, 0, 1, MT_OP_STORE },
		{ "neoverse-n1", "arm_spe_0/store_filter=0,event_filter=8/", 0x200010001, 8, 0, 1,
		  MT_OP_UNKNOWN },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(MtPlan) plan = PLAN(cases[i].machine, PRECISE, .event = cases[i].event);
		const struct mt_planned_event *event = event_of(plan, 0);

		cr_expect(plan->groups->len == 1 &&
				  mt_plan__group(plan, 0)->nr_events == cases[i].nr_events &&
				  event->attr.config == cases[i].config &&
				  event->attr.config1 == cases[i].config1 &&
				  event->attr.config2 == cases[i].config2 &&
				  event->meaning.op == cases[i].op,
			  "%s gave %#llx", cases[i].event, event->attr.config);
	}
}

Test(plan, wrong_usage_names_its_cause)
{
	static const struct {
		const char *machine;
		enum mt_method method;
		struct mt_plan_request request;
		const char *words;
	} cases[] = {
		{ "skylake", MT_METHOD_PRECISE, { .event = "mem-loads" }, "PMU/TERMS/" },
		{ "skylake", MT_METHOD_PRECISE, { .event = "" }, "PMU/TERMS/" },
		{ "skylake", MT_METHOD_PRECISE, { .event = "cpu//" }, "names no event" },
		{ "skylake", MT_METHOD_PRECISE, { .event = "cpu/event=0x1d0/" }, "8-bit" },
		{ "skylake", MT_METHOD_PRECISE, { .event = "cpu/event=-1/" }, "not a number" },
		{ "skylake", MT_METHOD_PRECISE, { .event = "cpu/evnt=1/" }, "'evnt'" },
		{ "skylake", MT_METHOD_PRECISE, { .event = "cpu/=/" }, "no term" },
		{ "skylake", MT_METHOD_PRECISE, { .event = "cpu/mem-loads/x" }, "modifier" },
		{ "skylake", MT_METHOD_PRECISE, { .event = "cpu/mem-loads,period=0/" }, "period" },
		{ "skylake", MT_METHOD_PRECISE, { .ldlat = 65536 }, "at most 65535" },
		{ "skylake", MT_METHOD_TIMER, { .event = "cpu/mem-loads/" }, "--source timer" },
		{ "skylake", MT_METHOD_TIMER, { .period = 1000 }, "at least 10000" },
		{ "skylake", MT_METHOD_FAULTS, { .ops = 1 << MT_OP_LOAD }, "-t" },
		{ "alder-lake", MT_METHOD_PRECISE, { .event = "cpu/mem-loads/" }, "try cpu_core" },
		{ "zen2", MT_METHOD_PRECISE, { .event = "ibs_op/l3missonly/" }, "'l3missonly'" },
		{ "zen4", MT_METHOD_PRECISE, { .event = "ibs_op//u" }, "swfilt" },
		{ "zen5", MT_METHOD_PRECISE, { .ldlat = 30 }, "128 to 2048" },
		{ "neoverse-n1", MT_METHOD_PRECISE, { .ldlat = 4096 }, "at most 4095" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(MtPlan) plan =
			plan_changed(cases[i].machine, "", cases[i].method, cases[i].request);

		cr_expect(plan->wrong_usage && !plan->groups->len &&
				  strstr(plan->refusal, cases[i].words),
			  "expected '%s' in: %s", cases[i].words, plan->refusal ?: "no refusal");
	}
}

Test(plan, a_malformed_file_disables_only_its_event)
{
	static const char *const cases[][2] = {
		{ "cpu/events/mem-loads event=0xcd\\000", "NUL" },
		{ "cpu/events/mem-loads event=0xcd,flavour=1", "'flavour'" },
		{ "cpu/events/mem-loads event=0x1cd", "too wide" },
		{ "cpu/events/mem-loads event=99999999999999999999", "not a number" },
		{ "cpu/events/mem-loads mem-loads", "malformed" },
		{ "cpu/events/mem-loads ,", "empty" },
		{ "cpu/events/mem-loads-aux event=?", "mem-loads-aux" },
		{ "cpu/format/ldlat config1:0-64", "format/ldlat" },
		{ "cpu/format/ldlat config9:0-15", "format/ldlat" },
		{ "cpu/format/ldlat config1:", "format/ldlat" },
		{ "cpu/format/ldlat config1:0-1", "too wide" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(MtPlan) plan =
			plan_changed("sapphire-rapids", cases[i][0], MT_METHOD_PRECISE,
				     (struct mt_plan_request){ 0 });

		cr_expect_eq(plan->groups->len, 1, "%s", cases[i][0]);
		cr_expect_eq(event_of(plan, 0)->meaning.op, MT_OP_STORE);
		cr_expect(notes_mention(plan, cases[i][1]), "%s", cases[i][0]);
	}
}

Test(plan, a_broken_core_type_leaves_the_other)
{
	static const char *const changes[] = { "cpu_atom/type ten", "cpu_atom/cpus 8-",
					       "cpu_atom/cpus ", "cpu_atom/caps/max_precise 0" };

	for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
		g_autoptr(MtPlan) plan = plan_changed("alder-lake", changes[i], MT_METHOD_PRECISE,
						      (struct mt_plan_request){ 0 });

		cr_expect_eq(plan->groups->len, 2, "%s", changes[i]);
		cr_expect_str_eq(event_of(plan, 0)->meaning.core_type, "cpu_core");
		cr_expect(notes_mention(plan, "cpu_atom"));
	}
}

Test(plan, dead_counters_are_left_out_and_named)
{
	g_autoptr(MtPlan) shorter = PLAN("intel-guest", COUNTERS, .refused_groups = 0xc);
	g_autoptr(MtPlan) useless = PLAN("intel-guest", COUNTERS, .silent_groups = 0x2);

	cr_expect_eq(shorter->groups->len, 2);
	cr_expect(notes_mention(shorter, "cannot count LLC-loads, LLC-load-misses"));
	cr_expect_eq(useless->groups->len, 0);
	cr_expect(strstr(useless->refusal, "L1-dcache-load-misses opened but never fired"));
}

Test(plan, a_missing_spe_is_explained)
{
	static const char *const cases[][2] = {
		{ "", "modprobe arm_spe_pmu" },
		{ "/proc/modules arm_spe_pmu 20480", "firmware" },
		{ "/proc/cmdline kpti=1", "KPTI is on" },
		{ "/sys/devices/system/cpu/vulnerabilities/meltdown Mitigation: PTI",
		  "KPTI is on" },
		{ "/sys/class/dmi/id/product_name m8g.large", "this is a virtual machine" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(MtPlan) plan =
			plan_changed("neoverse-v2-no-driver", cases[i][0], MT_METHOD_PRECISE,
				     (struct mt_plan_request){ 0 });

		cr_expect(strstr(plan->refusal, cases[i][1]), "%s", plan->refusal);
	}
}

Test(plan, ibs_options_state_their_effect)
{
	g_autoptr(MtPlan) misses = PLAN("zen4", PRECISE, .event = "ibs_op/l3missonly/");
	g_autoptr(MtPlan) slow = PLAN("zen5", PRECISE, .ldlat = 256);
	g_autoptr(MtPlan) older = PLAN("zen4", PRECISE, .ldlat = 256);

	cr_expect(notes_mention(misses, "not a count of accesses"));
	cr_expect(notes_mention(slow, "not a count of accesses"));
	cr_expect_eq(event_of(slow, 0)->attr.config1, 256);
	cr_expect(notes_mention(older, "--ldlat has no effect"));
	cr_expect_eq(event_of(older, 0)->attr.config1, 0);
}

Test(plan, periods_are_those_that_the_hardware_will_use)
{
	static const struct {
		const char *machine;
		__u64 asked, used;
	} cases[] = {
		{ "zen4", 100003, 100000 },
		{ "zen4", 1, 0x90 },
		{ "neoverse-n1", 1, 1024 },
		{ "neoverse-n1", 5000, 4864 },
		{ "neoverse-n1", 1ULL << 40, 0xffffff00 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(MtPlan) plan = PLAN(cases[i].machine, PRECISE, .period = cases[i].asked);

		cr_expect_eq(event_of(plan, 0)->attr.sample_period, cases[i].used);
	}
}

Test(plan, software_events_have_fixed_periods)
{
	g_autoptr(MtPlan) timer = PLAN("no-pmu-guest", TIMER, .freq = 1000);
	g_autoptr(MtPlan) faults = PLAN("no-pmu-guest", FAULTS, .fields = MT_FIELD_PAGE);

	cr_expect(event_of(timer, 0)->attr.sample_period == 1000000 &&
		  !event_of(timer, 0)->attr.freq);
	cr_expect(event_of(faults, 0)->attr.sample_period == 1 && !event_of(faults, 0)->attr.freq);
	cr_expect_eq(event_of(faults, 1)->attr.config, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
	cr_expect_eq(event_of(faults, 1)->attr.sample_type, PERF_SAMPLE_ADDR);
}

Test(plan, the_rate_stays_within_the_kernels_limit)
{
	g_autoptr(MtPlan) plan =
		plan_changed("skylake", "/proc/sys/kernel/perf_event_max_sample_rate 250",
			     MT_METHOD_PRECISE, (struct mt_plan_request){ 0 });

	cr_expect_eq(event_of(plan, 0)->attr.sample_freq, 250);
	cr_expect(notes_mention(plan, "perf_event_max_sample_rate"));
}

Test(plan, only_events_of_x86_cores_exclude_guests)
{
	static const struct {
		const char *machine;
		enum mt_method method;
		bool excludes;
	} cases[] = {
		{ "sapphire-rapids", MT_METHOD_PRECISE, true },
		{ "alder-lake", MT_METHOD_COUNTERS, true },
		{ "zen4", MT_METHOD_COUNTERS, true },
		{ "zen4", MT_METHOD_PRECISE, false },
		{ "sapphire-rapids", MT_METHOD_TIMER, false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(MtPlan) plan =
			plan_changed(cases[i].machine, "/sys/module/kvm_intel/refcnt 3",
				     cases[i].method, (struct mt_plan_request){ 0 });

		cr_assert(plan->groups->len);
		for (unsigned int j = 0; j < plan->groups->len; j++) {
			cr_expect_eq(mt_plan__group(plan, j)->events[0].attr.exclude_guest,
				     cases[i].excludes);
			cr_expect_eq(event_of(plan, j)->attr.exclude_guest, cases[i].excludes);
		}
		cr_expect_eq(notes_mention(plan, "Virtual machines"), cases[i].excludes);
	}
}

Test(plan, no_event_has_a_frequency_where_a_cpu_is_nohz_full)
{
	static const struct {
		const char *machine;
		enum mt_method method;
		__u64 freq, period;
	} cases[] = {
		{ "sapphire-rapids", MT_METHOD_PRECISE, 0, 20001 },
		{ "sapphire-rapids", MT_METHOD_PRECISE, 100, 200001 },
		{ "zen4", MT_METHOD_PRECISE, 0, 3200000 },
		{ "power10", MT_METHOD_PRECISE, 0, 20001 },
		{ "monaka", MT_METHOD_COUNTERS, 0, 4000001 },
		{ "zen4", MT_METHOD_FAULTS, 100, 10001 },
	};
	g_autoptr(MtPlan) usual = plan_changed("zen4", "/" MT_CPU_DIR "/nohz_full (null)",
					       MT_METHOD_PRECISE, (struct mt_plan_request){ 0 });

	cr_expect(event_of(usual, 0)->attr.freq);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(MtPlan) plan = plan_changed(
			cases[i].machine, "/" MT_CPU_DIR "/nohz_full 2-3", cases[i].method,
			(struct mt_plan_request){ .freq = cases[i].freq });

		cr_expect_eq(event_of(plan, 0)->attr.sample_period, cases[i].period, "%zu", i);
		for (unsigned int j = 0; j < plan->groups->len; j++)
			cr_expect_not(event_of(plan, j)->attr.freq);
	}
}

#define INTEL(model) "/proc/cpuinfo vendor_id : GenuineIntel\\ncpu family : 6\\nmodel : " #model
#define AMD(model)   "/proc/cpuinfo vendor_id : AuthenticAMD\\ncpu family : 25\\nmodel : " #model

Test(plan, events_know_what_their_hitms_mean)
{
	static const struct {
		const char *machine, *changes;
		unsigned int group, traits;
	} cases[] = {
		{ "skylake", INTEL(85), 0, 0 },
		{ "sapphire-rapids", INTEL(143), 0, MT_TRAIT_CLEAN_HITMS },
		{ "sierra-forest", INTEL(175), 0, 0 },
		{ "alder-lake", INTEL(151), 0, MT_TRAIT_CLEAN_HITMS },
		{ "alder-lake", INTEL(151), 2, 0 },
		{ "zen4", AMD(17), 0, 0 },
		{ "zen2", AMD(33), 0, MT_TRAIT_NO_HITMS },
		{ "neoverse-n1", "", 0, MT_TRAIT_NO_HITMS },
		{ "neoverse-n1", "arm_spe_0/caps/event_filter 0xf800aa", 0, 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(MtPlan) plan =
			plan_changed(cases[i].machine, cases[i].changes, MT_METHOD_PRECISE,
				     (struct mt_plan_request){ 0 });

		cr_expect_eq(event_of(plan, cases[i].group)->meaning.traits, cases[i].traits,
			     "case %zu", i);
	}
}

Test(plan, only_known_p_cores_count_misses_by_raw_events)
{
	g_autoptr(MtPlan) xeon = plan_changed("intel-guest", INTEL(143), MT_METHOD_COUNTERS,
					      (struct mt_plan_request){ 0 });
	g_autoptr(MtPlan) atom = plan_changed("intel-guest", INTEL(175), MT_METHOD_COUNTERS,
					      (struct mt_plan_request){ 0 });

	cr_expect_eq(event_of(xeon, 2)->attr.config, 0x10d1);
	cr_expect_eq(event_of(xeon, 3)->attr.config, 0x20d1);
	cr_expect_eq(event_of(xeon, 3)->attr.type, PERF_TYPE_RAW);
	cr_expect_eq(event_of(atom, 3)->attr.type, PERF_TYPE_HW_CACHE);
}

Test(plan, ibs_has_its_driver_take_the_call_chain)
{
	g_autoptr(MtPlan) plan = PLAN("zen4", PRECISE, .fields = MT_FIELD_STACK);

	cr_expect(event_of(plan, 0)->attr.sample_type & PERF_SAMPLE_CALLCHAIN);
}

Test(plan, a_filter_of_spe_is_mentioned)
{
	g_autoptr(MtPlan) plain = PLAN("neoverse-n1", PRECISE, .ldlat = 50);
	g_autoptr(MtPlan) misses =
		PLAN("neoverse-n1", PRECISE, .event = "arm_spe_0/event_filter=8/");

	cr_expect_not(notes_mention(plain, "filtered ops"));
	cr_expect(notes_mention(misses, "filtered ops"));
}

Test(plan, a_mode_reaches_the_hardware_that_can_heed_it)
{
	g_autoptr(MtPlan) pebs = PLAN("sapphire-rapids", PRECISE, .mode = MT_TRAIT_USER_ONLY);
	g_autoptr(MtPlan) spe = PLAN("neoverse-n1", PRECISE, .mode = MT_TRAIT_KERNEL_ONLY);
	g_autoptr(MtPlan) ibs = PLAN("zen4", PRECISE, .mode = MT_TRAIT_USER_ONLY);

	cr_expect(mt_plan__group(pebs, 0)->events[0].attr.exclude_kernel);
	cr_expect(event_of(pebs, 0)->attr.exclude_kernel && !event_of(pebs, 0)->attr.exclude_user);
	cr_expect(event_of(spe, 0)->attr.exclude_user && !event_of(spe, 0)->attr.exclude_kernel);
	cr_expect_not(event_of(ibs, 0)->attr.exclude_kernel);
	cr_expect(event_of(ibs, 0)->meaning.traits & MT_TRAIT_USER_ONLY);
	cr_expect(notes_mention(ibs, "-U"));
}
