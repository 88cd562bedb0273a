/* SPDX-License-Identifier: GPL-2.0 */
/* An even choice among any number of sampled addresses, which merges exactly. */
#ifndef MT_SKETCH_H
#define MT_SKETCH_H

#include <stdbool.h>
#include <glib.h>
#include <linux/types.h>

#define MT_PRIORITIES (1ULL << 32)

struct mt_addr_sample {
	__u64 address;
	__u64 label; /* for the dimension that the tally's spec names */
	__u64 time_ms : 63, inferred : 1;
	float cost;
	__u32 priority; /* random */
};

/*
 * Holds just the samples with a priority below its threshold. So the sum of two is what one would
 * hold that had seen the samples of both, in any order. NULL is a sketch that has seen none.
 */
struct mt_sketch {
	__u64 threshold;
	GArray *samples; /* struct mt_addr_sample, in no order */
};

struct mt_sketch *mt_sketch__new(__u64 threshold);
void mt_sketch__free(struct mt_sketch *sketch);

/* Offers @count samples @like that, over the @span_ms from its time. Returns how many it kept. */
unsigned int mt_sketch__offer(struct mt_sketch **sketch, const struct mt_addr_sample *like,
			      __u64 count, __u64 span_ms, unsigned int limit, GRand *random);
void mt_sketch__add(struct mt_sketch **sketch, const struct mt_sketch *more);
/* Lowers the threshold until at most @limit samples are left. */
void mt_sketch__limit(struct mt_sketch *sketch, unsigned int limit);

static inline unsigned int mt_sketch__count(const struct mt_sketch *sketch)
{
	return sketch ? sketch->samples->len : 0;
}

static inline struct mt_addr_sample *mt_sketch__at(const struct mt_sketch *sketch, unsigned int i)
{
	return &g_array_index(sketch->samples, struct mt_addr_sample, i);
}

#endif
