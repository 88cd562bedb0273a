/* SPDX-License-Identifier: GPL-2.0 */
/* How much memory lies behind sampled addresses, judged by how often they repeat. */
#ifndef MT_WORKING_SET_H
#define MT_WORKING_SET_H

#include "profile/sketch.h"

/* The bits of a sizing label. */
enum mt_sizing {
	MT_SIZING_BY_PAGE = 1 << 0, /* whole pages were counted, which can overstate */
	MT_SIZING_LOWER_BOUND = 1 << 1,
	MT_SIZING_INFERRED = 1 << 2,
};

struct mt_size {
	__u64 bytes;
	unsigned int sizing;
};

/* Memory that is used about evenly. Its size includes the hotter layers. */
struct mt_layer {
	struct mt_size size;
	double share; /* of the cost */
	size_t count; /* of its samples */
};

#define MT_MAX_LAYERS 6

struct mt_working_set {
	struct mt_size size; /* of the memory behind nine tenths of the cost */
	unsigned int nr_layers;
	struct mt_layer layers[MT_MAX_LAYERS]; /* hottest first */
};

/* Leaves @samples, of which there is at least one, in the order of the layers. */
void mt_working_set__estimate(struct mt_working_set *set, struct mt_addr_sample *samples,
			      size_t count, unsigned int line_size);

#endif
