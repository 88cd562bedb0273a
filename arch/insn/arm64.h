/* SPDX-License-Identifier: GPL-2.0 */
/* What the two halves of the A64 decoder share. */
#ifndef MT_ARM64_H
#define MT_ARM64_H

#include "arch/insn/isa.h"

#define SP		  31 /* as a base; elsewhere that number is the zero register */
#define FP		  29
#define LR		  30
#define BITS(high, low)	  (word >> (low) & ((1U << ((high) - (low) + 1)) - 1))
#define BIT(n)		  BITS(n, n)
#define SIGNED(high, low) ((__s32)(word << (31 - (high))) >> (31 - (high) + (low)))

struct decoded {
	struct mt_insn *insn;
	GString *text; /* NULL unless it is wanted */
};

/* In a table of these, the first that matches describes the instruction. */
struct class
{
	__u32 mask, value;
	void (*describe)(const struct decoded *out, __u32 word);
};

/* Ends with an empty one. */
extern const struct class mt_arm64_accesses[];

static inline void G_GNUC_PRINTF(2, 3) print(const struct decoded *out, const char *format, ...)
{
	va_list args;

	if (!out->text)
		return;
	va_start(args, format);
	g_string_append_vprintf(out->text, format, args);
	va_end(args);
}

static inline enum mt_reg or_zero(unsigned int reg)
{
	return reg == 31 ? MT_REG_NONE : reg;
}

/* Adds register Rm to an expression that is still empty, extended as the three bits of @option say.
 */
static inline void add_extended(struct mt_addr_expr *expr, __u32 word, unsigned int option,
				unsigned int shift)
{
	bool whole = (option & 3) == 3;

	mt_addr_expr__add(expr, MT_STEP_ADD, or_zero(BITS(20, 16)), whole ? shift : 0, 0);
	if (whole)
		return;
	mt_addr_expr__add(expr, option & 4 ? MT_STEP_KEEP_SIGNED : MT_STEP_KEEP, MT_REG_NONE, 0,
			  64 - (8 << (option & 3)));
	mt_addr_expr__add(expr, MT_STEP_SHL, MT_REG_NONE, 0, shift);
}

#endif
