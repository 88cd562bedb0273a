// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <criterion/criterion.h>
#include "profile/gauge.h"
#include "profile/merge.h"
#include "serve/figures.h"
#include "serve/gauges.h"
#include "serve/metrics.h"

#define EXPIRY 100

struct load {
	const char *cgroup;
	__u64 events, samples;
};

static struct mt_totals *new_totals(unsigned int max_shown)
{
	struct mt_source_info source = mt_source__info(MT_SOURCE_IBS);

	return mt_totals__new(&source, max_shown, EXPIRY);
}

/* A period with those DRAM loads, which end with no events. */
static void add(struct mt_totals *totals, __u64 now, const struct load *loads)
{
	struct mt_profile *profile = mt_profile__new();
	union mt_label labels[MT_NR_DIMS];
	struct mt_tally *tally;

	tally = mt_tally__new(&mt_totals_tally);
	g_ptr_array_add(profile->tallies, tally);
	profile->info = mt_source__info(MT_SOURCE_IBS);
	memset(labels, 0xff, sizeof(labels));
	labels[MT_DIM_OP].number = MT_OP_LOAD;
	labels[MT_DIM_LEVEL].number = MT_LEVEL_DRAM;
	for (; loads->events; loads++) {
		labels[MT_DIM_CGROUP] = mt_label__new(loads->cgroup);
		mt_tally__cell(tally, labels)->events += loads->events;
		mt_tally__cell(tally, labels)->samples += loads->samples;
		mt_label__unref(labels[MT_DIM_CGROUP]);
	}
	mt_totals__add(totals, profile, now);
}

#define ADD(totals, now, ...) add(totals, now, (struct load[]){ __VA_ARGS__, {} })

/* -1 if there is no such series. */
static double value_in(const struct mt_totals *totals, struct mt_scrape scrape, const char *name,
		       const char *cgroup)
{
	g_autofree char *start = g_strdup_printf("\nmemtrace_%s{cgroup=\"%s\"", name, cgroup);
	g_autoptr(GString) text = g_string_new(NULL);
	const char *line;

	scrape.text = text;
	mt_metrics__append(&scrape, totals);
	line = strstr(text->str, start);
	return line ? g_ascii_strtod(strchr(line, ' '), NULL) : -1;
}

static double loads_of(const struct mt_totals *totals, const char *cgroup)
{
	return value_in(totals, (struct mt_scrape){}, "accesses_total", cgroup);
}

static bool is_not(void *dead, const char *path)
{
	return strcmp(dead, path) != 0;
}

Test(serve, the_busiest_get_the_places_and_nothing_leaves_other)
{
	struct mt_totals *totals = new_totals(1);

	ADD(totals, 1, { "/light", 5 }, { "/heavy", 70 }, { NULL, 300 });
	ADD(totals, 2, { "/light", 1000 });
	cr_expect_eq(loads_of(totals, "/heavy"), 70);
	cr_expect_eq(loads_of(totals, "/light"), -1);
	cr_expect_eq(loads_of(totals, "other"), 1305);

	mt_totals__expire(totals, EXPIRY, is_not, "/heavy");
	cr_expect_eq(loads_of(totals, "/heavy"), 70);
	mt_totals__expire(totals, 1 + EXPIRY, is_not, "/heavy");
	cr_expect_eq(loads_of(totals, "/heavy"), -1);
	ADD(totals, 2 + EXPIRY, { "/light", 8 });
	cr_expect_eq(loads_of(totals, "/light"), 8);
	cr_expect_eq(loads_of(totals, "other"), 1305);
	mt_totals__free(totals);
}

Test(serve, an_idle_cgroup_gives_way_and_goes_on_from_where_it_was)
{
	struct mt_totals *totals = new_totals(1);

	ADD(totals, 0, { "/a", 70 });
	ADD(totals, 100, { "/a", 1 }, { "/b", 900 });
	cr_expect_eq(loads_of(totals, "/a"), 71);
	ADD(totals, 200, { "/b", 3 });
	cr_expect_eq(loads_of(totals, "/a"), -1);
	cr_expect_eq(loads_of(totals, "/b"), 3);
	ADD(totals, 300, { "/a", 1 });
	cr_expect_eq(loads_of(totals, "/a"), 72);

	mt_totals__expire(totals, 300, is_not, "/b");
	cr_expect_eq(g_hash_table_size(totals->cgroups.subjects), 2);
	mt_totals__free(totals);
}

Test(serve, a_busy_newcomer_takes_the_place_of_the_lightest)
{
	struct mt_totals *totals = new_totals(2);

	ADD(totals, 1, { "/light", 50, 5 }, { "/heavy", 700, 70 });
	ADD(totals, 2, { "/alike", 60, 30 });
	cr_expect_eq(loads_of(totals, "/light"), 50);
	ADD(totals, 3, { "/busy", 300, 30 });
	cr_expect_eq(loads_of(totals, "/busy"), 300);
	cr_expect_eq(loads_of(totals, "/heavy"), 700);
	cr_expect_eq(loads_of(totals, "/light"), -1);
	cr_expect_eq(loads_of(totals, "other"), 60);
	mt_totals__free(totals);
}

