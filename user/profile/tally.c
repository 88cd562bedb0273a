// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "base/hash.h"
#include "profile/tally.h"

#define LEAST_INDEX_ENTRIES 8

/*
 * Every sample is looked up in several tallies, and to compare labels would triple its cache
 * misses. So a row belongs to their seeded 64-bit hash, as a slot does to its tag.
 */
struct mt_index_entry {
	struct mt_row *row; /* NULL if it is free */
	__u64 hash;
};

static __u64 seeds[2 + MT_NR_DIMS + 1];

static inline __u64 hash_of(const struct mt_tally *tally, const union mt_label *labels)
{
	const __u8 *columns = tally->columns;
	mt_hash_sum sum = 0;

	for (size_t i = 0; i < tally->nr_columns; i += 2)
		sum += mt_hash__pair(labels[columns[i]].number, labels[columns[i + 1]].number,
				     seeds + 2 + i);
	return mt_hash__end(sum, seeds);
}

static inline struct mt_row *look_up(const struct mt_tally *tally, __u64 hash)
{
	const struct mt_index_entry *entry;
	__u64 at = hash;

	do
		entry = &tally->index[at++ & tally->index_mask];
	while (entry->hash != hash && entry->row);
	return entry->row;
}

static void enter(struct mt_tally *tally, struct mt_index_entry entry)
{
	__u64 at = entry.hash;

	while (tally->index[at & tally->index_mask].row)
		at++;
	tally->index[at & tally->index_mask] = entry;
}

/* With only the rows that have so many samples. */
static void rebuild_index(struct mt_tally *tally, unsigned int entries, __u64 least_samples)
{
	g_autofree struct mt_index_entry *old = tally->index;
	unsigned int old_entries = old ? tally->index_mask + 1 : 0;

	tally->index = g_new0(struct mt_index_entry, entries);
	tally->index_mask = entries - 1;
	for (unsigned int i = 0; i < old_entries; i++)
		if (old[i].row && (!least_samples || old[i].row->cell.samples >= least_samples))
			enter(tally, old[i]);
}

static void free_row(const struct mt_tally *tally, struct mt_row *row)
{
	for (unsigned int i = 0; i < tally->nr_columns; i++)
		if (tally->text_dims & MT_DIM_BIT(tally->columns[i]))
			mt_label__unref(row->labels[i]);
	mt_cell__clear(&row->cell);
	g_free(row);
}

struct mt_tally *mt_tally__new(const struct mt_tally_spec *spec)
{
	struct mt_tally *tally = g_new0(struct mt_tally, 1);

	if (!seeds[0])
		mt_hash__draw_seeds(seeds, G_N_ELEMENTS(seeds));
	tally->spec = *spec;
	tally->spec.name = g_strdup(spec->name);
	mt_for_each_dim(dim, spec->dims) {
		tally->columns[tally->nr_columns++] = dim;
		tally->text_dims |= mt_dims[dim].kind == MT_KIND_TEXT ? MT_DIM_BIT(dim) : 0;
	}
	/* The hash takes them in pairs. */
	tally->columns[tally->nr_columns] = tally->columns[0];
	tally->rows = g_ptr_array_new();
	rebuild_index(tally, LEAST_INDEX_ENTRIES, 0);
	return tally;
}

void mt_tally__empty(struct mt_tally *tally)
{
	mt_for_each_row(row, tally)
		free_row(tally, row);
	g_ptr_array_set_size(tally->rows, 0);
	memset(tally->index, 0, (tally->index_mask + 1) * sizeof(*tally->index));
}

void mt_tally__free(struct mt_tally *tally)
{
	if (!tally)
		return;
	mt_for_each_row(row, tally)
		free_row(tally, row);
	g_ptr_array_unref(tally->rows);
	g_free(tally->index);
	g_free((char *)tally->spec.name);
	g_free(tally);
}

/* Sets those of @dims, and may set others. */
static inline void spread(const struct mt_row *row, __u64 dims, union mt_label *labels)
{
	const union mt_label *label = row->labels;

	mt_for_each_dim(dim, row->dims)
		labels[dim] = *label++;
	mt_for_each_dim(dim, dims & ~row->dims)
		labels[dim].number = MT_UNKNOWN;
}

void mt_row__labels(const struct mt_row *row, union mt_label labels[MT_NR_DIMS])
{
	mt_labels__clear(labels);
	spread(row, 0, labels);
}

static struct mt_row *insert(struct mt_tally *tally, __u64 hash, const union mt_label *labels)
{
	struct mt_row *row = g_malloc(sizeof(*row) + tally->nr_columns * sizeof(*labels));

