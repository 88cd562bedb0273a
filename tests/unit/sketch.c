// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include "profile/sketch.h"

#define LIMIT 1000

static __u64 sum_of_addresses(const struct mt_sketch *sketch)
{
	__u64 sum = 0;

	for (unsigned int i = 0; i < mt_sketch__count(sketch); i++)
		sum += mt_sketch__at(sketch, i)->address;
	return sum;
}

Test(sketch, thinned_parts_add_up_to_just_what_the_whole_holds)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct mt_sketch *whole = NULL, *sum = NULL;

	for (__u64 size = 10; size < 30000; size *= 3) {
		struct mt_sketch *part = NULL;

		for (__u64 i = 0; i < size; i++)
			mt_sketch__offer(&part, &(struct mt_addr_sample){ g_rand_int(random) }, 1,
					 0, LIMIT, random);
		mt_sketch__add(&whole, part);
		mt_sketch__limit(part, LIMIT);
		mt_sketch__add(&sum, part);
		mt_sketch__limit(sum, LIMIT);
		mt_sketch__free(part);
	}
	mt_sketch__limit(whole, LIMIT);
	cr_expect_eq(mt_sketch__count(sum), LIMIT);
	cr_expect_eq(sum->threshold, whole->threshold);
	cr_expect_eq(sum_of_addresses(sum), sum_of_addresses(whole));
	mt_sketch__free(whole);
	mt_sketch__free(sum);
}

Test(sketch, a_cell_of_many_samples_gets_its_share)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct mt_sketch *sketch = NULL;

	mt_sketch__offer(&sketch, &(struct mt_addr_sample){ 1 }, 1000000, 0, LIMIT, random);
	for (int i = 0; i < 3000; i++)
		mt_sketch__offer(&sketch, &(struct mt_addr_sample){ 0 }, 1000, 0, LIMIT, random);
	mt_sketch__limit(sketch, LIMIT);
	cr_expect_float_eq(sum_of_addresses(sketch), LIMIT / 4.0, 45);
	cr_expect_float_eq((double)sketch->threshold / MT_PRIORITIES, LIMIT / 4e6,
			   0.1 * LIMIT / 4e6);
	mt_sketch__free(sketch);
}
