// SPDX-License-Identifier: GPL-2.0
/*
 * fill_history PERIOD FOLDER: a history with all the files that the default size holds. Their
 * samples are those of a real period, for ten times its containers, and spread over thousands of
 * functions as in a large program. The real writer folds each file down to its share of the room.
 */
#include <math.h>
#include <stdio.h>
#include "base/error.h"
#include "profile/history/files.h"
#include "profile/history/writer.h"
#include "profile/saved.h"

#define DEFAULT_BYTES (256 << 20)
#define PERIOD_S      10
#define COPIES	      10
#define FUNCTION_BITS 12
/* More than one range reads of a level, so that it never meets the same samples twice. */
#define VARIANTS      70
#define FILES_A_LEVEL (3 * VARIANTS)

#define CONTAINER_DIMS (MT_DIM(CGROUP) | MT_DIM(CONTAINER) | MT_DIM(OWNER))
#define PROCESS_DIMS   (MT_DIM(PID) | MT_DIM(TID) | MT_DIM(ADDRESS_SPACE))
#define FUNCTION_DIMS \
	(MT_DIM(SYM) | MT_DIM(CALLER) | MT_DIM(SRCLINE) | MT_DIM(CALLER_LINE) | MT_DIM(FIELD))

static const unsigned int seconds_a_file[MT_HISTORY_LEVELS] = { 10, 60, 600, 3600, 21600 };

static GRand *dice;
static GHashTable *renamed;

static void rename_labels(union mt_label *labels, __u64 dims, const char *suffix,
			  unsigned int number)
{
	mt_for_each_dim(dim, dims) {
		void *key = GSIZE_TO_POINTER(labels[dim].number << 16 | number);
		g_autofree char *text = NULL;

		if (!mt_label__known(labels[dim]))
			continue;
		if (!g_hash_table_contains(renamed, key)) {
			text = g_strdup_printf("%s%s%u", labels[dim].text, suffix, number);
			g_hash_table_insert(renamed, key, mt_label__new(text).text);
		}
		labels[dim].text = g_hash_table_lookup(renamed, key);
	}
}

static void move_labels(union mt_label *labels, __u64 dims, __u64 by)
{
	mt_for_each_dim(dim, dims)
		if (mt_label__known(labels[dim]))
			labels[dim].number += by;
}

/* One of the samples of @real. */
static void add_sample(struct mt_cell *cell, const struct mt_cell *real, __u64 moved_by)
{
	const struct mt_histogram *latency = real->latency;
	__u64 period = real->events / real->samples;
	struct mt_sums sums = { .samples = 1, .events = period, .squares_low = period * period };
	unsigned int bucket = 0, count = mt_sketch__count(real->addresses);
	struct mt_addr_sample sample;

	if (latency) {
		double before = g_rand_double(dice) * (double)real->events;

		while (bucket + 1 < latency->count &&
		       (before -= (double)latency->buckets[bucket].events) >= 0)
			bucket++;
		bucket += latency->first;
		sums.latency_sum = mt_bucket__floor(bucket);
		sums.latency_by_period = sums.latency_sum * period;
	}
	mt_cell__add_sums(cell, &sums, bucket);
	if (!count)
		return;
	sample = *mt_sketch__at(real->addresses, g_rand_int_range(dice, 0, count));
	sample.address ^= g_rand_int(dice) & 0xffffc0;
	sample.label += sample.label < MT_OTHER ? moved_by : 0;
	mt_sketch__offer(&cell->addresses, &sample, 1, 0, G_MAXUINT, dice);
}

static void add_copy(struct mt_tally *tally, const struct mt_row *row, unsigned int copy,
		     unsigned int variant)
{
	union mt_label whose[MT_NR_DIMS], labels[MT_NR_DIMS];

	/* Now and then processes restart, and a fifth of the containers are replaced. */
	mt_row__labels(row, whose);
	rename_labels(whose, CONTAINER_DIMS, "-", copy % 5 ? copy : copy + variant / 16 * COPIES);
	move_labels(whose, PROCESS_DIMS, 1000ULL * (copy + variant / 8 * COPIES));
	if (row->cell.readings)
		mt_cell__add(mt_tally__cell(tally, whose), &row->cell);
	for (__u64 i = 0; i < row->cell.samples; i++) {
		/* The nth function is n times as rare as the first. */
		unsigned int function = exp2(g_rand_double(dice) * FUNCTION_BITS);
		__u64 moved_by = 4096ULL * function + 8ULL * g_rand_int_range(dice, 0, 3);

		memcpy(labels, whose, sizeof(labels));
		rename_labels(labels, FUNCTION_DIMS, "_of_a_service_with_long_names_", function);
		move_labels(labels, MT_DIM(OFFSET), moved_by);
		add_sample(mt_tally__cell(tally, labels), &row->cell, moved_by);
	}
}

