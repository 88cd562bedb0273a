// SPDX-License-Identifier: GPL-2.0
/* The rule on generated profiles, since whether two CPUs of a guest share a cache is chance. */
#include <criterion/criterion.h>
#include "profile/function_sets.h"
#include "profile/shape.h"
#include "profile/step.h"
#include "view/causes/causes.h"
#include "view/timeline.h"

#define STEPS	20
#define EPOCH_S 1800000000ULL
#define MIB	(1ULL << 20)
#define SEEDS	5

/* What one container does in each second: '.' is nothing, and a digit the tenths that miss. */
struct role {
	const char *name, *misses;
	__u64 bytes, bytes_if_slow; /* its set; the second only if it changes */
	__u64 loads;		    /* a second */
	unsigned int cache;
	/* For the timer. */
	bool streams;
	unsigned int pairs; /* a second */
	const char *walks;  /* the tenths of late reads whose page walks are slow */
};

static void label(union mt_label *labels, const struct role *role, __u64 start_ns)
{
	memset(labels, 0xff, MT_NR_DIMS * sizeof(*labels));
	labels[MT_DIM_OWNER] = labels[MT_DIM_SYM] = mt_label__new(role->name);
	labels[MT_DIM_OP].number = MT_OP_LOAD;
	labels[MT_DIM_MOMENT] =
		mt_step__label((struct mt_step){ start_ns, start_ns + MT_NS_PER_S });
	labels[MT_DIM_LAST_CACHE].number = role->cache;
	labels[MT_DIM_ADDRESS_SPACE].number = g_str_hash(role->name);
}

static void add_sample(struct mt_profile *profile, const union mt_label *labels,
		       const struct mt_sums *sums, GRand *random, __u64 bytes)
{
	__u64 time_ms = mt_step__of(labels[MT_DIM_MOMENT]).start_ns / MT_NS_PER_MS + 500;

	mt_for_each(struct mt_tally, tally, profile->tallies) {
		struct mt_cell *cell;

		if (tally->spec.dims & MT_DIM(OBSERVATION))
			continue;
		cell = mt_tally__cell(tally, labels);
		mt_cell__add_sums(cell, sums,
				  sums->latency_sum ? mt_latency_bucket(sums->latency_sum) : 0);
		if (tally->spec.addresses.max)
			mt_sketch__offer(
				&cell->addresses,
				&(struct mt_addr_sample){ g_rand_double(random) * (double)bytes,
							  .time_ms = time_ms, .cost = 1 },
				1, 0, 8192, random);
	}
}

static void add_load(struct mt_profile *profile, GRand *random, const struct role *role, int step)
{
	__u64 start_ns = (EPOCH_S + step) * MT_NS_PER_S, period = role->loads / 200;
	bool misses = g_rand_int_range(random, 0, 10) < role->misses[step] - '0';
	__u64 cycles = misses ? 400 : 40, bytes = role->misses[step] > '4' && role->bytes_if_slow ?
							  role->bytes_if_slow :
							  role->bytes;
	struct mt_sums sums = { 1, period, .latency_sum = cycles,
				.latency_by_period = cycles * period };
	union mt_label labels[MT_NR_DIMS];

	label(labels, role, start_ns);
	labels[MT_DIM_LEVEL].number = misses ? MT_LEVEL_DRAM : MT_LEVEL_L3;
	add_sample(profile, labels, &sums, random, bytes);
	mt_label__unref(labels[MT_DIM_OWNER]);
}

static void observe(struct mt_profile *profile, union mt_label *labels, enum mt_observation kind,
		    __u64 value)
{
	struct mt_tally *probes = mt_profile__observed(profile, &mt_timeline_waits.probes);

	labels[MT_DIM_OBSERVATION].number = kind;
	mt_cell__add_sums(
		mt_tally__cell(probes, labels),
		&(struct mt_sums){ 1, 1, .latency_sum = value, .latency_by_period = value },
		mt_latency_bucket(value));
}

static void add_probes(struct mt_profile *profile, GRand *random, const struct role *role, int step,
		       union mt_label *labels)
{
	const __u64 times[] = { MT_OBSERVED_BIAS_NS + 12, MT_OBSERVED_BIAS_NS + 150 };