Test(serve, a_counter_that_is_new_to_prometheus_starts_from_zero)
{
	struct mt_scrape first = { .is_stored = true }, next = { NULL, true, true };
	struct mt_totals *totals = new_totals(9);

	ADD(totals, 1, { "/old", 70 });
	cr_expect_eq(value_in(totals, first, "accesses_total", "/old"), 70);
	ADD(totals, 2, { "/new", 5 });
	cr_expect_eq(loads_of(totals, "/new"), 5);
	cr_expect_eq(value_in(totals, next, "accesses_total", "/new"), 0);
	cr_expect_eq(value_in(totals, next, "accesses_total", "/new"), 5);
	cr_expect_eq(value_in(totals, next, "accesses_total", "/old"), 70);
	mt_totals__free(totals);
}

Test(serve, gauges_are_those_of_the_cgroup_and_counters_start_at_the_first_reading)
{
	struct mt_totals *totals = new_totals(9);
	struct mt_scrape scrape = {};

	ADD(totals, 1, { "/web", 70 }, { "/absent", 1 });
	mt_gauges__read(&totals->containers, "tests/fixtures/gauges", 71, 2);
	cr_expect_eq(value_in(totals, scrape, "huge_page_ratio", "/web"), 0.375);
	cr_expect_eq(value_in(totals, scrape, "resctrl_occupancy_bytes", "/web"), 4096);
	cr_expect_eq(value_in(totals, scrape, "memory_pressure_seconds_total", "/web"), 0);
	cr_expect_eq(value_in(totals, scrape, "memory_pressure_seconds_total", "/absent"), -1);
	mt_totals__free(totals);
}

static void add_access(struct mt_profile *period, union mt_label *labels, GRand *random,
		       __u64 value)
{
	struct mt_sums sums = { 1, 1234567890, .latency_sum = value,
				.latency_by_period = value * 1234567890 };

	mt_for_each(struct mt_tally, tally, period->tallies) {
		struct mt_cell *cell;

		if (!(tally->spec.dims & MT_DIM(OBSERVATION)) ==
		    mt_label__known(labels[MT_DIM_OBSERVATION]))
			continue;
		cell = mt_tally__cell(tally, labels);
		mt_cell__add_sums(cell, &sums, value ? mt_latency_bucket(value) : 0);
		if (tally->spec.addresses.max)
			mt_sketch__offer(
				&cell->addresses,
				&(struct mt_addr_sample){ 64ULL * g_rand_int_range(random, 0, 16),
							  .cost = 1 },
				1, 0, 8192, random);
	}
}

/* It waits for memory. A precise source sees loads from eight levels, and stores to three. */
static void add_pod(struct mt_profile *period, int number, GRand *random)
{
	static const enum mt_observation slow[] = { MT_OBSERVED_NEAR_SLOW, MT_OBSERVED_BOTH_SLOW,
						    MT_OBSERVED_FULL_SLOW };
	g_autofree char *pod = g_strdup_printf("checkout-service-7d9f8b6c5-%05d", number);
	g_autofree char *path =
		g_strdup_printf("/kubepods.slice/kubepods-burstable.slice/"
				"kubepods-burstable-pod%036d.slice/cri-containerd-%064d.scope",
				number, number);
	bool is_timer = period->info.id == MT_SOURCE_TIMER;
	union mt_label labels[MT_NR_DIMS];

	memset(labels, 0xff, sizeof(labels));
	labels[MT_DIM_CGROUP] = mt_label__new(path);
	labels[MT_DIM_CONTAINER] = mt_label__new("checkout-service");
	labels[MT_DIM_POD] = mt_label__new(pod);
	labels[MT_DIM_OWNER] = mt_label__new(pod);
	labels[MT_DIM_NAMESPACE] = mt_label__new("production");
	labels[MT_DIM_ADDRESS_SPACE].number = labels[MT_DIM_OFFSET].number = 1 + number;
	if (is_timer)
		labels[MT_DIM_ACTIVITY].number = MT_ACTIVITY_MEMORY;
	for (int i = 0; i < 66; i++) {
		labels[MT_DIM_OP].number = i % 11 < 8 ? MT_OP_LOAD : MT_OP_STORE;
		labels[MT_DIM_LEVEL].number =
			is_timer ? MT_LEVEL_UNKNOWN : MT_LEVEL_REMOTE_DRAM - i % 11;
		add_access(period, labels, random, is_timer ? 0 : 300);
	}
	for (int i = 0; is_timer && i < 180; i++) {
		labels[MT_DIM_OBSERVATION].number = slow[i % 3];
		add_access(period, labels, random, 200);
	}
	mt_for_each_dim(dim, MT_DIMS_CGROUP)
		mt_label__unref(labels[dim]);
}

