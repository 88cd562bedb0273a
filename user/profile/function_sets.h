/* SPDX-License-Identifier: GPL-2.0 */
/* The working sets of functions, estimated for each process from its sampled addresses. */
#ifndef MT_FUNCTION_SETS_H
#define MT_FUNCTION_SETS_H

#include "profile/profile.h"
#include "profile/working_set.h"

#define MT_DIMS_SIZE (MT_DIM(WORKING_SET) | MT_DIM(SIZING))

extern const struct mt_tally_spec mt_function_addresses;

/*
 * Each of these makes a tally with MT_DIMS_SIZE, and any of the dimensions of cgroups, pid, dso and
 * sym. Its cells count the samples that the estimates stand for.
 */
void mt_function_sets__estimate(const struct mt_profile *profile, const struct mt_tally *addresses,
				struct mt_tally *result);
/* For each instruction, by offset. */
void mt_site_sets__estimate(const struct mt_profile *profile, const struct mt_tally *addresses,
			    struct mt_tally *result);
/* For each layer of a function's set. */
void mt_set_layers__estimate(const struct mt_profile *profile, const struct mt_tally *addresses,
			     struct mt_tally *result);

/*
 * Of a sum of its rows, such as a container's: processes that were forked share addresses, and
 * others all but never do. NAN if the addresses are too few for more than a lower bound.
 */
double mt_cell__working_set(struct mt_cell *sum, const struct mt_profile *profile);

/* For a spec with those. */
#define MT_FROM_ADDRESSES(estimator) \
	.required = MT_DIMS_SIZE, .from = &mt_function_addresses, .estimate = (estimator)

#endif