	for (int i = 0; i < 16; i++) {
		bool near = !role->streams &&
			    g_rand_int_range(random, 0, 10) < role->misses[step] - '0';
		bool late = g_rand_int_range(random, 0, 10) < role->misses[step] - '0';
		bool full = late || (role->walks &&
				     g_rand_int_range(random, 0, 10) < role->walks[step] - '0');

		observe(profile, labels, MT_OBSERVED_NEAR_FAST + near, times[near]);
		if (i % 2)
			observe(profile, labels, MT_OBSERVED_FULL_FAST + full, times[full]);
		else
			observe(profile, labels, MT_OBSERVED_LINE_FAST + late + (late && near),
				times[late]);
	}
	for (unsigned int i = 0; i < role->pairs; i++) {
		observe(profile, labels, MT_OBSERVED_FORWARD, 15000);
		observe(profile, labels, MT_OBSERVED_BANDWIDTH, 20000);
	}
}

/* A second at 50 Hz. */
static void add_ticks(struct mt_profile *profile, GRand *random, const struct role *role, int step)
{
	__u64 start_ns = (EPOCH_S + step) * MT_NS_PER_S;
	union mt_label labels[MT_NR_DIMS];

	label(labels, role, start_ns);
	labels[MT_DIM_ACTIVITY].number = MT_ACTIVITY_MEMORY;
	labels[MT_DIM_OFFSET].number = 1;
	labels[MT_DIM_SHAPE] =
		mt_shape__label(role->streams ? &(struct mt_site){ .stride = 64 } :
						&(struct mt_site){ .traits = MT_SITE_DEPENDENT });
	for (int i = 0; i < 50; i++)
		add_sample(profile, labels, &(struct mt_sums){ 1, MT_NS_PER_S / 50 }, random,
			   role->bytes);
	add_probes(profile, random, role, step, labels);
	mt_label__unref(labels[MT_DIM_OWNER]);
}

static struct mt_profile *generate(enum mt_source source, const struct role *roles, int seed)
{
	struct mt_origin origin = { .start_ns = EPOCH_S * MT_NS_PER_S,
				    .end_ns = (EPOCH_S + STEPS) * MT_NS_PER_S };
	struct mt_needs needs = { g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec)) };
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct mt_profile *profile = mt_profile__new();

	profile->info = mt_source__info(source);
	profile->info.has |= MT_HAS_CLOCK;
	profile->duration_s = STEPS;
	g_array_append_val(profile->origins, origin);
	mt_causes__needs(&mt_view_timeline, &(struct mt_request){}, &needs);
	for (unsigned int i = 0; i < needs.tallies->len; i++) {
		const struct mt_tally_spec *spec =
			&g_array_index(needs.tallies, struct mt_tally_spec, i);

		if (mt_profile__has(profile, spec->needs) && !mt_profile__get(profile, spec))
			g_ptr_array_add(profile->tallies, mt_tally__new(spec));
	}
	g_array_unref(needs.tallies);
	for (; roles->name; roles++)
		for (int step = 0; step < STEPS; step++) {
			if (roles->misses[step] == '.')
				continue;
			if (source == MT_SOURCE_TIMER)
				add_ticks(profile, random, roles, step);
			for (int i = 0; source != MT_SOURCE_TIMER && i < 200; i++)
				add_load(profile, random, roles, step);
		}
	return profile;
}

/* @expected lists "victim<suspect", costliest first. */
static void expect_causes(enum mt_source source, const char *expected, const struct role *roles)
{
	setenv("TZ", "UTC", 1);
	for (int seed = 0; seed < SEEDS; seed++) {
		g_autoptr(MtProfile) profile = generate(source, roles, seed);
		g_autoptr(MtReport) report = mt_report__new(profile, "timeline");
		g_autoptr(GString) found = g_string_new(NULL);

		mt_causes__find(&mt_view_timeline, &(struct mt_request){}, report);
		mt_for_each(struct mt_cause, cause, report->causes) {
			g_string_append_printf(
				found, "%s%s<%s", found->len ? " " : "", cause->owner,
				cause->suspect				     ?:
					strstr(cause->fix, "another tenant") ? "nobody" :
									       "unsure");
			cr_expect(strstr(cause->evidence, "08:00:10"), "%s", cause->evidence);
		}
		cr_expect_str_eq(found->str, expected);
	}
}