static struct mt_profile *vary(const struct mt_profile *real, unsigned int variant)
{
	struct mt_profile *profile = mt_profile__new_like(real);

	profile->counts[MT_COUNT_SEEN] = profile->counts[MT_COUNT_COUNTED] =
		COPIES * real->counts[MT_COUNT_COUNTED];
	g_array_append_vals(profile->origins, real->origins->data, 1);
	mt_for_each(struct mt_tally, original, real->tallies) {
		struct mt_tally *tally = mt_tally__new(&original->spec);

		mt_for_each_row(row, original)
			for (unsigned int copy = 0; copy < COPIES; copy++)
				add_copy(tally, row, copy, variant);
		g_ptr_array_add(profile->tallies, tally);
	}
	return profile;
}

static void set_times(struct mt_profile *profile, struct mt_history_file *file, __u64 start_s)
{
	struct mt_origin *origin = &g_array_index(profile->origins, struct mt_origin, 0);
	unsigned int length_s = seconds_a_file[file->level];

	profile->duration_s = length_s;
	origin->first_period = file->first = start_s / PERIOD_S;
	origin->last_period = file->last = (start_s + length_s) / PERIOD_S - 1;
	origin->start_ns = file->start_ns = start_s * MT_NS_PER_S;
	origin->end_ns = file->end_ns = (start_s + length_s) * MT_NS_PER_S;
	mt_history_file__name(file);
	mt_for_each(struct mt_tally, tally, profile->tallies)
		mt_for_each_row(row, tally)
			for (unsigned int i = 0; i < mt_sketch__count(row->cell.addresses); i++)
				mt_sketch__at(row->cell.addresses, i)->time_ms =
					start_s * 1000 + g_rand_int_range(dice, 0, length_s * 1000);
}

/* The files of each level that are of this variant, counted back from @now_s. */
static int write_files(const struct mt_history *history, struct mt_profile *profile,
		       unsigned int variant, __u64 now_s)
{
	int err = 0;

	for (unsigned int level = 0; level < MT_HISTORY_LEVELS; level++)
		for (__u64 age = (variant + 13 * level) % VARIANTS; age < FILES_A_LEVEL && !err;
		     age += VARIANTS) {
			struct mt_history_file file = { .history = history->id, .level = level };
			g_autofree char *path = NULL;

			set_times(profile, &file,
				  (now_s / seconds_a_file[level] - 1 - age) *
					  seconds_a_file[level]);
			path = g_build_filename(history->path, file.name, NULL);
			err = mt_profile__save(profile, path);
		}
	return err;
}

static int fill(const struct mt_profile *real, const char *folder)
{
	g_autofree char *aside = g_build_filename(folder, "aside", NULL);
	__u64 now_s = g_get_real_time() / G_USEC_PER_SEC - PERIOD_S;
	struct mt_history history = {}, folding = {};
	g_autoptr(MtProfile) last = vary(real, VARIANTS);
	int err = mt_history__open(&history, folder, PERIOD_S * MT_NS_PER_S, DEFAULT_BYTES) ?:
			  mt_history__open(&folding, aside, PERIOD_S * MT_NS_PER_S, DEFAULT_BYTES);

	for (unsigned int variant = 0; variant < VARIANTS && !err; variant++) {
		g_autoptr(MtProfile) profile = vary(real, variant);

		set_times(profile, &(struct mt_history_file){},
			  (__u64)variant * PERIOD_S + PERIOD_S);
		err = mt_history__add(&folding, profile) ?:
			      write_files(&history, profile, variant, now_s);
	}
	/* With one more period, the writer removes the files that it has no room for. */
	set_times(last, &(struct mt_history_file){}, now_s - now_s % PERIOD_S);
	err = err ?: mt_history__add(&history, last);
	mt_history__close(&folding);
	mt_history__close(&history);
	return err;
}

int main(int argc, char **argv)
{
	g_autoptr(MtProfile) real = NULL;
	g_autoptr(MtInput) input = NULL;

	dice = g_rand_new_with_seed(1);
	renamed = g_hash_table_new(NULL, NULL);
	if (argc == 3 && !mt_input__open(argv[1], &input) &&
	    !mt_profile__load(input, NULL, &real) && !fill(real, argv[2]))
		return 0;
	fprintf(stderr, "%s\n", argc == 3 ? mt_error() : "usage: fill_history PERIOD FOLDER");
	return 1;
}
