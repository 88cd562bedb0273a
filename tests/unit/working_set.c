// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <criterion/criterion.h>
#include "profile/working_set.h"

#define KIB	1024ULL
#define MIB	(1024 * KIB)
#define GIB	(1024 * MIB)
#define SAMPLES 3500 /* ten seconds of one CPU */
#define SEEDS	12

/* Where one sample of a pattern falls. */
typedef __u64 (*pattern_fn)(GRand *random, __u64 size);

static __u64 evenly(GRand *random, __u64 size)
{
	return 0x7f0000123000 + (__u64)(g_rand_double(random) * size);
}

static struct mt_working_set estimate(pattern_fn pattern, __u64 size, __u64 samples, int seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct mt_sketch *sketch = NULL;
	struct mt_working_set set;

	do
		mt_sketch__offer(
			&sketch,
			&(struct mt_addr_sample){ .address = pattern(random, size), .cost = 1 }, 1,
			0, 8192, random);
	while (--samples);
	mt_sketch__limit(sketch, 8192);
	mt_working_set__estimate(&set, mt_sketch__at(sketch, 0), mt_sketch__count(sketch), 64);
	mt_sketch__free(sketch);
	return set;
}

static void expect_about(struct mt_size size, __u64 bytes)
{
	cr_expect(size.bytes >= bytes / 2 && size.bytes <= bytes * 3 / 2, "%llu for %llu",
		  size.bytes, bytes);
	cr_expect_not(size.sizing & MT_SIZING_LOWER_BOUND, "only a bound for %llu", bytes);
}

static double share_up_to(const struct mt_working_set *set, __u64 bytes)
{
	double share = 0;

	for (unsigned int i = 0; i < set->nr_layers; i++)
		if (set->layers[i].size.bytes <= bytes)
			share += set->layers[i].share;
	return share;
}

Test(working_set, even_use_of_any_size)
{
	for (int seed = 0; seed < SEEDS; seed++)
		for (__u64 size = 256; size <= 4 * GIB; size *= 4)
			expect_about(estimate(evenly, size, SAMPLES, seed).size, size);
}

Test(working_set, a_long_run_takes_no_more_room)
{
	expect_about(estimate(evenly, 8 * MIB, 300000, 1).size, 8 * MIB);
	expect_about(estimate(evenly, 8 * GIB, 300000, 1).size, 8 * GIB);
}

Test(working_set, too_few_samples_give_a_bound_that_holds)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		for (__u64 samples = 1; samples <= 300; samples *= 3) {
			struct mt_size size = estimate(evenly, GIB, samples, seed).size;

			cr_expect(size.sizing & MT_SIZING_LOWER_BOUND);
			cr_expect(size.bytes > 0 && size.bytes < GIB);
		}
	}
}

static __u64 half_on_a_large_table(GRand *random, __u64 size)
{
	return g_rand_boolean(random) ? evenly(random, size) : size + evenly(random, 256 * MIB);
}

Test(working_set, a_small_and_a_large_table_both_show)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		for (__u64 small = 16 * KIB; small <= 8 * MIB; small *= 8) {
			struct mt_working_set set =
				estimate(half_on_a_large_table, small, SAMPLES, seed);

			expect_about(set.size, 205 * MIB);
			cr_expect_float_eq(share_up_to(&set, 2 * small), 0.5, 0.06, "%llu", small);
			cr_expect_float_eq(share_up_to(&set, 128 * MIB), 0.5, 0.06, "%llu", small);
		}
	}
}

static __u64 with_rare_strays(GRand *random, __u64 size)
{
	return evenly(random, g_rand_int_range(random, 0, 25) ? size : 4 * GIB);
}

Test(working_set, the_last_tenth_does_not_count)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		expect_about(estimate(with_rare_strays, 16 * KIB, SAMPLES, seed).size, 16 * KIB);
		expect_about(estimate(with_rare_strays, 4 * MIB, SAMPLES, seed).size, 4 * MIB);
	}
}

static __u64 one_line_a_page(GRand *random, __u64 size)
{
	__u64 page = evenly(random, size * 64) / 4096;

	return page * 4096 + page % 64 * 64;
}

static __u64 first_line_of_each_page(GRand *random, __u64 size)
{
	return evenly(random, size * 64) & -4096ULL;
}

Test(working_set, scattered_lines_are_counted_as_lines)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		expect_about(estimate(one_line_a_page, MIB, SAMPLES, seed).size, MIB);
		expect_about(estimate(first_line_of_each_page, MIB, SAMPLES, seed).size, MIB);
	}
}

static __u64 slow_at_each_new_page(GRand *random, __u64 size)
{
	return evenly(random, size) & (g_rand_int_range(random, 0, 3) ? -4096ULL : -1ULL);
}

Test(working_set, a_scan_that_waits_at_page_starts_reads_whole_pages)
{
	for (int seed = 0; seed < SEEDS; seed++)
		expect_about(estimate(slow_at_each_new_page, GIB, 2 * SAMPLES, seed).size, GIB);
}

/* The nth line has a weight of 1/n, and a hash has scattered them. */
static __u64 scattered_zipf(GRand *random, __u64 size)
{
	__u64 rank = pow(size / 64.0, g_rand_double(random));

	return rank * 2654435761U * 64 % size;
}

Test(working_set, a_long_tail_gives_a_bound_and_not_the_size_of_its_warm_part)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		struct mt_size size = estimate(scattered_zipf, 256 * MIB, SAMPLES, seed).size;

		cr_expect(size.sizing & MT_SIZING_LOWER_BOUND, "%llu", size.bytes);
		cr_expect_lt(size.bytes, 64 * pow(256.0 * MIB / 64, 0.9));
	}
}

static __u64 one_pass(GRand *random, __u64 size)
{
	static __u64 position;

	return position += size / SAMPLES;
}

Test(working_set, one_pass_never_repeats_and_is_still_no_larger_than_it_is)
{
	expect_about(estimate(one_pass, 100 * MIB, SAMPLES, 1).size, 100 * MIB);
}

Test(working_set, cost_decides_and_not_the_number_of_samples)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct mt_addr_sample samples[SAMPLES];
	struct mt_working_set set;

	for (int i = 0; i < SAMPLES; i++)
		samples[i] = i % 16 ? (struct mt_addr_sample){ 64, .cost = 4 } :
				      (struct mt_addr_sample){ evenly(random, 16 * MIB),
							       .cost = 400, .inferred = 1 };
	mt_working_set__estimate(&set, samples, SAMPLES, 64);
	expect_about(set.size, 16 * MIB);
	cr_expect(set.size.sizing & MT_SIZING_INFERRED);
}
