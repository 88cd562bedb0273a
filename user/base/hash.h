/* SPDX-License-Identifier: GPL-2.0 */
/* A seeded hash of words, in which no multiplication waits for another. */
#ifndef MT_HASH_H
#define MT_HASH_H

#include <glib.h>
#include <linux/types.h>

/* NH, as in UMAC: whatever the words are, two lists have the same sum by a chance of 1 in 2^64. */
typedef unsigned __int128 mt_hash_sum;

static inline void mt_hash__draw_seeds(__u64 *seeds, size_t count)
{
	for (size_t i = 0; i < count; i++)
		seeds[i] = (__u64)g_random_int() << 32 | g_random_int();
}

/* A term of the sum. Each has two @seeds of its own, and so has the end. */
static inline mt_hash_sum mt_hash__pair(__u64 one, __u64 other, const __u64 *seeds)
{
	return (mt_hash_sum)(one + seeds[0]) * (other + seeds[1]);
}

static inline __u64 mt_hash__end(mt_hash_sum sum, const __u64 *seeds)
{
	sum = mt_hash__pair(sum, sum >> 64, seeds);
	return sum ^ sum >> 64;
}

#endif
