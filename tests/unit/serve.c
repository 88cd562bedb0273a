// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <criterion/criterion.h>
#include "serve/metrics.h"

#define EXPIRY 100

struct load {
	const char *cgroup;
	__u64 events;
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
		mt_label__unref(labels[MT_DIM_CGROUP]);
	}
	mt_totals__add(totals, profile, now);
}

#define ADD(totals, now, ...) add(totals, now, (struct load[]){ __VA_ARGS__, {} })

/* -1 if it has no series. */
static long long loads_of(const struct mt_totals *totals, const char *cgroup)
{
	g_autofree char *start = g_strdup_printf("\nmemtrace_accesses_total{cgroup=\"%s\"", cgroup);
	g_autoptr(GString) text = g_string_new(NULL);
	const char *line;

	mt_metrics__append(text, totals);
	line = strstr(text->str, start);
	return line ? g_ascii_strtoll(strchr(line, ' '), NULL, 10) : -1;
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

/* Loads from eight levels and stores to three, each with a latency. */
static void add_pod(struct mt_tally *tally, int number)
{
	g_autofree char *pod = g_strdup_printf("checkout-service-7d9f8b6c5-%05d", number);
	g_autofree char *path =
		g_strdup_printf("/kubepods.slice/kubepods-burstable.slice/"
				"kubepods-burstable-pod%036d.slice/cri-containerd-%064d.scope",
				number, number);
	union mt_label labels[MT_NR_DIMS];

	memset(labels, 0xff, sizeof(labels));
	labels[MT_DIM_CGROUP] = mt_label__new(path);
	labels[MT_DIM_CONTAINER] = mt_label__new("checkout-service");
	labels[MT_DIM_POD] = mt_label__new(pod);
	labels[MT_DIM_OWNER] = mt_label__new(pod);
	labels[MT_DIM_NAMESPACE] = mt_label__new("production");
	for (int kind = 0; kind < 11; kind++) {
		labels[MT_DIM_OP].number = kind < 8 ? MT_OP_LOAD : MT_OP_STORE;
		labels[MT_DIM_LEVEL].number = MT_LEVEL_REMOTE_DRAM - kind;
		mt_cell__add_sums(
			mt_tally__cell(tally, labels),
			&(struct mt_sums){ 1, 123456789012, .latency_by_period = 1ULL << 50 }, 20);
	}
	mt_for_each_dim(dim, MT_DIMS_CGROUP)
		mt_label__unref(labels[dim]);
}

Test(serve, five_hundred_pods_fit_a_mebibyte_with_a_precise_source)
{
	struct mt_totals *totals = new_totals(0);
	struct mt_profile *profile = mt_profile__new();
	g_autoptr(GString) text = g_string_new(NULL);
	size_t longest = 0;

	profile->info = mt_source__info(MT_SOURCE_IBS);
	g_ptr_array_add(profile->tallies, mt_tally__new(&mt_totals_tally));
	for (int pod = 0; pod < 500; pod++)
		add_pod(profile->tallies->pdata[0], pod);
	mt_totals__add(totals, profile, 1);
	mt_metrics__append(text, totals);
	cr_expect_eq(totals->containers.shown->len, 1 + 500);
	mt_for_each(struct mt_subject, container, totals->containers.shown)
		longest = MAX(longest, strlen(container->labels));
	/* With room for eight lines of each container. */
	cr_expect_lt(text->len + (longest + 50) * 500 * 8, 1 << 20, "%zu", text->len);
	mt_totals__free(totals);
}

Test(serve, what_is_unknown_has_no_series)
{
	struct mt_totals *totals = new_totals(1);
	g_autoptr(GString) text = g_string_new(NULL);

	ADD(totals, 0, { "/a", 70 });
	mt_metrics__append(text, totals);
	cr_expect_not(
		g_regex_match_simple("latency|seconds|faults|skipped|throttles|cpus|ratio|nan",
				     text->str, 0, 0),
		"%s", text->str);
	mt_totals__free(totals);
}
