/* SPDX-License-Identifier: GPL-2.0 */
/* Where DWARF says that a function's variables are at one instruction. */
#ifndef MT_ELF_LOCALS_H
#define MT_ELF_LOCALS_H

#include "names/elf/types.h"

/* An address, as an offset from some object of a known type. */
struct mt_target {
	Dwarf_Die type;
	__s64 offset;
	const char *variable; /* the object's name, if it has one */
	__u64 stride;	      /* if not 0, an unknown multiple of this is added */
	bool indexed;	      /* something is added that may be anything */
};

/* What @reg points to just before @pc, if a variable that is a pointer lives in it. */
bool mt_locals__pointer_in(struct mt_elf *file, __u64 pc, unsigned int reg,
			   struct mt_target *target);
/* The variable that is in memory at @reg + @offset just before @pc. */
bool mt_locals__stored_at(struct mt_elf *file, __u64 pc, unsigned int reg, __s64 offset,
			  struct mt_target *target);

#endif
