/* SPDX-License-Identifier: GPL-2.0 */
/* Call stacks, and what their accesses cost. */
#ifndef MT_VIEW_STACKS_H
#define MT_VIEW_STACKS_H

#include "profile/frame.h"
#include "view/view.h"

/*
 * The table for programs. Its first column is the stack, and is always known. Labels in text
 * follow, "comm" and "srcline" among them, and then counts, of which the last is the cost.
 */
#define MT_STACKS_TABLE "stacks"

/* The stacks alone, and the code view with them. */
extern const struct mt_view mt_view_stacks, mt_view_code_and_stacks;

#endif
