// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include "profile/hot_set.h"

#define SEEDS 3

/* The weight of the page with that rank, which must not rise with it. */
typedef double (*shape_fn)(double rank, double pages);

static double even(double rank, double pages)
{
	return 1;
}

static double ninety_ten(double rank, double pages)
{
	return rank < pages / 10 ? 81 : 1;
}

static double zipf(double rank, double pages)
{
	return 1 / (rank + 1);
}

struct trial {
	shape_fn shape;
	unsigned int pages, samples;
	unsigned int spread; /* an odd factor that scatters the ranks, or 1 */
	unsigned int gap;    /* pages from one that is in use to the next */
	double sure_up_to;   /* shares up to this must have an estimate, not a bound */
};

static unsigned int rank_at(const double *sums, unsigned int count, double sum)
{
	unsigned int low = 0, high = count - 1;

	while (low < high)
		if (sums[(low + high) / 2] < sum)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	return low;
}

static struct mt_hot_set *sample(const struct trial *trial, const double *sums, unsigned int seed)
{
	g_autoptr(GArray) pages = g_array_new(FALSE, FALSE, sizeof(struct mt_hot_page));
	g_autofree unsigned int *counts = g_new0(unsigned int, trial->pages);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);

	for (unsigned int i = 0; i < trial->samples; i++)
		counts[rank_at(sums, trial->pages, g_rand_double(random) * sums[trial->pages - 1]) *
		       trial->spread % trial->pages]++;
	for (__u64 i = 0; i < trial->pages; i++) {
		struct mt_hot_page page = { i * trial->gap * MT_HOT_PAGE_BYTES, counts[i],
					    1000.0 * counts[i] };

		if (counts[i])
			g_array_append_val(pages, page);
	}
	return mt_hot_set__new((struct mt_hot_page *)pages->data, pages->len, false);
}

static void check(struct trial trial)
{
	static const double shares[] = { 0.5, 0.85, 0.9, 0.99 };
	g_autofree double *sums = g_new(double, trial.pages);

	for (unsigned int rank = 0; rank < trial.pages; rank++)
		sums[rank] = (rank ? sums[rank - 1] : 0) + trial.shape(rank, trial.pages);
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		g_autoptr(MtHotSet) set = sample(&trial, sums, seed);

		for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
			struct mt_size size = mt_hot_set__size(set, shares[i]);
			bool is_bound = size.sizing & MT_SIZING_LOWER_BOUND;
			double ratio =
				(double)size.bytes / MT_HOT_PAGE_BYTES /
				(rank_at(sums, trial.pages, shares[i] * sums[trial.pages - 1]) + 1);

			cr_expect(ratio <= 2 &&
					  (is_bound ? shares[i] > trial.sure_up_to : ratio >= 0.5),
				  "%u pages, %u samples, seed %u: %s%.2f of the truth at %g",
				  trial.pages, trial.samples, seed, is_bound ? "at least " : "",
				  ratio, shares[i]);
		}
	}
}

Test(hot_set, even_use_is_sized_however_little_is_seen)
{
	check((struct trial){ even, 256, 4000, 1, 1, 1 });
	check((struct trial){ even, 4096, 4000, 1, 1, 1 });
	check((struct trial){ even, 65536, 4000, 1, 1, 1 });
	check((struct trial){ even, 1 << 20, 4000, 1, 1, 1 });
}

Test(hot_set, pages_between_those_in_use_are_not_counted)
{
	check((struct trial){ even, 1024, 8000, 1, 16, 1 });
	check((struct trial){ even, 16384, 4000, 1, 16, 0 });
	check((struct trial){ even, 1 << 20, 600, 1, 4096, 0 });
}

Test(hot_set, a_hot_tenth)
{
	check((struct trial){ ninety_ten, 8192, 20000, 1, 1, 1 });
	check((struct trial){ ninety_ten, 16384, 4000, 1, 1, 0.9 });
	check((struct trial){ ninety_ten, 262144, 20000, 1, 1, 1 });
}

Test(hot_set, a_hot_tenth_that_is_scattered)
{
	check((struct trial){ ninety_ten, 8192, 20000, 40503, 1, 0.9 });
	check((struct trial){ ninety_ten, 65536, 20000, 40503, 1, 0.85 });
}

Test(hot_set, zipf)
{
	check((struct trial){ zipf, 32768, 20000, 1, 1, 1 });
	check((struct trial){ zipf, 32768, 20000, 40503, 1, 0.85 });
	check((struct trial){ zipf, 262144, 4000, 40503, 1, 0.5 });
}

Test(hot_set, a_census_is_not_extrapolated)
{
	const struct mt_hot_page pages[] = { { 0, 1, 1 }, { 1 << 20, 8, 8 }, { 1 << 30, 1, 1 } };
	g_autoptr(MtHotSet) set = mt_hot_set__new(pages, G_N_ELEMENTS(pages), true);

	cr_assert_eq(mt_hot_set__size(set, 0.8).bytes, MT_HOT_PAGE_BYTES);
	cr_assert_eq(mt_hot_set__size(set, 0.9).bytes, 2 * MT_HOT_PAGE_BYTES);
}
