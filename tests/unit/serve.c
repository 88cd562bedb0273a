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
static void add(struct mt_ledger *ledger, __u64 now, const struct load *loads)
{
	g_autoptr(GArray) specs = g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec));
	struct mt_profile *profile = mt_profile__new();
	union mt_label labels[MT_NR_DIMS];
	struct mt_tally *tally;

	mt_ledger__needs(&(struct mt_needs){ specs });
	tally = mt_tally__new((struct mt_tally_spec *)specs->data);
	g_ptr_array_add(profile->tallies, tally);
	profile->source = MT_SOURCE_IBS;
	memset(labels, 0xff, sizeof(labels));
	labels[MT_DIM_OP].number = MT_OP_LOAD;
	labels[MT_DIM_LEVEL].number = MT_LEVEL_DRAM;
	for (; loads->events; loads++) {
		labels[MT_DIM_CGROUP] = mt_label__new(loads->cgroup);
		mt_tally__cell(tally, labels)->events += loads->events;
		mt_label__unref(labels[MT_DIM_CGROUP]);
	}
	mt_ledger__add(ledger, profile, now);
}

#define ADD(ledger, now, ...) add(ledger, now, (struct load[]){ __VA_ARGS__, {} })

/* -1 if it has no series. */
static long long loads_of(const struct mt_ledger *ledger, const char *cgroup)
{
	g_autofree char *start = g_strdup_printf("\nmemtrace_accesses_total{cgroup=\"%s\"", cgroup);
	g_autoptr(GString) text = g_string_new(NULL);
	const char *line;

	mt_metrics__append(text, ledger);
	line = strstr(text->str, start);
	return line ? g_ascii_strtoll(strchr(line, ' '), NULL, 10) : -1;
}

static bool is_not(void *dead, const char *path)
{
	return strcmp(dead, path) != 0;
}

Test(serve, the_busiest_get_the_places_and_nothing_leaves_other)
{
	struct mt_ledger *ledger = mt_ledger__new(1, EXPIRY);

	ADD(ledger, 1, { "/light", 5 }, { "/heavy", 70 }, { NULL, 300 });
	ADD(ledger, 2, { "/light", 1000 });
	cr_expect_eq(loads_of(ledger, "/heavy"), 70);
	cr_expect_eq(loads_of(ledger, "/light"), -1);
	cr_expect_eq(loads_of(ledger, "other"), 1305);

	mt_ledger__expire(ledger, EXPIRY, is_not, "/heavy");
	cr_expect_eq(loads_of(ledger, "/heavy"), 70);
	mt_ledger__expire(ledger, 1 + EXPIRY, is_not, "/heavy");
	cr_expect_eq(loads_of(ledger, "/heavy"), -1);
	ADD(ledger, 2 + EXPIRY, { "/light", 8 });
	cr_expect_eq(loads_of(ledger, "/light"), 8);
	cr_expect_eq(loads_of(ledger, "other"), 1305);
	mt_ledger__free(ledger);
}

Test(serve, an_idle_cgroup_gives_way_and_goes_on_from_where_it_was)
{
	struct mt_ledger *ledger = mt_ledger__new(1, EXPIRY);

	ADD(ledger, 0, { "/a", 70 });
	ADD(ledger, 100, { "/a", 1 }, { "/b", 900 });
	cr_expect_eq(loads_of(ledger, "/a"), 71);
	ADD(ledger, 200, { "/b", 3 });
	cr_expect_eq(loads_of(ledger, "/a"), -1);
	cr_expect_eq(loads_of(ledger, "/b"), 3);
	ADD(ledger, 300, { "/a", 1 });
	cr_expect_eq(loads_of(ledger, "/a"), 72);

	mt_ledger__expire(ledger, 300, is_not, "/b");
	cr_expect_eq(g_hash_table_size(ledger->accounts), 2);
	mt_ledger__free(ledger);
}

Test(serve, what_is_unknown_has_no_series)
{
	struct mt_ledger *ledger = mt_ledger__new(1, EXPIRY);
	g_autoptr(GString) text = g_string_new(NULL);

	ADD(ledger, 0, { "/a", 70 });
	mt_metrics__append(text, ledger);
	cr_expect_not(
		g_regex_match_simple("latency|seconds|faults|skipped|throttles|cpus|ratio|nan",
				     text->str, 0, 0),
		"%s", text->str);
	mt_ledger__free(ledger);
}
