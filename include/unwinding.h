/* SPDX-License-Identifier: GPL-2.0 */
/* Call stacks from .eh_frame. Shared by BPF and user space. */
#ifndef MT_UNWINDING_H
#define MT_UNWINDING_H

#include "frame_rule.h"

/* For code that has no other rule. */
#define MT_FRAME_POINTER_RULE    \
	((struct mt_frame_rule){ \
		.caller_sp_slot = 3, .return_slot = 2, .fp_slot = 1, .from_fp = true })

#endif
