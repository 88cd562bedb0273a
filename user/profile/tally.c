// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "profile/tally.h"

/* Room on the stack for a row of any tally. */
union row_buffer {
	struct mt_row row;
	char bytes[sizeof(struct mt_row) + MT_NR_DIMS * sizeof(union mt_label)];
};

static size_t labels_size(__u64 dims)
{
	return __builtin_popcountll(dims) * sizeof(union mt_label);
}

static guint hash_row(const void *data)
{
	const struct mt_row *row = data;
	const union mt_label *label = row->labels;
	__u64 hash = 0;

	for (__u64 left = row->dims; left; left &= left - 1) {
		hash = (hash ^ label++->number) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return hash;
}

static gboolean rows_equal(const void *a, const void *b)
{
	const struct mt_row *one = a, *other = b;

	return !memcmp(one->labels, other->labels, labels_size(one->dims));
}

static void free_row(const struct mt_tally *tally, struct mt_row *row)
{
	mt_for_each_dim(dim, tally->text_dims)
		mt_label__unref(mt_row__label(row, dim));
	mt_cell__clear(&row->cell);
	g_free(row);
}

struct mt_tally *mt_tally__new(const struct mt_tally_spec *spec)
{
	struct mt_tally *tally = g_new0(struct mt_tally, 1);

	tally->spec = *spec;
	tally->spec.name = g_strdup(spec->name);
	tally->text_dims = spec->dims & mt_dims__of_kind(MT_KIND_TEXT);
	tally->rows = g_ptr_array_new();
	tally->index = g_hash_table_new(hash_row, rows_equal);
	return tally;
}

void mt_tally__free(struct mt_tally *tally)
{
	if (!tally)
		return;
	mt_for_each_row(row, tally)
		free_row(tally, row);
	g_ptr_array_unref(tally->rows);
	g_hash_table_unref(tally->index);
	g_free((char *)tally->spec.name);
	g_free(tally);
}

void mt_row__labels(const struct mt_row *row, union mt_label labels[MT_NR_DIMS])
{
	const union mt_label *label = row->labels;

	memset(labels, 0xff, MT_NR_DIMS * sizeof(*labels));
	mt_for_each_dim(dim, row->dims)
		labels[dim] = *label++;
}

static struct mt_row *pack(union row_buffer *buffer, __u64 dims, const union mt_label *labels)
{
	union mt_label *label = buffer->row.labels;

	buffer->row.cell = (struct mt_cell){};
	buffer->row.dims = dims;
	mt_for_each_dim(dim, dims)
		*label++ = labels[dim];
	return &buffer->row;
}

static struct mt_row *insert(struct mt_tally *tally, const struct mt_row *like)
{
	struct mt_row *row = g_memdup2(like, sizeof(*like) + labels_size(like->dims));

	mt_for_each_dim(dim, tally->text_dims)
		mt_label__ref(mt_row__label(row, dim));
	g_ptr_array_add(tally->rows, row);
	g_hash_table_add(tally->index, row);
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

	g_hash_table_remove_all(tally->index);
	mt_for_each_row(row, tally) {
		if (row->cell.samples < threshold) {
			g_ptr_array_add(light, row);
			continue;
		}
		tally->rows->pdata[survivors++] = row;
		g_hash_table_add(tally->index, row);
	}
	g_ptr_array_set_size(tally->rows, survivors);

	mt_for_each(struct mt_row, row, light) {
		union mt_label labels[MT_NR_DIMS];
		union row_buffer buffer;
		struct mt_row *like, *sum;

		mt_row__labels(row, labels);
		mt_for_each_dim(dim, row->dims & ~kept)
			labels[dim].number = MT_OTHER;
		like = pack(&buffer, row->dims, labels);
		sum = g_hash_table_lookup(tally->index, like) ?: insert(tally, like);
		mt_cell__add(&sum->cell, &row->cell);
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

struct mt_cell *mt_tally__cell(struct mt_tally *tally, const union mt_label *labels)
{
	union row_buffer buffer;
	struct mt_row *like = pack(&buffer, tally->spec.dims, labels);
	struct mt_row *row = g_hash_table_lookup(tally->index, like);

	if (!row && tally->spec.max_rows && tally->rows->len >= tally->spec.max_rows) {
		make_room(tally);
		row = g_hash_table_lookup(tally->index, like);
	}
	return &(row ?: insert(tally, like))->cell;
}

struct mt_row *mt_tally__find(const struct mt_tally *tally, const struct mt_row *like)
{
	union mt_label labels[MT_NR_DIMS];
	union row_buffer buffer;

	mt_row__labels(like, labels);
	return g_hash_table_lookup(tally->index, pack(&buffer, tally->spec.dims, labels));
}

static void add_row(struct mt_tally *tally, const struct mt_row *row)
{
	union mt_label labels[MT_NR_DIMS];

	mt_row__labels(row, labels);
	mt_cell__add(mt_tally__cell(tally, labels), &row->cell);
}

void mt_tally__add(struct mt_tally *tally, const struct mt_tally *more)
{
	mt_for_each_row(row, more)
		add_row(tally, row);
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

struct mt_tally *mt_tally__group_where(const struct mt_tally *tally, __u64 dims, enum mt_dim dim,
				       union mt_label label)
{
	struct mt_tally *groups = mt_tally__new(&(struct mt_tally_spec){ .dims = dims });

	mt_for_each_row(row, tally)
		if (mt_row__number(row, dim) == label.number)
			add_row(groups, row);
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
