/* SPDX-License-Identifier: GPL-2.0 */
/* Finishes the stacks that BPF could not walk, and teaches it the rules; see unwinding.h. */
#ifndef MT_UNWINDER_H
#define MT_UNWINDER_H

#include "names/symbols.h"
#include "unwinding.h"

/* Completes the chain of a record of @size bytes, or cuts what is not sure. @slots are BPF's. */
void mt_unwind(struct mt_symbols *symbols, struct mt_frame_slot *slots,
	       struct mt_stack_record *record, size_t size);

#endif
