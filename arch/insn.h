/* SPDX-License-Identifier: GPL-2.0 */
/* Machine instructions: what they access, and what a timer sample among them means. */
#ifndef MT_INSN_H
#define MT_INSN_H

#include <stddef.h>
#include "access_plan.h"
#include "frame_rule.h"
#include "terms.h"

struct mt_isa;

/* By its name in uname, such as "x86_64". NULL if there is no decoder for it, or for NULL. */
const struct mt_isa *mt_isa__find(const char *arch);
/* The same, by its number in ELF files, such as EM_X86_64. */
const struct mt_isa *mt_isa__of_machine(unsigned int machine);

/* The first instruction of @bytes in assembly language, or NULL. The caller frees it. */
char *mt_isa__disassemble(const struct mt_isa *isa, const __u8 *bytes, size_t size);

/*
 * The plan for samples whose IP is at @bytes + @at. The more of the enclosing function @bytes
 * hold, the more of the jumps to that place are known. Code that cannot be decoded gets a plan
 * that marks its samples so.
 */
void mt_isa__access_plan(const struct mt_isa *isa, const __u8 *bytes, size_t size, size_t at,
			 struct mt_access_plan *plan);

/* How to find the caller from the instruction at @bytes + @at, which has yet to run. */
struct mt_frame_rule mt_isa__frame_rule(const struct mt_isa *isa, const __u8 *bytes, size_t size,
					size_t at);

#endif
