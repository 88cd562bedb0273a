/* SPDX-License-Identifier: GPL-2.0 */
/* Working sets in reports: their columns, their words, and the caches that they are held against.
 */
#ifndef MT_SIZES_H
#define MT_SIZES_H

#include "profile/function_sets.h"
#include "view/report.h"

#define MT_FUNCTION_SETS                                                                \
	.name = "function-sets",                                                        \
	.dims = MT_DIM(OWNER) | MT_DIM(PID) | MT_DIM(DSO) | MT_DIM(SYM) | MT_DIMS_SIZE, \
	MT_FROM_ADDRESSES(mt_function_sets__estimate)

extern const struct mt_tally_spec mt_function_sets, mt_site_sets, mt_set_layers;

/* The smallest cache that could hold a set. That is not where its accesses were served from. */
enum mt_fit {
	MT_FITS_L1,
	MT_FITS_L2,
	MT_FITS_L3,
	MT_FITS_NO_CACHE,
	MT_FIT_UNKNOWN,
	MT_NR_FITS
};

struct mt_caches {
	__u64 bytes[MT_FITS_NO_CACHE]; /* 0 for a level that the machine lacks */
	enum mt_fit last;
	bool assumed; /* the machine did not tell, so these are typical sizes */
};

struct mt_caches mt_caches__of(const struct mt_profile *profile);
/* False for a level that the machine lacks. */
bool mt_caches__have(const struct mt_caches *caches, enum mt_fit fit);
enum mt_fit mt_caches__fit(const struct mt_caches *caches, struct mt_size size);
/* As in "the 32 MiB L3". */
const char *mt_caches__name(struct mt_report *report, const struct mt_caches *caches,
			    enum mt_fit fit);

/* Zero bytes if the row has no size. */
struct mt_size mt_size__of_row(const struct mt_row *row);

/* Finds the working set of a function or an instruction, over all processes that ran it. */
struct mt_sizes;

/* For the tally of @spec, which @profile need not have, by some of its dimensions. */
struct mt_sizes *mt_sizes__new(const struct mt_profile *profile, const struct mt_tally_spec *spec,
			       __u64 dims);
void mt_sizes__free(struct mt_sizes *sizes);
/* @accesses is how many samples of @like were at memory. Zero bytes if the size is unknown. */
struct mt_size mt_sizes__find(const struct mt_sizes *sizes, const struct mt_row *like,
			      __u64 accesses);

typedef struct mt_sizes MtSizes;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtSizes, mt_sizes__free)

/* As in "about 8 MiB" or "at least 40 MiB (inferred)". */
const char *mt_size__phrase(struct mt_report *report, struct mt_size size);
/* As in "8 MiB", "≥40 MiB" or "~1 GiB". */
const char *mt_size__brief(struct mt_report *report, struct mt_size size);
/* The working_set fields, and with @heading one column for people. */
void mt_put_size(struct mt_table *table, const char *heading, struct mt_size size);

#endif
