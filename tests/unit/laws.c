// SPDX-License-Identifier: GPL-2.0
/* Two laws, on seeded samples: a saved profile equals the direct one, and parts equal the whole. */
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>
#include <linux/perf_event.h>
#include "arch/counters.h"
#include "cmd/inputs.h"
#include "names/tasks.h"
#include "printed.h"
#include "profile/merge.h"
#include "profile/saved.h"
#include "view/sizes.h"

#define SEEDS	  2
#define PARTS	  12
#define PROCESSES 3
#define CODE	  0x400000
#define DATA	  0x10000000

static const enum mt_source sources[] = { MT_SOURCE_PEBS, MT_SOURCE_TIMER, MT_SOURCE_FAULTS,
					  MT_SOURCE_COUNTERS };
static const __u64 set_bytes[PROCESSES] = { 64 << 10, 8 << 20, 256 << 20 };
static const struct mt_request request = { .top = 20 };

static struct mt_gather *start(enum mt_source source, const struct mt_view *view, bool saves)
{
	struct mt_needs needs = { g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec)) };
	struct mt_event all = { "all", "", source, MT_OP_UNKNOWN },
			misses = { "misses", "", source, MT_OP_LOAD, .level = MT_LEVEL_L1_MISS };
	struct mt_profile *profile = mt_profile__new();
	struct mt_gather *gather;

	profile->info = mt_source__info(source);
	if (source == MT_SOURCE_COUNTERS) {
		all.op = MT_OP_LOAD;
		all.level = MT_COUNTS_ALL;
	}
	mt_profile__event_at(profile, mt_profile__add_event(profile, &all))->running_share = 1;
	if (source == MT_SOURCE_COUNTERS)
		mt_profile__event_at(profile, mt_profile__add_event(profile, &misses))
			->running_share = 1;
	view->needs(&request, &needs);
	if (saves)
		mt_inputs__needs_of_save(&request, &needs);
	gather = mt_gather__new(profile, &needs, false);
	g_array_unref(needs.tallies);
	for (__u32 i = 0; i < PROCESSES; i++) {
		g_autofree char *name = g_strdup_printf("/made/up/%u", i);

		mt_gather__cgroup(gather, 1 + i, false, name);
		mt_tasks__mmap(mt_gather__tasks(gather), 1, 100 + i,
			       &(struct mt_mmap){ CODE, 4096, .prot = PROT_READ | PROT_EXEC,
						  .name = name });
		mt_tasks__mmap(mt_gather__tasks(gather), 1, 100 + i,
			       &(struct mt_mmap){ DATA, set_bytes[i],
						  .prot = PROT_READ | PROT_WRITE,
						  .name = "//anon" });
	}
	return gather;
}

static void feed(struct mt_gather *gather, GRand *random, unsigned int count, __u64 *time_ns)
{
	static const __u64 words[] = { PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVLNUM, L1),
				       PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVLNUM, RAM),
				       PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVLNUM, L1) };
	const struct mt_profile *profile = mt_gather__profile(gather);

	while (count--) {
		__u32 process = g_rand_int_range(random, 0, PROCESSES);
		struct mt_sample sample = {
			.key = { .cgroup = 1 + process,
				 .pid = 100 + process,
				 .tid = 100 + process,
				 .image = 1,
				 .comm = "work",
				 .ip = CODE },
			.period = profile->info.unit == MT_UNIT_FAULTS ? 1 : 1000,
			.time_ns = *time_ns += 20 * MT_NS_PER_MS,
		};

		sample.key.data_src = words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))];
		sample.key.event = profile->events->len > 1 && !g_rand_int_range(random, 0, 10);
		if (profile->events->len > 1)
			sample.key.data_src = MT_DATA_SRC_NA;
		if (mt_profile__has(profile, MT_HAS_ADDRESS))
			sample.key.addr =
				DATA + g_rand_int_range(random, 0, (gint32)set_bytes[process]);
		if (mt_profile__has(profile, MT_HAS_LATENCY))
			sample.weight = g_rand_int_range(random, 4, 900);
		mt_gather__sample(gather, &sample);
	}
}

static struct mt_profile *gathered(enum mt_source source, const struct mt_view *view, bool saves,
				   int seed, unsigned int count)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct mt_gather *gather = start(source, view, saves);
	struct mt_profile *profile;

	feed(gather, random, count, &(__u64){ 2 });
	profile = mt_gather__take(gather);
	mt_gather__free(gather);
	return profile;
}

static struct mt_profile *reloaded(const struct mt_profile *profile)
{
	struct mt_profile *loaded = NULL;
	g_autoptr(MtInput) input = NULL;
	g_autofree char *path = NULL;

	close(g_file_open_tmp(NULL, &path, NULL));
	cr_assert_eq(mt_profile__save(profile, path), 0);
	cr_assert_eq(mt_input__open(path, &input), 0);
	unlink(path);
	cr_assert_eq(mt_profile__load(input, NULL, &loaded), 0);
	return loaded;
}

