/* SPDX-License-Identifier: GPL-2.0 */
/* One number for a byte of memory, whichever process reaches it at whichever address. */
#ifndef MT_MEMORY_ID_H
#define MT_MEMORY_ID_H

#include "gather/labeler.h"

/* False for a sample with no address, or with one that belongs to a virtual machine. */
bool mt_memory_id__exists(const struct mt_key *key, const union mt_label *labels);

/*
 * For a labeler that uses MT_DIM_MEMORY_BASE, if that is known. Neighbours in memory have
 * neighbouring ids, aligned as their addresses are within a page.
 */
static inline __u64 mt_memory_id__of(const struct mt_key *key, const union mt_label *labels)
{
	return (labels[MT_DIM_MEMORY_BASE].number + key->addr) & G_MAXINT64;
}

#endif