	*row = (struct mt_row){ .dims = tally->spec.dims };
	for (unsigned int i = 0; i < tally->nr_columns; i++)
		row->labels[i] = labels[tally->columns[i]];
	mt_for_each_dim(dim, tally->text_dims)
		mt_label__ref(labels[dim]);
	g_ptr_array_add(tally->rows, row);
	if (tally->rows->len > tally->index_mask / 2)
		rebuild_index(tally, 2 * (tally->index_mask + 1), 0);
	enter(tally, (struct mt_index_entry){ row, hash });
	return row;
}

/* The least number of samples that a row needs to be in the heavier half. */
static __u64 survival_threshold(const struct mt_tally *tally)
{
	unsigned int rows_of_magnitude[65] = {}, survivors = 0;
	int magnitude = 64;

	mt_for_each_row(row, tally)
		rows_of_magnitude[g_bit_storage(row->cell.samples)]++;
	while (magnitude && (survivors += rows_of_magnitude[magnitude]) <= tally->spec.max_rows / 2)
		magnitude--;
	return magnitude < 64 ? 1ULL << magnitude : MT_UNKNOWN;
}

static void fold_light_rows(struct mt_tally *tally, __u64 kept)
{
	g_autoptr(GPtrArray) light = g_ptr_array_new();
	__u64 threshold = survival_threshold(tally);
	unsigned int survivors = 0;

	rebuild_index(tally, tally->index_mask + 1, threshold);
	mt_for_each_row(row, tally) {
		if (row->cell.samples < threshold)
			g_ptr_array_add(light, row);
		else
			tally->rows->pdata[survivors++] = row;
	}
	g_ptr_array_set_size(tally->rows, survivors);

	mt_for_each(struct mt_row, row, light) {
		union mt_label labels[MT_NR_DIMS];
		struct mt_row *sum;
		__u64 hash;

		spread(row, 0, labels);
		mt_for_each_dim(dim, row->dims & ~kept)
			labels[dim].number = MT_OTHER;
		hash = hash_of(tally, labels);
		sum = look_up(tally, hash) ?: insert(tally, hash, labels);
		mt_cell__move(&sum->cell, &row->cell);
		free_row(tally, row);
	}
}

/* Gives up the kept labels too if they alone fill the tally, but never what a share rests on. */
static void make_room(struct mt_tally *tally)
{
	const __u64 always = MT_DIM(OP) | MT_DIM(LEVEL) | MT_DIM(EVENT);
	const __u64 stages[] = { tally->spec.kept, tally->spec.kept & MT_DIMS_ACCESS, 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(stages); i++)
		if (tally->rows->len > tally->spec.max_rows / 4 * 3)
			fold_light_rows(tally, stages[i] | always);
}

static bool is_full(const struct mt_tally *tally)
{
	return tally->spec.max_rows && tally->rows->len >= tally->spec.max_rows;
}

static struct mt_row *new_row(struct mt_tally *tally, __u64 hash, const union mt_label *labels)
{
	struct mt_row *row = NULL;

	if (is_full(tally)) {
		make_room(tally);
		row = look_up(tally, hash);
	}
	return row ?: insert(tally, hash, labels);
}

struct mt_cell *mt_tally__cell(struct mt_tally *tally, const union mt_label *labels)
{
	__u64 hash = hash_of(tally, labels);

	return &(look_up(tally, hash) ?: new_row(tally, hash, labels))->cell;
}

unsigned int mt_tally__cells(struct mt_tally *tally, const union mt_label *const *labels,
			     unsigned int count, struct mt_cell **cells)
{
	struct mt_row *rows[MT_BATCH];
	__u64 hashes[MT_BATCH];

	for (unsigned int i = 0; i < count; i++) {
		hashes[i] = hash_of(tally, labels[i]);
		__builtin_prefetch(&tally->index[hashes[i] & tally->index_mask]);
	}
	for (unsigned int i = 0; i < count; i++) {
		rows[i] = look_up(tally, hashes[i]);
		if (rows[i]) {
			__builtin_prefetch(&rows[i]->cell);
			__builtin_prefetch(&rows[i]->cell.addresses);
		}
	}
	for (unsigned int i = 0; i < count; i++) {
		struct mt_row *row = rows[i] ?: look_up(tally, hashes[i]);

		if (!row && is_full(tally)) {
			/* The fold may free any of the others. */
			if (!i)
				cells[i++] = &new_row(tally, hashes[0], labels[0])->cell;
			return i;
		}
		cells[i] = &(row ?: insert(tally, hashes[i], labels[i]))->cell;
		__builtin_prefetch(cells[i]->latency ?: (void *)cells[i]);
	}
	return count;
}

struct mt_row *mt_tally__find(const struct mt_tally *tally, const struct mt_row *like)
{
	union mt_label labels[MT_NR_DIMS];

	spread(like, tally->spec.dims, labels);
	return look_up(tally, hash_of(tally, labels));
}

