/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The text of a label of MT_DIM_STRUCT: which byte of which struct was accessed. Fields end in a
 * tab, and lines in a newline.
 *
 *	ACCESSED-OFFSET
 *	START  SIZE  TYPE    VARIABLE
 *	OFFSET SIZE  MEMBER  TYPE	(for each, by offset; those of inner structs in their place)
 *
 * START is the struct's address modulo MT_STRUCT_START_MODULUS if it is one global, else 0.
 */
#ifndef MT_STRUCT_LAYOUT_H
#define MT_STRUCT_LAYOUT_H

#define MT_STRUCT_START_MODULUS 256
#define MT_MAX_STRUCT_BYTES	(16 << 10) /* of that text; later members are left out */

#endif
