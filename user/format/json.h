/* SPDX-License-Identifier: GPL-2.0 */
/* Values as programs read them. */
#ifndef MT_JSON_H
#define MT_JSON_H

#include "view/report.h"

/* Only ASCII, so that no name can steer the terminal that shows it. */
#define MT_JSON_FLAGS (JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* A new reference. */
json_t *mt_json__value(const struct mt_value *value, enum mt_type type);
/* The time of day that marks a report in a series, in UTC. The caller frees it. */
char *mt_json__now(void);

#endif