static void add_rows(struct mt_tally *tally, const GPtrArray *rows, bool heeds_required)
{
	union mt_label spread_out[MT_BATCH][MT_NR_DIMS];
	const union mt_label *labels[MT_BATCH];
	const struct mt_cell *more[MT_BATCH] = {};
	struct mt_cell *cells[MT_BATCH];

	for (unsigned int next = 0; next < rows->len;) {
		unsigned int count = 0;

		for (; count < MT_BATCH && next < rows->len; next++) {
			const struct mt_row *row = rows->pdata[next];

			spread(row, tally->spec.dims | tally->spec.required, spread_out[count]);
			labels[count] = spread_out[count];
			more[count] = &row->cell;
			count += !heeds_required || mt_tally__takes(tally, labels[count]);
		}
		for (unsigned int done = 0, got; done < count; done += got) {
			got = mt_tally__cells(tally, labels + done, count - done, cells);
			for (unsigned int i = 0; i < got; i++)
				mt_cell__add(cells[i], more[done + i]);
		}
	}
}

void mt_tally__add_required(struct mt_tally *tally, const struct mt_tally *more)
{
	add_rows(tally, more->rows, true);
}

void mt_tally__add(struct mt_tally *tally, const struct mt_tally *more)
{
	add_rows(tally, more->rows, false);
	mt_tally__limit_addresses(tally);
}

/* It goes by all samples and not those at hand, so that parts and their whole get the same. */
static unsigned int addresses_a_row(const struct mt_tally *tally)
{
	unsigned int fits = 0, too_many = tally->spec.addresses.max_a_row + 1;

	while (too_many - fits > 1) {
		unsigned int limit = fits + (too_many - fits) / 2;
		__u64 total = 0;

		mt_for_each_row(row, tally)
			total += MIN(row->cell.samples, limit);
		*(total <= tally->spec.addresses.max ? &fits : &too_many) = limit;
	}
	return fits;
}

void mt_tally__limit_addresses(struct mt_tally *tally)
{
	unsigned int limit;

	if (!tally->spec.addresses.max)
		return;
	limit = addresses_a_row(tally);
	mt_for_each_row(row, tally)
		mt_sketch__limit(row->cell.addresses, limit);
}

void mt_tally__shrink(struct mt_tally *tally, unsigned int rows, unsigned int addresses)
{
	struct mt_tally_spec own = tally->spec;

	tally->spec.max_rows = rows;
	tally->spec.addresses.max = MIN(own.addresses.max, addresses);
	if (tally->rows->len > rows)
		make_room(tally);
	mt_tally__limit_addresses(tally);
	tally->spec = own;
}

struct mt_tally *mt_tally__group(const struct mt_tally *tally, __u64 dims)
{
	struct mt_tally *groups = mt_tally__new(&(struct mt_tally_spec){ .dims = dims });

	mt_tally__add(groups, tally);
	return groups;
}

GHashTable *mt_tally__members(const struct mt_tally *tally, const struct mt_tally *groups)
{
	GHashTable *members =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

	mt_for_each_row(group, groups)
		g_hash_table_insert(members, group, g_ptr_array_new());
	mt_for_each_row(row, tally) {
		GPtrArray *rows = g_hash_table_lookup(members, mt_tally__find(groups, row));

		if (rows)
			g_ptr_array_add(rows, row);
	}
	return members;
}

struct scored_row {
	struct mt_row *row;
	double score;
};

static int compare_scored(const void *a, const void *b)
{
	const struct scored_row *one = a, *other = b;

	if (one->score != other->score)
		return one->score > other->score ? -1 : 1;
	if (one->row->cell.samples != other->row->cell.samples)
		return one->row->cell.samples > other->row->cell.samples ? -1 : 1;
	mt_for_each_dim(dim, one->row->dims) {
		int order = mt_label__compare(dim, mt_row__label(one->row, dim),
					      mt_row__label(other->row, dim));

		if (order)
			return order;
	}
	return 0;
}

void mt_tally__sort(struct mt_tally *tally, double (*score)(const struct mt_row *, const void *),
		    const void *context)
{
	g_autoptr(GArray) scored = g_array_new(FALSE, FALSE, sizeof(struct scored_row));

	mt_for_each_row(row, tally) {
		struct scored_row entry = { row, score ? score(row, context) : 0 };

		if (isnan(entry.score))
			entry.score = -INFINITY;
		g_array_append_val(scored, entry);
	}
	g_array_sort(scored, compare_scored);
	for (unsigned int i = 0; i < scored->len; i++)
		tally->rows->pdata[i] = g_array_index(scored, struct scored_row, i).row;
}

__u64 mt_tally__folded(const struct mt_tally *tally, __u64 dims)
{
	__u64 samples = 0;

	mt_for_each_row(row, tally) {
		bool folded = false;

		mt_for_each_dim(dim, dims & row->dims)
			folded |= mt_row__number(row, dim) == MT_OTHER;
		if (folded)
			samples += row->cell.samples;
	}
	return samples;
}
