// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include "profile/tally.h"

static void add(struct mt_tally *tally, const char *cgroup, __u64 line, __u64 period, __u64 weight)
{
	union mt_label labels[MT_NR_DIMS] = {
		[MT_DIM_CGROUP] = mt_label__new(cgroup),
		[MT_DIM_LINE] = MT_LABEL(line),
	};
	struct mt_sums sums = { 1, period, period * period, 0, weight, weight * period };

	mt_cell__add_sums(mt_tally__cell(tally, labels), &sums, mt_latency_bucket(weight));
	mt_label__unref(labels[MT_DIM_CGROUP]);
}

static struct mt_tally *by_cgroup_and_line(unsigned int max_rows)
{
	return mt_tally__new(&(struct mt_tally_spec){ .dims = MT_DIM(CGROUP) | MT_DIM(LINE),
						      .kept = MT_DIM(CGROUP),
						      .max_rows = max_rows });
}

Test(tally, folding_keeps_totals_cgroups_and_heavy_rows)
{
	g_autoptr(MtTally) tally = by_cgroup_and_line(1000);
	g_autoptr(MtTally) cgroups = NULL, lines = NULL;

	for (__u64 i = 0; i < 100000; i++)
		add(tally, i % 2 ? "/odd" : "/even", i % 100 ? i + 1000 : 7, 1, 0);
	cr_assert_leq(tally->rows->len, 1000);
	cr_assert_gt(mt_tally__folded(tally, MT_DIM(LINE)), 90000);
	cr_assert_eq(mt_tally__folded(tally, MT_DIM(CGROUP)), 0);

	cgroups = mt_tally__group(tally, MT_DIM(CGROUP));
	cr_assert_eq(cgroups->rows->len, 2);
	mt_for_each_row(row, cgroups)
		cr_assert_eq(row->cell.samples, 50000);
	lines = mt_tally__group(tally, MT_DIM(LINE));
	cr_assert_eq(mt_tally__cell(lines, (union mt_label[MT_NR_DIMS]){ [MT_DIM_LINE] = { 7 } })
			     ->samples,
		     1000);
}

Test(tally, more_cgroups_than_rows_stay_bounded)
{
	g_autoptr(MtTally) tally = by_cgroup_and_line(100);
	g_autoptr(MtTally) all = NULL;

	for (int i = 0; i < 5000; i++) {
		g_autofree char *name = g_strdup_printf("/%d", i);

		add(tally, name, 0, 3, 0);
	}
	cr_assert_leq(tally->rows->len, 100);
	all = mt_tally__group(tally, 0);
	cr_assert_eq(((struct mt_row *)all->rows->pdata[0])->cell.events, 15000);
}

static void expect_same_rows(const struct mt_tally *one, const struct mt_tally *other)
{
	cr_assert_eq(one->rows->len, other->rows->len);
	mt_for_each_row(row, one) {
		const struct mt_row *same = mt_tally__find(other, row);

		cr_assert(same && same->cell.events == row->cell.events);
		cr_assert_eq(mt_cell__wait(&same->cell), mt_cell__wait(&row->cell));
	}
}

Test(tally, a_batch_folds_as_its_rows_would_one_by_one)
{
	g_autoptr(MtTally) all = by_cgroup_and_line(0), batched = by_cgroup_and_line(50),
			   singly = by_cgroup_and_line(50);
	union mt_label labels[MT_NR_DIMS];

	for (__u64 i = 0; i < 5000; i++)
		add(all, i % 3 ? "/a" : "/b", i * i % 1009, i + 1, i % 300 + 1);
	mt_tally__add(batched, all);
	mt_for_each_row(row, all) {
		mt_row__labels(row, labels);
		mt_cell__add(mt_tally__cell(singly, labels), &row->cell);
	}
	cr_assert_gt(mt_tally__folded(batched, MT_DIM(LINE)), 0);
	expect_same_rows(batched, singly);
}

Test(cell, latency_weighs_by_period_and_skips_unmeasured_samples)
{
	g_autoptr(MtTally) tally = by_cgroup_and_line(0);
	const struct mt_cell *cell;

	add(tally, "/", 0, 98, 40);
	add(tally, "/", 0, 2, 1000);
	add(tally, "/", 0, 5000, 0);
	cell = &((struct mt_row *)tally->rows->pdata[0])->cell;
	cr_assert_eq(cell->latency_samples, 2);
	cr_assert_eq(cell->latency_sum, 1040);
	cr_assert_float_eq(mt_cell__mean_latency(cell), 59.2, 1e-9);
	cr_assert_float_eq(mt_cell__latency_quantile(cell, 0.5), 40, 1e-9);
	cr_assert_float_eq(mt_cell__latency_quantile(cell, 0.99), 1000, 1e-9);
}

Test(cell, buckets_are_at_most_a_quarter_wide)
{
	cr_assert_eq(mt_latency_bucket(0), 0);
	cr_assert_lt(mt_latency_bucket(~0ULL), MT_LATENCY_BUCKETS);
	for (unsigned int bucket = 1; bucket <= mt_latency_bucket(~0ULL); bucket++) {
		__u64 least = mt_bucket__floor(bucket), most = mt_bucket__floor(bucket + 1) - 1;

		cr_assert_eq(mt_latency_bucket(least), bucket);
		cr_assert_eq(mt_latency_bucket(most), bucket);
		cr_assert_leq(most - least, least / 4);
	}
}
