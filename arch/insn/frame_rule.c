// SPDX-License-Identifier: GPL-2.0
/*
 * Where a function's caller is, without frame pointers or unwind tables: the code from here to
 * its return says what it will take off the stack.
 */
#include "arch/insn/emulate.h"

#define MAX_VISITS 1024

/* What the three registers hold at first. A loaded value is its address with a mark. */
#define FIRST_SP (1ULL << 40)
#define FIRST_FP (2ULL << 40)
#define FIRST_LR (3ULL << 40)
#define LOADED	 (1ULL << 60)

static long read_address(void *value, __u32 size, __u64 address)
{
	address |= LOADED;
	memcpy(value, &address, size);
	return 0;
}

/* A place in the frame as the words above @base, plus 1; or 0 if it is no such place. */
static __u16 slot_of(__u64 address, __u64 base)
{
	return (address - base) % 8 || (address - base) / 8 >= G_MAXUINT16 ?
		       0 :
		       (address - base) / 8 + 1;
}

static bool is_stored(const GArray *path, const __u64 *addresses, __u64 address)
{
	for (unsigned int i = 0; i < path->len; i++) {
		const struct mt_insn *insn = &g_array_index(path, struct mt_path_insn, i).insn;

		if (insn->operand.op == MT_OP_STORE && address - addresses[i] < insn->operand.size)
			return true;
	}
	return false;
}

/*
 * The slot from which a register is restored, or 0 if it still holds the caller's value: the
 * sample may have come before the prologue saved it.
 */
static bool find_saved(const GArray *path, const __u64 *addresses, __u64 value, __u64 first,
		       __u64 base, __u16 *slot)
{
	*slot = 0;
	if (value == first || ((value & LOADED) && is_stored(path, addresses, value & ~LOADED)))
		return true;
	*slot = slot_of(value ^ LOADED, base);
	return *slot;
}

struct mt_frame_rule mt_isa__frame_rule(const struct mt_isa *isa, const __u8 *bytes, size_t size,
					size_t at)
{
	const struct mt_code code = { isa, bytes, size, at };
	g_autoptr(GArray) path = mt_path__find(&code, at, MT_ANY_RETURN, MAX_VISITS);
	struct mt_emulator emulator = { .read = read_address };
	__u64 *value = emulator.regs.value, addresses[MAX_VISITS] = {}, base, return_to;
	bool has_link = isa->link_reg != MT_REG_NONE;
	struct mt_frame_rule rule = {};

	if (!path)
		return rule;
	value[isa->sp_reg] = FIRST_SP;
	value[isa->fp_reg] = FIRST_FP;
	value[isa->link_reg] = has_link ? FIRST_LR : 0;
	emulator.known =
		MT_REG_BIT(isa->sp_reg) | MT_REG_BIT(isa->fp_reg) | MT_REG_BIT(isa->link_reg);
	for (unsigned int i = 0; i + 1 < path->len; i++)
		addresses[i] = mt_emulator__step(&emulator,
						 &g_array_index(path, struct mt_path_insn, i).insn);
	if (~emulator.known & (MT_REG_BIT(isa->sp_reg) | MT_REG_BIT(isa->link_reg)))
		return rule;

	return_to = has_link ? value[isa->link_reg] : value[isa->sp_reg] | LOADED;
	base = slot_of(value[isa->sp_reg], FIRST_FP) ? FIRST_FP : FIRST_SP;
	rule.from_fp = base == FIRST_FP;
	rule.loses_fp =
		!(emulator.known & MT_REG_BIT(isa->fp_reg)) ||
		!find_saved(path, addresses, value[isa->fp_reg], FIRST_FP, base, &rule.fp_slot);
	if (find_saved(path, addresses, return_to, FIRST_LR, base, &rule.return_slot) &&
	    (rule.return_slot || has_link))
		rule.caller_sp_slot = slot_of(value[isa->sp_reg] + (has_link ? 0 : 8), base);
	return rule;
}