static struct mt_profile *period_of_pods(enum mt_source source, int count)
{
	struct mt_needs needs = { g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec)) };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct mt_profile *period = mt_profile__new();

	period->info = mt_source__info(source);
	period->info.has |= MT_HAS_CLOCK;
	period->duration_s = 10;
	mt_figures__needs(&needs, false);
	for (unsigned int i = 0; i < needs.tallies->len; i++) {
		struct mt_tally_spec spec = mt_profile__observed_spec(
			period, &g_array_index(needs.tallies, struct mt_tally_spec, i));

		if (mt_profile__has(period, spec.needs) && !spec.gauge &&
		    !mt_profile__observed(period, &spec))
			g_ptr_array_add(period->tallies, mt_tally__new(&spec));
	}
	g_array_unref(needs.tallies);
	for (int pod = 0; pod < count; pod++)
		add_pod(period, pod, random);
	return period;
}

/* After three periods, with pressure and huge pages. */
static GString *scrape_of_pods(enum mt_source source, int count)
{
	g_autoptr(MtProfile) period = period_of_pods(source, count);
	g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(mt_totals_tally));
	struct mt_totals *totals = mt_totals__new(&period->info, 0, EXPIRY);
	GString *text = g_string_new(NULL);

	g_array_append_val(own, mt_totals_tally);
	for (int now = 1; now <= 3; now++) {
		mt_totals__add(totals, mt_profile__project(period, own), now);
		g_string_truncate(text, 0);
		mt_metrics__append(&(struct mt_scrape){ text }, totals);
		cr_expect_lt(text->len, 1 << 20, "%zu", text->len);
		mt_figures__add(totals, period);
		for (unsigned int i = 0; i < 2 * totals->containers.shown->len; i++)
			mt_subject__add_figure(totals->containers.shown->pdata[i / 2],
					       mt_gauges[i % 2], 0.123456);
	}
	mt_totals__add(totals, mt_profile__project(period, own), 4);
	g_string_truncate(text, 0);
	mt_metrics__append(&(struct mt_scrape){ text }, totals);
	cr_expect_lt(text->len, 1 << 20, "%zu", text->len);
	mt_totals__free(totals);
	return text;
}

/* The lines that start so, and name a pod. */
static int pods_with(const GString *text, const char *start)
{
	g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
	int count = 0;

	for (char **line = lines; *line; line++)
		count += g_str_has_prefix(*line, start) && strstr(*line, "pod=");
	return count;
}

static void expect_all_pods(const GString *text, const char *const *names)
{
	for (; *names; names++)
		cr_expect_eq(pods_with(text, *names), 500, "%s: %d", *names,
			     pods_with(text, *names));
}

Test(serve, five_hundred_pods_fit_a_mebibyte_with_the_timer)
{
	static const char *const names[] = { "memtrace_cpu_seconds",
					     "memtrace_wait_seconds",
					     "memtrace_latency",
					     "memtrace_traffic_bytes",
					     "memtrace_traffic_unknown",
					     "memtrace_working_set",
					     "memtrace_cause_cost",
					     "memtrace_memory_pressure",
					     "memtrace_huge",
					     NULL };
	g_autoptr(GString) many = scrape_of_pods(MT_SOURCE_TIMER, 500);
	g_autoptr(GString) fewer = scrape_of_pods(MT_SOURCE_TIMER, 350);

	expect_all_pods(many, names);
	cr_expect_eq(pods_with(fewer, "memtrace_cpu_seconds_total{cgroup="), 350);
}

Test(serve, five_hundred_pods_fit_a_mebibyte_with_a_precise_source)
{
	static const char *const names[] = { "memtrace_wait_cycles", "memtrace_latency",
					     "memtrace_traffic", "memtrace_working_set", NULL };
	g_autoptr(GString) many = scrape_of_pods(MT_SOURCE_IBS, 500);
	g_autoptr(GString) fewer = scrape_of_pods(MT_SOURCE_IBS, 140);

	expect_all_pods(many, names);
	cr_expect_geq(pods_with(many, "memtrace_access_latency_cycles_sum"), 2 * 80, "%d",
		      pods_with(many, "memtrace_access_latency_cycles_sum"));
	cr_expect_eq(pods_with(fewer, "memtrace_access_latency_cycles_sum"), 2 * 140);
}

Test(serve, what_is_unknown_has_no_series)
{
	struct mt_totals *totals = new_totals(1);
	g_autoptr(GString) text = g_string_new(NULL);

	ADD(totals, 0, { "/a", 70 });
	mt_metrics__append(&(struct mt_scrape){ text }, totals);
	cr_expect_not(
		g_regex_match_simple("latency|seconds|faults|skipped|throttles|cpus|ratio|nan",
				     text->str, 0, 0),
		"%s", text->str);
	mt_totals__free(totals);
}
