/* SPDX-License-Identifier: GPL-2.0 */
/* The values of options that are words or lists. Each returns 0 or a failure. */
#ifndef MT_VALUES_H
#define MT_VALUES_H

#include "format/format.h"
#include "view/view.h"

/* One of @choices, a list that ends with NULL, whatever its case. Returns its index. */
int mt_values__choice(const char *what, const char *text, const char *const *choices);

int mt_values__format(const char *text, const struct mt_format **format);
/* What its extension stands for, else the default. @path may be NULL. */
const struct mt_format *mt_values__format_of_file(const char *path);
int mt_values__keys(const char *text, struct mt_request *request);
int mt_values__ops(const char *text, unsigned int *ops);
int mt_values__operations(const char *text, __u64 operations[2]);
int mt_values__pids(const char *text, GArray **pids);

#endif
