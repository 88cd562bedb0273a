/* SPDX-License-Identifier: GPL-2.0 */
/* perf record --threads leaves its header in a file "data", and its records in data.0, data.1... */
#ifndef MT_PERFDATA_FILES_H
#define MT_PERFDATA_FILES_H

#include "perfdata/header.h"

/* Sets the header's nr_more_files. Fails if they are all missing. */
int mt_header__count_files(struct mt_header *header, const struct mt_input *input);

/*
 * Calls @read for the records of @input and then of each further file, until one gives a failure.
 */
int mt_header__read_files(const struct mt_header *header, struct mt_input *input,
			  int (*read)(void *context, struct mt_records *records), void *context);

#endif
