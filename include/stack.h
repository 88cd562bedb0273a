/* SPDX-License-Identifier: GPL-2.0 */
/* A call chain as perf gives it: innermost first, with a marker before each context. */
#ifndef MT_STACK_H
#define MT_STACK_H

#include <linux/types.h>

#define MT_MAX_KERNEL_FRAMES 64
#define MT_MAX_USER_FRAMES   127
#define MT_MAX_FRAMES	     (MT_MAX_KERNEL_FRAMES + 2 + MT_MAX_USER_FRAMES)

#define MT_CONTEXT_KERNEL ((__u64)-128)
#define MT_CONTEXT_USER	  ((__u64)-512)
#define MT_CONTEXT_DEFERRED \
	((__u64)-640) /* then a cookie: the user frames come in a later record */
#define MT_CONTEXT_LEAST ((__u64)-4095)
#define MT_CONTEXT_CUT	 MT_CONTEXT_LEAST /* our own: the chain had more callers */

#define MT_STACK_RING_BYTES  (4 << 20)
#define MT_STACKS_REMEMBERED 65536

static inline __attribute__((always_inline)) __u64 mt_stack_hash(__u64 hash, __u64 frame)
{
	hash = (hash ^ frame) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* Of the callers alone. The first frame is where the interrupt came, which no report shows. */
static inline __attribute__((always_inline)) __u64 mt_stack_id(__u64 id, const __u64 *chain,
							       __u64 length)
{
	__u32 leaf = chain[0] < MT_CONTEXT_LEAST ? 0 : chain[1] < MT_CONTEXT_LEAST ? 1 : 2;

	for (__u32 i = leaf + 1; i < MT_MAX_FRAMES && i < length; i++)
		id = mt_stack_hash(id, chain[i]);
	return id;
}

#endif
