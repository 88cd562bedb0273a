// SPDX-License-Identifier: GPL-2.0
/* The estimates for a site, from made-up observations. */
#include <math.h>
#include <criterion/criterion.h>
#include "view/site_wait.h"

#define DRAM_NS 100
#define WALK_NS 80

static struct mt_observations all;
static struct mt_site_wait found;

static void clear(void)
{
	mt_observations__clear(&all);
}

TestSuite(site_wait, .fini = clear);

static void observe(enum mt_observation kind, __u64 count, __u64 value)
{
	struct mt_sums sums = { count, count, .latency_sum = count * value,
				.latency_by_period = count * value };

	mt_cell__add_sums(&all.cells[kind], &sums, mt_latency_bucket(value));
}

/* Of 100 reads of each kind, so many are slow. Those that are both are the fewest possible. */
static void reads(__u64 near, __u64 late, __u64 walk_ns)
{
	__u64 both = MAX(near + late, 100) - 100;

	observe(MT_OBSERVED_NEAR_FAST, 100 - near, MT_OBSERVED_BIAS_NS);
	observe(MT_OBSERVED_NEAR_SLOW, near, MT_OBSERVED_BIAS_NS + DRAM_NS);
	observe(MT_OBSERVED_LINE_FAST, 100 - late, MT_OBSERVED_BIAS_NS);
	observe(MT_OBSERVED_LINE_SLOW, late - both, MT_OBSERVED_BIAS_NS + DRAM_NS);
	observe(MT_OBSERVED_BOTH_SLOW, both, MT_OBSERVED_BIAS_NS + DRAM_NS);
	observe(walk_ns ? MT_OBSERVED_FULL_SLOW : MT_OBSERVED_FULL_FAST, 100 - late,
		MT_OBSERVED_BIAS_NS + walk_ns);
	observe(MT_OBSERVED_FULL_SLOW, late, MT_OBSERVED_BIAS_NS + DRAM_NS + walk_ns);
}

/* On a machine whose cores read 20 bytes a nanosecond. */
static void pairs(enum mt_observation direction, __u64 count, __u64 bytes_per_ns)
{
	observe(direction, count, 1000 * bytes_per_ns);
	observe(MT_OBSERVED_BANDWIDTH, count, 20000);
}

static bool estimate(struct mt_shape shape, bool is_mixed)
{
	return mt_site_wait__estimate(&all, &(struct mt_site_facts){ shape, 1 << 20, is_mixed },
				      &found);
}

#define expect_near(value, expected) cr_expect_float_eq(value, expected, 0.01, "%g", value)

Test(site_wait, a_chase_takes_its_line_and_its_page_walk)
{
	reads(100, 100, WALK_NS);
	cr_assert(estimate((struct mt_shape){ .traits = MT_SITE_DEPENDENT }, false));
	cr_expect_eq(found.pattern, MT_PATTERN_CHASE);
	expect_near(found.latency_ns, DRAM_NS + WALK_NS);
	expect_near(found.translation_ns, WALK_NS);
	expect_near(found.bytes_per_ns, 64.0 / (DRAM_NS + WALK_NS));
	cr_expect(found.dram_share == 1 && !found.bytes_are_at_least);
}

Test(site_wait, a_stream_that_never_turns_back_may_vary_in_speed)
{
	reads(0, 100, 0);
	pairs(MT_OBSERVED_FORWARD, 8, 7);
	pairs(MT_OBSERVED_FORWARD, 16, 18);
	cr_assert(estimate((struct mt_shape){ .stride = 64 }, false));
	cr_expect(found.bytes_per_ns > 15 && found.wait_share == 1 && !found.bytes_are_at_least);
}

Test(site_wait, page_walks_alone_are_a_wait_but_not_for_dram)
{
	reads(100, 0, WALK_NS);
	cr_assert(estimate((struct mt_shape){}, false));
	cr_expect(found.dram_share == 0 && found.wait_share == 1);
	expect_near(found.translation_ns, WALK_NS);
}

Test(site_wait, a_window_has_first_touches_only)
{
	reads(10, 100, WALK_NS);
	cr_assert(estimate((struct mt_shape){}, false));
	cr_expect(found.pattern == MT_PATTERN_RESIDENT && found.wait_share == 0);
	expect_near(found.first_touch_share, 0.1);
}

Test(site_wait, a_mix_of_windows_and_lone_hot_lines_does_not_wait)
{
	reads(50, 50, 0);
	cr_assert(estimate((struct mt_shape){}, true));
	cr_expect_eq(found.dram_share, 0);
	cr_assert(estimate((struct mt_shape){}, false));
	expect_near(found.dram_share, 0.5);
}

Test(site_wait, lines_that_never_repeat_are_beyond_l2)
{
	reads(0, 0, 0);
	observe(MT_OBSERVED_NEW_LINE, 400, 200);
	cr_assert(estimate((struct mt_shape){}, false));
	cr_expect(found.pattern == MT_PATTERN_RANDOM && found.dram_share == 0);
	observe(MT_OBSERVED_KNOWN_LINE, 20, 200);
	cr_assert(estimate((struct mt_shape){}, false));
	cr_expect_eq(found.pattern, MT_PATTERN_RESIDENT);
}

Test(site_wait, a_stream_moves_during_all_of_its_loop)
{
	reads(0, 100, 0);
	cr_expect_not(estimate((struct mt_shape){ .stride = 64 }, false), "its speed is unknown");
	pairs(MT_OBSERVED_FORWARD, 20, 16);
	observe(MT_OBSERVED_ELSEWHERE, 20, 1);
	cr_assert(estimate((struct mt_shape){ .stride = 64 }, false));
	cr_expect(found.pattern == MT_PATTERN_STREAM && found.dram_share == 1);
	expect_near(found.bytes_per_ns, 32);
}

Test(site_wait, a_slow_stream_does_not_wait_and_a_stride_skips_lines)
{
	reads(0, 100, 0);
	pairs(MT_OBSERVED_BACKWARD, 20, 4);
	cr_assert(estimate((struct mt_shape){ .stride = 256, .used_bytes = 8 }, false));
	cr_expect(found.pattern == MT_PATTERN_STRIDE && found.dram_share == 0);
	expect_near(found.bytes_per_ns, 1);
}

Test(site_wait, moves_in_both_directions_are_no_stream)
{
	reads(100, 100, 0);
	pairs(MT_OBSERVED_FORWARD, 14, 16);
	pairs(MT_OBSERVED_BACKWARD, 6, 16);
	cr_assert(estimate((struct mt_shape){}, false));
	cr_expect(found.pattern == MT_PATTERN_RANDOM && found.bytes_are_at_least);
}

Test(site_wait, too_few_probes_measure_nothing)
{
	observe(MT_OBSERVED_NEAR_SLOW, 6, 200);
	observe(MT_OBSERVED_BOTH_SLOW, 3, 200);
	observe(MT_OBSERVED_FULL_SLOW, 3, 200);
	cr_expect_not(estimate((struct mt_shape){}, true));
}

Test(site_wait, a_short_stride_takes_no_longer_than_its_round)
{
	reads(80, 100, WALK_NS);
	cr_assert(estimate((struct mt_shape){ .stride = 192, .used_bytes = 4 }, false));
	cr_expect(isnan(found.latency_ns) && found.dram_share > 0.5);
	pairs(MT_OBSERVED_FORWARD, 20, 12);
	cr_assert(estimate((struct mt_shape){ .stride = 192, .used_bytes = 4 }, false));
	expect_near(found.latency_ns, 16);
}