#define EXPECT_CAUSES(expected, ...) \
	expect_causes(MT_SOURCE_PEBS, expected, (struct role[]){ __VA_ARGS__, {} })
#define EXPECT_OF_TIMER(expected, ...) \
	expect_causes(MT_SOURCE_TIMER, expected, (struct role[]){ __VA_ARGS__, {} })
#define SLOWED "00000000008888888888"
#define STARTS "..........9999999999"
#define STEADY "99999999999999999999"
#define VICTIM(name, misses)                            \
	{                                               \
		name, misses, 4 * MIB, .loads = 5000000 \
	}
#define STREAMER(name, misses, ...)                                       \
	{                                                                 \
		name, misses, 4096 * MIB, .loads = 200000000, __VA_ARGS__ \
	}

Test(evicted, the_suspect_is_the_one_whose_traffic_moves_with_the_latency)
{
	EXPECT_CAUSES("web<backup", VICTIM("web", SLOWED), STREAMER("backup", STARTS),
		      STREAMER("steady", STEADY), STREAMER("early", "99999999............"),
		      { "compute", "..........0000000000", 4096, .loads = 1000 });
	EXPECT_CAUSES("web<backup", VICTIM("web", "00000000008888800000"),
		      STREAMER("backup", "..........99999....."));
}

Test(evicted, where_nothing_explains_it_nobody_is_named)
{
	EXPECT_CAUSES("web<nobody", VICTIM("web", SLOWED), STREAMER("steady", STEADY),
		      { "compute", "..........0000000000", 4096, .loads = 1000 });
	EXPECT_CAUSES("web<nobody", VICTIM("web", SLOWED),
		      STREAMER("elsewhere", STARTS, .cache = 1));
}

Test(evicted, two_victims_do_not_accuse_each_other)
{
	EXPECT_CAUSES("db<nobody web<nobody", VICTIM("web", SLOWED),
		      { "db", SLOWED, 8 * MIB, .loads = 90000000 });
}

Test(evicted, a_neighbour_that_hurts_nobody_is_not_named)
{
	EXPECT_CAUSES("", VICTIM("web", "11111111111111111111"), STREAMER("backup", STARTS));
	EXPECT_CAUSES("", VICTIM("noisy", "55555555555555555555"), STREAMER("backup", STARTS));
}

Test(evicted, a_program_that_changes_is_no_victim)
{
	EXPECT_CAUSES("", { "grows", SLOWED, 2 * MIB, 16 * MIB, 5000000 },
		      STREAMER("backup", STARTS));
	EXPECT_CAUSES("", { "large", SLOWED, 512 * MIB, .loads = 5000000 },
		      STREAMER("backup", STARTS));
	EXPECT_CAUSES("", VICTIM("warms-up", "88888888880000000000"));
}

Test(evicted, a_neighbour_that_follows_loosely_is_neither_named_nor_cleared)
{
	EXPECT_CAUSES("web<unsure", VICTIM("web", "00000000008888800000"),
		      STREAMER("backup", ".......9999999999999"));
}

Test(evicted, a_low_rate_of_the_timer_is_enough)
{
	EXPECT_OF_TIMER("web<backup", VICTIM("web", "00000000009999999999"),
			STREAMER("backup", STARTS, .streams = true, .pairs = 1));
	EXPECT_OF_TIMER("web<nobody", VICTIM("web", "00000000009999999999"),
			STREAMER("steady", STEADY, .streams = true, .pairs = 1));
}

Test(evicted, a_stream_of_unknown_speed_is_not_taken_for_harmless)
{
	EXPECT_OF_TIMER("web<unsure", VICTIM("web", "00000000009999999999"),
			STREAMER("backup", STARTS, .streams = true));
}

Test(evicted, slow_page_walks_are_no_eviction)
{
	EXPECT_OF_TIMER("", { "web", "00000000000000000000", 4 * MIB, .walks = SLOWED },
			STREAMER("backup", STARTS, .streams = true, .pairs = 1));
}
