// SPDX-License-Identifier: GPL-2.0
/* The rule on generated profiles, since whether two CPUs of a guest share a cache is chance. */
#include <criterion/criterion.h>
#include "profile/function_sets.h"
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
};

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

	memset(labels, 0xff, sizeof(labels));
	labels[MT_DIM_OWNER] = labels[MT_DIM_SYM] = mt_label__new(role->name);
	labels[MT_DIM_OP].number = MT_OP_LOAD;
	labels[MT_DIM_LEVEL].number = misses ? MT_LEVEL_DRAM : MT_LEVEL_L3;
	labels[MT_DIM_MOMENT] =
		mt_step__label((struct mt_step){ start_ns, start_ns + MT_NS_PER_S });
	labels[MT_DIM_LAST_CACHE].number = role->cache;
	labels[MT_DIM_ADDRESS_SPACE].number = g_str_hash(role->name);
	mt_for_each(struct mt_tally, tally, profile->tallies) {
		struct mt_cell *cell = mt_tally__cell(tally, labels);

		mt_cell__add_sums(cell, &sums, mt_latency_bucket(cycles));
		if (tally->spec.addresses.max)
			mt_sketch__offer(
				&cell->addresses,
				(struct mt_addr_sample){ g_rand_double(random) * (double)bytes,
							 .time_ms = start_ns / MT_NS_PER_MS + 500,
							 .cost = 1 },
				1, 0, 8192, random);
	}
	mt_label__unref(labels[MT_DIM_OWNER]);
}

static struct mt_profile *generate(const struct role *roles, int seed)
{
	struct mt_origin origin = { .start_ns = EPOCH_S * MT_NS_PER_S,
				    .end_ns = (EPOCH_S + STEPS) * MT_NS_PER_S };
	struct mt_needs needs = { g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec)) };
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct mt_profile *profile = mt_profile__new();

	profile->info = mt_source__info(MT_SOURCE_PEBS);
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
		for (int step = 0; step < STEPS; step++)
			for (int i = 0; i < 200 && roles->misses[step] != '.'; i++)
				add_load(profile, random, roles, step);
	return profile;
}

/* @expected lists "victim<suspect", costliest first. */
static void expect_causes(const char *expected, const struct role *roles)
{
	setenv("TZ", "UTC", 1);
	for (int seed = 0; seed < SEEDS; seed++) {
		g_autoptr(MtProfile) profile = generate(roles, seed);
		g_autoptr(MtReport) report = mt_report__new(profile, "timeline");
		g_autoptr(GString) found = g_string_new(NULL);

		mt_causes__find(&mt_view_timeline, &(struct mt_request){}, report);
		mt_for_each(struct mt_cause, cause, report->causes) {
			g_string_append_printf(found, "%s%s<%s", found->len ? " " : "",
					       cause->owner, cause->suspect ?: "nobody");
			cr_expect(strstr(cause->evidence, "08:00:10"), "%s", cause->evidence);
			cr_expect(cause->suspect || strstr(cause->fix, "another tenant"), "%s",
				  cause->fix);
		}
		cr_expect_str_eq(found->str, expected);
	}
}

#define EXPECT_CAUSES(expected, ...) expect_causes(expected, (struct role[]){ __VA_ARGS__, {} })
#define SLOWED			     "00000000008888888888"
#define STARTS			     "..........9999999999"
#define STEADY			     "99999999999999999999"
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
