/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a way through code, and runs it on made-up registers to see how values move. */
#ifndef MT_EMULATE_H
#define MT_EMULATE_H

#include "arch/insn/isa.h"

/* In place of a goal's offset: any return. */
#define MT_ANY_RETURN ((size_t)-1)

struct mt_path_insn {
	size_t start;
	struct mt_insn insn;
};

/*
 * The instructions (struct mt_path_insn) from @from to @goal, both included, by the fewest calls
 * and then the fewest branches; or NULL if @limit instructions show no way. If @goal is @from, it
 * is the way round a loop, with that instruction at its start only.
 */
GArray *mt_path__find(const struct mt_code *code, size_t from, size_t goal, unsigned int limit);

struct mt_emulator {
	struct mt_regs regs;
	__u64 known; /* the registers that hold a value, as MT_REG_BIT() */
	/* How many loads in a row each register, and the flags, have had to wait for. */
	unsigned int depth[MT_NR_REGS + 2];
	mt_read_fn read;
};

/* Returns the address that @insn accessed, or 0 if it has none or that is not known. */
__u64 mt_emulator__step(struct mt_emulator *emulator, const struct mt_insn *insn);
unsigned int mt_emulator__depth(const struct mt_emulator *emulator, __u64 regs);

#endif
