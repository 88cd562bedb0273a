/* SPDX-License-Identifier: GPL-2.0 */
/* One number for a byte of memory, whichever process reaches it at whichever address. */
#ifndef MT_MEMORY_ID_H
#define MT_MEMORY_ID_H

#include "gather/labeler.h"

/* False for a sample with no address, or with one that belongs to a virtual machine. */
bool mt_memory_id__exists(const struct mt_key *key, const union mt_label *labels);
/* Neighbours in memory have neighbouring ids, aligned as their addresses are within a page. */
__u64 mt_memory_id__of(struct mt_tasks *tasks, const struct mt_key *key,
		       const struct mt_sums *sums);

#endif
