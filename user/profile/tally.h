/* SPDX-License-Identifier: GPL-2.0 */
/* Cells by any set of dimensions, in bounded memory. */
#ifndef MT_TALLY_H
#define MT_TALLY_H

#include <glib.h>
#include "base/util.h"
#include "profile/cell.h"
#include "profile/dim.h"
#include "terms.h"

#define MT_BATCH 32

struct mt_row {
	struct mt_cell cell;
	__u64 dims;
	union mt_label labels[]; /* one for each of dims; use mt_row__label() */
};

struct mt_gauge;
struct mt_index_entry;
struct mt_profile;
struct mt_tally;

/* What a view asks to have gathered. */
struct mt_tally_spec {
	const char *name; /* in saved profiles; NULL if any tally with these dims will do */
	__u64 dims;
	__u64 kept; /* when light rows are folded, these labels stay and the rest are MT_OTHER */
	__u64 required; /* samples for which one of these is unknown are left out */
	__u64 costly;	/* labels that take long to look up: rows that matter little go without */
	unsigned int max_rows; /* 0 for no limit */
	unsigned int needs;    /* enum mt_ability: a source without these gets no such tally */

	/* With these limits, cells have sketches, whose samples each have a label for @dim. */
	struct {
		unsigned int max, max_a_row;
		enum mt_dim dim;
		bool by_wait; /* a sample costs its latency, if it has one, and not just its period
			       */
	} addresses;
	const struct mt_gauge *gauge; /* cells have its readings */
	/* An estimate is never stored: it is worked out from such observations, when it is read. */
	const struct mt_tally_spec *from;
	void (*estimate)(const struct mt_profile *profile, const struct mt_tally *observed,
			 struct mt_tally *result);
};

static inline bool mt_tally_spec__equal(const struct mt_tally_spec *a,
					const struct mt_tally_spec *b)
{
	return a->dims == b->dims && !g_strcmp0(a->name, b->name);
}

struct mt_tally {
	struct mt_tally_spec spec;    /* it owns the name */
	GPtrArray *rows;	      /* struct mt_row, in no order until sorted */
	__u64 text_dims;	      /* the labels to which rows hold references */
	struct mt_index_entry *index; /* open addressing */
	unsigned int index_mask;
	__u8 nr_columns, columns[MT_NR_DIMS + 1]; /* the dimension of each of a row's labels */
	bool holds_estimates; /* as version 1 saved them; a profile without it just has none */
};

#define mt_for_each_row(row, tally) mt_for_each(struct mt_row, row, (tally)->rows)

struct mt_tally *mt_tally__new(const struct mt_tally_spec *spec);
void mt_tally__free(struct mt_tally *tally);
/* Frees its rows. */
void mt_tally__empty(struct mt_tally *tally);

typedef struct mt_tally MtTally;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtTally, mt_tally__free)

/*
 * The cell for @labels, which are indexed by enum mt_dim; made if need be. A full tally first
 * folds its lighter half, which frees those rows.
 */
struct mt_cell *mt_tally__cell(struct mt_tally *tally, const union mt_label *labels);
/*
 * The same for up to MT_BATCH sets of labels, which is quicker: their cache misses overlap. Returns
 * for how many of the first it has set @cells; it stops where a fold would free those.
 */
unsigned int mt_tally__cells(struct mt_tally *tally, const union mt_label *const *labels,
			     unsigned int count, struct mt_cell **cells);
/* The row that agrees with @like in the tally's dimensions, or NULL. */
struct mt_row *mt_tally__find(const struct mt_tally *tally, const struct mt_row *like);
/* Adds every row of @more, but for those that lack a label that is required. */
void mt_tally__add_required(struct mt_tally *tally, const struct mt_tally *more);
/* Adds every row of @more. A dimension that @more lacks is unknown. */
void mt_tally__add(struct mt_tally *tally, const struct mt_tally *more);

/* Thins the largest sketches until they are within the limits of the spec. */
void mt_tally__limit_addresses(struct mt_tally *tally);

/* Folds and thins it to at most so many rows and addresses. Its spec keeps its own limits. */
void mt_tally__shrink(struct mt_tally *tally, unsigned int rows, unsigned int addresses);

/* A new tally by fewer dimensions. */
struct mt_tally *mt_tally__group(const struct mt_tally *tally, __u64 dims);
/* Maps each row of @groups, a grouping of @tally, to a GPtrArray of its rows in @tally. */
GHashTable *mt_tally__members(const struct mt_tally *tally, const struct mt_tally *groups);

/* Greatest score first, then by samples and labels, so that the order is always the same. */
void mt_tally__sort(struct mt_tally *tally, double (*score)(const struct mt_row *, const void *),
		    const void *context);
/* The samples in rows that have MT_OTHER for one of @dims. */
__u64 mt_tally__folded(const struct mt_tally *tally, __u64 dims);

/* Whether @labels has those that the spec requires. */
static inline bool mt_tally__takes(const struct mt_tally *tally, const union mt_label *labels)
{
	mt_for_each_dim(dim, tally->spec.required)
		if (labels[dim].number == MT_UNKNOWN)
			return false;
	return true;
}

/* Unknown if the row has no such dimension. */
static inline union mt_label mt_row__label(const struct mt_row *row, enum mt_dim dim)
{
	if (!(row->dims & MT_DIM_BIT(dim)))
		return MT_LABEL(MT_UNKNOWN);
	return row->labels[__builtin_popcountll(row->dims & (MT_DIM_BIT(dim) - 1))];
}

static inline __u64 mt_row__number(const struct mt_row *row, enum mt_dim dim)
{
	return mt_row__label(row, dim).number;
}

static inline const char *mt_row__text(const struct mt_row *row, enum mt_dim dim)
{
	return mt_label__text(dim, mt_row__label(row, dim));
}

/* Whether its samples are at memory: loads, stores and prefetches alike. The row must have op. */
static inline bool mt_row__is_access(const struct mt_row *row)
{
	return mt_row__number(row, MT_DIM_OP) != MT_OP_NONE;
}

/* Spreads the row's labels over an array indexed by enum mt_dim; the rest become unknown. */
void mt_row__labels(const struct mt_row *row, union mt_label labels[MT_NR_DIMS]);

#endif
