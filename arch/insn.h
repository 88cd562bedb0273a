/* SPDX-License-Identifier: GPL-2.0 */
/* Machine instructions: what they access, and what a timer sample among them means. */
#ifndef MT_INSN_H
#define MT_INSN_H

#include <stddef.h>
#include "recipe.h"
#include "terms.h"

struct mt_isa;

/* By its name in uname, such as "x86_64". NULL if there is no decoder for it, or for NULL. */
const struct mt_isa *mt_isa__find(const char *arch);
/* The same, by its number in ELF files, such as EM_X86_64. */
const struct mt_isa *mt_isa__of_machine(unsigned int machine);

/* The memory operand of one instruction. */
struct mt_operand {
	enum mt_op op;	   /* MT_OP_NONE if it accesses no memory */
	enum mt_reg base;  /* a DWARF number, MT_REG_IP or MT_REG_NONE, as before the instruction */
	enum mt_reg index; /* likewise */
	__s64 displacement;
	unsigned int size; /* in bytes; 0 if it varies */
	bool thread_local; /* relative to a segment */
};

/* False if @bytes do not begin with an instruction. */
bool mt_isa__operand(const struct mt_isa *isa, const __u8 *bytes, size_t size,
		     struct mt_operand *operand);
/* The first instruction of @bytes in assembly language, or NULL. The caller frees it. */
char *mt_isa__disassemble(const struct mt_isa *isa, const __u8 *bytes, size_t size);

/*
 * The recipe for samples whose IP is at @bytes + @at. The more of the enclosing function @bytes
 * hold, the more of the jumps to that place are known. Code that cannot be decoded gets a recipe
 * that marks its samples so.
 */
void mt_isa__recipe(const struct mt_isa *isa, const __u8 *bytes, size_t size, size_t at,
		    struct mt_recipe *recipe);

#endif
