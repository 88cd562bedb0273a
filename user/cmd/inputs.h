/* SPDX-License-Identifier: GPL-2.0 */
/* Profiles from files: -i, --save and the operands of diff. */
#ifndef MT_INPUTS_H
#define MT_INPUTS_H

#include "cmd/options.h"

/* A saved profile, a history or a perf.data file, with those tallies of @needs that it can give. */
int mt_inputs__read_one(const struct mt_options *options, const char *path,
			const struct mt_needs *needs, struct mt_profile **profile);
/* Fails if there is a --since or an --until. */
int mt_inputs__refuse_range(const struct mt_options *options);
/* All of -i, merged. */
int mt_inputs__read(const struct mt_options *options, const struct mt_needs *needs,
		    struct mt_profile **profile);

/* What --save keeps: the tallies of every view, and of the usual keys of --by. */
void mt_inputs__needs_of_save(const struct mt_request *request, struct mt_needs *needs);

/* Whether they are recordings of such a size that to label every sample takes seconds. */
bool mt_inputs__are_large(const struct mt_options *options);

#endif
