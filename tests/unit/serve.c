// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <criterion/criterion.h>
#include "serve/metrics.h"

#define EXPIRY 100

struct load {
	const char *cgroup;
	__u64 events;
};

/* A period with those DRAM loads, which end with no events. */
static void add(struct mt_totals *totals, __u64 now, const struct load *loads)
{
	g_autoptr(GArray) specs = g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec));
	struct mt_profile *profile = mt_profile__new();
	union mt_label labels[MT_NR_DIMS];
	struct mt_tally *tally;

	mt_totals__needs(&(struct mt_needs){ specs });
	tally = mt_tally__new((struct mt_tally_spec *)specs->data);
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
	struct mt_totals *totals = mt_totals__new(1, EXPIRY);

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
	struct mt_totals *totals = mt_totals__new(1, EXPIRY);

	ADD(totals, 0, { "/a", 70 });
	ADD(totals, 100, { "/a", 1 }, { "/b", 900 });
	cr_expect_eq(loads_of(totals, "/a"), 71);
	ADD(totals, 200, { "/b", 3 });
	cr_expect_eq(loads_of(totals, "/a"), -1);
	cr_expect_eq(loads_of(totals, "/b"), 3);
	ADD(totals, 300, { "/a", 1 });
	cr_expect_eq(loads_of(totals, "/a"), 72);

	mt_totals__expire(totals, 300, is_not, "/b");
	cr_expect_eq(g_hash_table_size(totals->accounts), 2);
	mt_totals__free(totals);
}

Test(serve, what_is_unknown_has_no_series)
{
	struct mt_totals *totals = mt_totals__new(1, EXPIRY);
	g_autoptr(GString) text = g_string_new(NULL);

	ADD(totals, 0, { "/a", 70 });
	mt_metrics__append(text, totals);
	cr_expect_not(
		g_regex_match_simple("latency|seconds|faults|skipped|throttles|cpus|ratio|nan",
				     text->str, 0, 0),
		"%s", text->str);
	mt_totals__free(totals);
}