/* NULL if the source cannot give the view. */
static json_t *view_of(struct mt_profile *profile, const struct mt_view *view)
{
	struct mt_needs needs = { g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec)) };
	g_autoptr(MtReport) report = NULL;
	g_autofree char *text = NULL;

	view->needs(&request, &needs);
	for (unsigned int i = 0; i < needs.tallies->len; i++)
		mt_profile__provide(profile,
				    &g_array_index(needs.tallies, struct mt_tally_spec, i));
	g_array_unref(needs.tallies);
	if (mt_view__report(view, profile, &request, &report))
		return NULL;
	/* Whether files were missing is noted only where their names were needed. */
	for (unsigned int i = report->notes->len; i--;)
		if (g_str_has_prefix(report->notes->pdata[i], "Names are missing"))
			g_ptr_array_remove_index(report->notes, i);
	text = printed(&mt_format_json, report, (struct mt_output){});
	return json_loads(text, 0, NULL);
}

/* Sums of reals differ in their last digits with the order of the terms. */
static void expect_same(const json_t *one, const json_t *other, const char *where)
{
	const char *name;
	json_t *item;
	size_t i;

	if (json_is_real(one) && json_is_real(other)) {
		cr_expect_float_eq(json_real_value(one), json_real_value(other),
				   1e-6 * fabs(json_real_value(one)), "%s", where);
	} else if (json_is_array(one) && json_array_size(one) == json_array_size(other)) {
		json_array_foreach(one, i, item)
			expect_same(item, json_array_get(other, i), where);
	} else if (json_is_object(one) && json_object_size(one) == json_object_size(other)) {
		json_object_foreach((json_t *)one, name, item) {
			g_autofree char *member = g_strconcat(where, ".", name, NULL);

			expect_same(item, json_object_get(other, name), member);
		}
	} else {
		cr_expect(one == other || json_equal(one, other), "%s: %.300s against %.300s",
			  where, json_dumps(one, JSON_ENCODE_ANY),
			  json_dumps(other, JSON_ENCODE_ANY));
	}
}

static void expect_same_view(struct mt_profile *one, struct mt_profile *other,
			     const struct mt_view *view)
{
	json_auto_t *of_one = view_of(one, view), *of_other = view_of(other, view);
	g_autofree char *where = g_strconcat(mt_source_names[one->info.id], " ", view->name, NULL);

	cr_expect(of_one || !mt_profile__has(one, MT_HAS_ADDRESS), "%s", where);
	expect_same(of_one, of_other, where);
}

Test(laws, every_view_of_a_saved_profile_equals_the_direct_one)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
		for (int seed = 0; seed < SEEDS; seed++) {
			g_autoptr(MtProfile) whole =
				gathered(sources[i], &mt_view_summary, true, seed, 1200);

			for (const struct mt_view *const *view = mt_views; *view; view++) {
				g_autoptr(MtProfile) direct =
					gathered(sources[i], *view, false, seed, 1200);
				g_autoptr(MtProfile) saved = reloaded(whole);

				expect_same_view(direct, saved, *view);
			}
		}
}

/* The same samples as gathered() takes, in periods that are merged pairwise in a random order. */
static struct mt_profile *merged(enum mt_source source, const struct mt_view *view, bool saves,
				 int seed, unsigned int count)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed), order = g_rand_new_with_seed(~seed);
	struct mt_gather *gather = start(source, view, saves);
	g_autoptr(GPtrArray) parts = g_ptr_array_new();
	__u64 time_ns = 2;

	for (int part = 0; part < PARTS; part++) {
		feed(gather, random, count / PARTS, &time_ns);
		g_ptr_array_add(parts, mt_gather__take(gather));
	}
	mt_gather__free(gather);
	while (parts->len > 1) {
		g_autoptr(MtProfile) part = g_ptr_array_steal_index(
			parts, g_rand_int_range(order, 0, (gint32)parts->len));
		g_autoptr(MtProfile) saved = reloaded(part);

		mt_profile__merge(parts->pdata[g_rand_int_range(order, 0, (gint32)parts->len)],
				  saved);
	}
	return parts->pdata[0];
}

Test(laws, merged_parts_equal_the_whole_in_any_order)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
		for (int seed = 0; seed < SEEDS; seed++) {
			g_autoptr(MtProfile) whole =
				gathered(sources[i], &mt_view_summary, true, seed, 1200);
			g_autoptr(MtProfile) sum =
				merged(sources[i], &mt_view_summary, true, seed, 1200);

			for (const struct mt_view *const *view = mt_views; *view; view++)
				expect_same_view(whole, sum, *view);
		}
}

static void expect_true_sizes(const struct mt_profile *profile)
{
	const struct mt_tally *sets = mt_profile__get(profile, &mt_function_sets);

	cr_assert_eq(sets->rows->len, PROCESSES);
	mt_for_each_row(row, sets) {
		double truth = 0.9 * (double)set_bytes[mt_row__number(row, MT_DIM_PID) - 100];

		cr_expect_float_eq(mt_size__of_row(row).bytes, truth, 0.15 * truth);
		cr_expect_not(mt_size__of_row(row).sizing & MT_SIZING_LOWER_BOUND);
	}
}

Test(laws, sizes_from_thinned_parts_are_as_true_as_from_the_whole)
{
	g_autoptr(MtProfile) whole = gathered(MT_SOURCE_TIMER, &mt_view_code, false, 1, 48000);
	g_autoptr(MtProfile) sum = merged(MT_SOURCE_TIMER, &mt_view_code, false, 1, 48000);

	mt_for_each_row(row, mt_profile__get(sum, &mt_function_addresses)) {
		cr_expect_gt(row->cell.samples, 15000);
		cr_expect_eq(mt_sketch__count(row->cell.addresses),
			     mt_function_addresses.addresses.max_a_row);
	}
	expect_true_sizes(whole);
	expect_true_sizes(sum);
}
