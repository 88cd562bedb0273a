// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include "arch/counters.h"
#include "gather/gather.h"

/* A list of these ends with a NULL name. */
struct counted {
	const char *name;
	enum mt_level level;
	__u64 events;
	double running_share; /* 0 for all of the time, and below 0 for none */
	const char *core_type;
};

static void add_counter(struct mt_gather *gather, const struct counted *counted)
{
	struct mt_profile *profile = mt_gather__profile(gather);
	struct mt_event meaning = { .source = MT_SOURCE_COUNTERS,
				    .op = MT_OP_UNKNOWN,
				    .level = counted->level };
	struct mt_sample sample = { .key.data_src = MT_DATA_SRC_NA, .period = counted->events };

	g_strlcpy(meaning.name, counted->name, sizeof(meaning.name));
	g_strlcpy(meaning.core_type, counted->core_type ?: "", sizeof(meaning.core_type));
	sample.key.event = mt_profile__add_event(profile, &meaning);
	g_array_index(profile->events, struct mt_profile_event, sample.key.event).running_share =
		counted->running_share ? MAX(counted->running_share, 0) : 1;
	if (counted->events)
		mt_gather__sample(gather, &sample);
}

/* As in "L1=900 L2=100". */
static void expect_mix(const struct counted *counters, const char *expected)
{
	struct mt_tally_spec spec = { "levels", MT_DIM(OP) | MT_DIM(LEVEL) };
	g_autoptr(GArray) specs = g_array_new(FALSE, FALSE, sizeof(spec));
	struct mt_needs needs = { g_array_append_val(specs, spec),
				  .ops = 1 << MT_OP_LOAD | 1 << MT_OP_STORE };
	g_autoptr(GString) mix = g_string_new(NULL);
	g_autoptr(MtProfile) profile = mt_profile__new();
	struct mt_gather *gather;
	__u64 samples = 0;

	profile->info = mt_source__info(MT_SOURCE_COUNTERS);
	gather = mt_gather__new(profile, &needs, false);
	for (; counters->name; counters++)
		add_counter(gather, counters);
	profile = mt_gather__take(gather);
	mt_gather__free(gather);
	mt_for_each_row(row, mt_profile__get(profile, &spec)) {
		g_string_append_printf(mix, "%s%s=%llu", mix->len ? " " : "",
				       mt_row__text(row, MT_DIM_LEVEL), row->cell.events);
		samples += row->cell.samples;
	}
	cr_expect_str_eq(mix->str, expected);
	cr_expect_eq(samples, profile->counts[MT_COUNT_COUNTED]);
}

#define EXPECT_MIX(expected, ...) expect_mix((struct counted[]){ __VA_ARGS__, { 0 } }, expected)
#define ALL(...)                                  \
	{                                         \
		"all", MT_COUNTS_ALL, __VA_ARGS__ \
	}
#define OF(level, ...)                                \
	{                                             \
#level, MT_LEVEL_##level, __VA_ARGS__ \
	}

Test(counters, a_level_serves_what_reaches_it_less_what_misses_it)
{
	EXPECT_MIX("L1=900 L2=60 L3=30 L3-miss=10", ALL(1000), OF(L1_MISS, 100), OF(L2_MISS, 40),
		   OF(L3_MISS, 10));
}

Test(counters, multiplexed_events_are_scaled_each_by_its_own_share)
{
	EXPECT_MIX("L1=1600 L1-miss=400", ALL(1000, 0.5), OF(L1_MISS, 100, 0.25));
}

Test(counters, a_level_without_a_counter_beyond_it_is_only_a_miss)
{
	EXPECT_MIX("L1=900 L2=60 L2-miss=40", ALL(1000), OF(L1_MISS, 100), OF(L2_MISS, 40));
	EXPECT_MIX("L1=900 L1-miss=90 L3-miss=10", ALL(1000), OF(L1_MISS, 100), OF(L3_MISS, 10));
}

Test(counters, an_event_that_never_ran_is_not_a_zero)
{
	EXPECT_MIX("L1=900 L1-miss=100", ALL(1000), OF(L1_MISS, 100), OF(L2_MISS, 0, -1));
	EXPECT_MIX("unknown=1000", ALL(1000), OF(L1_MISS, 0, -1));
}

Test(counters, prefetches_never_make_a_level_negative)
{
	EXPECT_MIX("L1=900 L2-miss=150", ALL(1000), OF(L1_MISS, 100), OF(L2_MISS, 150));
}

Test(counters, misses_alone_are_no_mix)
{
	EXPECT_MIX("unknown=100", ALL(0), OF(L1_MISS, 100));
}

Test(counters, suppliers_share_out_the_misses_of_loads)
{
	EXPECT_MIX("L1=700 L2=100 L3=90 remote-cache=20 DRAM=60 remote-DRAM=20", ALL(1000),
		   OF(L1_MISS, 300), OF(L2_MISS, 200), OF(L3, 90), OF(L3_MISS, 100), OF(DRAM, 120),
		   OF(REMOTE_DRAM, 40), OF(REMOTE_CACHE, 10),
		   { "second", MT_LEVEL_REMOTE_CACHE, 15, 0.5 });
}

Test(counters, each_core_type_has_its_own_chain)
{
	EXPECT_MIX("L1=1350 L2=60 L1-miss=50 L2-miss=40", ALL(1000, 0, "big"),
		   OF(L1_MISS, 100, 0, "big"), OF(L2_MISS, 40, 0, "big"),
		   { "little/all", MT_COUNTS_ALL, 500, 0, "little" },
		   { "little/misses", MT_LEVEL_L1_MISS, 50, 0, "little" });
}

Test(counters, a_function_is_estimated_whole_whichever_instructions_its_samples_hit)
{
	static const struct mt_event events[] = { { "all", .level = MT_COUNTS_ALL },
						  { "misses", .level = MT_LEVEL_L1_MISS } };
	struct mt_tally *tally = mt_tally__new(&(struct mt_tally_spec){
		"code", MT_DIM(SYM) | MT_DIM(OFFSET) | MT_DIM(EVENT) | MT_DIM(LEVEL) });
	g_autoptr(MtProfile) profile = mt_profile__new();
	struct mt_row **rows;

	g_ptr_array_add(profile->tallies, tally);
	for (int i = 0; i < 2; i++) {
		union mt_label labels[MT_NR_DIMS] = {
			[MT_DIM_SYM] = MT_LABEL(MT_UNKNOWN),
			[MT_DIM_OFFSET] = MT_LABEL(4 * i),
			[MT_DIM_EVENT] = mt_label__new(events[i].name),
		};

		mt_profile__add_event(profile, &events[i]);
		g_array_index(profile->events, struct mt_profile_event, i).running_share = 1;
		mt_cell__add(mt_tally__cell(tally, labels), &(struct mt_cell){ 1, i ? 100 : 1000 });
		mt_label__unref(labels[MT_DIM_EVENT]);
	}
	profile->info = mt_source__info(MT_SOURCE_COUNTERS);
	rows = (struct mt_row **)mt_profile__get(profile, &tally->spec)->rows->pdata;
	cr_assert_eq(mt_profile__get(profile, &tally->spec)->rows->len, 2);
	cr_expect(rows[0]->cell.events == 900 &&
		  mt_row__number(rows[0], MT_DIM_LEVEL) == MT_LEVEL_L1);
	cr_expect_eq(mt_row__number(rows[1], MT_DIM_LEVEL), MT_LEVEL_L1_MISS);
	cr_expect_eq(mt_row__number(rows[1], MT_DIM_OFFSET), MT_UNKNOWN);
}
