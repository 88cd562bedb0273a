/* SPDX-License-Identifier: GPL-2.0 */
/* The one decoder of the kernel's data_src word. */
#ifndef MT_DATA_SRC_H
#define MT_DATA_SRC_H

#include <linux/types.h>
#include "terms.h"

struct mt_access {
	enum mt_op op;
	enum mt_level level;
	enum mt_snoop snoop;
	enum mt_tlb tlb;
	enum mt_lock lock;
	enum mt_blocked blocked;
	int memory_region; /* which of the firmware's eight regions of memory served it, or -1 */
};

/*
 * @event settles what the word alone cannot: the op of an Intel event, and whether a word with no
 * op is no memory access at all. It may be NULL.
 */
struct mt_access mt_data_src__decode(__u64 word, const struct mt_event *event);

#endif
