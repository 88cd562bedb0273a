/* SPDX-License-Identifier: GPL-2.0 */
/* The callers behind the stack ids in keys, kept in bounded memory until the keys are named. */
#ifndef MT_STACKS_H
#define MT_STACKS_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct mt_stacks;

struct mt_stack {
	unsigned int count;
	bool cut;	 /* it went deeper than we keep */
	__u64 callers[]; /* an address inside each call, innermost first */
};

struct mt_stacks *mt_stacks__new(void);
void mt_stacks__free(struct mt_stacks *stacks);

/*
 * Keeps the callers in a @chain (see stack.h) of a sample at @ip, if there is room. Returns @id,
 * or makes one if that is 0.
 */
__u64 mt_stacks__add(struct mt_stacks *stacks, __u64 id, __u64 ip, const __u64 *chain,
		     size_t length);
const struct mt_stack *mt_stacks__find(const struct mt_stacks *stacks, __u64 id);

/* Whether it is time to age the store. */
bool mt_stacks__crowded(const struct mt_stacks *stacks);
/* Forgets the stacks that were not added since the call before. */
void mt_stacks__age(struct mt_stacks *stacks);

#endif
