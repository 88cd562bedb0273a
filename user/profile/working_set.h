/* SPDX-License-Identifier: GPL-2.0 */
/* How much memory lies behind sampled addresses, judged by how often they repeat. */
#ifndef MT_WORKING_SET_H
#define MT_WORKING_SET_H

#include <stdbool.h>
#include <glib.h>
#include <linux/types.h>

/*
 * A tally with one of these names, and with MT_DIMS_SIZE among its dimensions and required, gets
 * the estimates for each process and function. It may also have the dimensions of cgroups, pid,
 * dso and sym. Its cells count the samples that the estimates stand for.
 */
#define MT_TALLY_FUNCTION_SETS "function-sets"
#define MT_TALLY_SITE_SETS     "site-sets" /* for each instruction, by offset */
#define MT_TALLY_SET_LAYERS    "set-layers"
#define MT_DIMS_SIZE	       (MT_DIM(WORKING_SET) | MT_DIM(SIZING))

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

/* One sample. */
struct mt_touch {
	__u64 address;
	float cost;
	__u32 site : 31; /* the caller's */
	__u32 inferred : 1;
};

/* Memory that is used about evenly. Its size includes the hotter layers. */
struct mt_layer {
	struct mt_size size;
	double share; /* of the cost */
	size_t count; /* of its touches */
};

#define MT_MAX_LAYERS 6

struct mt_working_set {
	struct mt_size size; /* of the memory behind nine tenths of the cost */
	unsigned int nr_layers;
	struct mt_layer layers[MT_MAX_LAYERS]; /* hottest first */
};

/* Leaves @touches, of which there is at least one, in the order of the layers. */
void mt_working_set__estimate(struct mt_working_set *set, struct mt_touch *touches, size_t count,
			      unsigned int line_size);

/* An even choice among any number of touches. All zeros is an empty one. */
struct mt_reservoir {
	GArray *touches;
	unsigned int halvings; /* each touch had one chance in 2 to this power to be kept */
};

/* Offers @touch that many @times, and keeps at most @limit touches in all. */
void mt_reservoir__add(struct mt_reservoir *reservoir, const struct mt_touch *touch, __u64 times,
		       unsigned int limit, GRand *random);
void mt_reservoir__shrink(struct mt_reservoir *reservoir, unsigned int limit, GRand *random);
void mt_reservoir__clear(struct mt_reservoir *reservoir);

static inline unsigned int mt_reservoir__count(const struct mt_reservoir *reservoir)
{
	return reservoir->touches ? reservoir->touches->len : 0;
}

#endif
