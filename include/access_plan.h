/* SPDX-License-Identifier: GPL-2.0 */
/* What a timer sample at one place in the code means. Shared by BPF and user space. */
#ifndef MT_ACCESS_PLAN_H
#define MT_ACCESS_PLAN_H

#include <stdbool.h>
#include "sample.h"

/* General registers go by their DWARF numbers, below 32. */
enum mt_reg {
	MT_REG_IP = 32,
	MT_REG_FS,
	MT_REG_GS,
	MT_REG_NONE, /* always zero */
	MT_NR_REGS
};

/* The condition flags, whatever the architecture. */
enum mt_flag {
	MT_FLAG_CARRY = 1 << 0,
	MT_FLAG_ZERO = 1 << 1,
	MT_FLAG_SIGN = 1 << 2,
	MT_FLAG_OVERFLOW = 1 << 3,
	MT_FLAG_DOWNWARD = 1 << 4, /* of x86's string instructions */
};

/* A condition is a set of the 32 values that the flags can take. */
#define MT_ALWAYS	 0xffffffffU
#define MT_WHEN_CARRY	 0xaaaaaaaaU
#define MT_WHEN_ZERO	 0xccccccccU
#define MT_WHEN_SIGN	 0xf0f0f0f0U
#define MT_WHEN_OVERFLOW 0xff00ff00U
#define MT_WHEN_DOWNWARD 0xffff0000U

struct mt_regs {
	__u64 value[MT_NR_REGS];
	__u64 flags;
};

enum mt_step_op {
	MT_STEP_ADD,
	MT_STEP_SUB,
	MT_STEP_AND,
	MT_STEP_OR,
	MT_STEP_XOR,
	MT_STEP_MUL,
	MT_STEP_SHL,
	MT_STEP_SHR,
	MT_STEP_KEEP,	     /* drops that many high bits */
	MT_STEP_KEEP_SIGNED, /* the same, and extends the sign */
	MT_STEP_LOAD,	     /* that many bytes */
};

/* value = value OP ((reg << shift) + number) */
struct mt_step {
	__u8 op, reg, shift;
	bool resolved; /* while an expression is built: reg still holds the value that is meant */
	__s32 number;
};

#define MT_MAX_STEPS 12

/* Computes an address, starting from zero. */
struct mt_addr_expr {
	__u32 nr_steps; /* 0 if there is no way to */
	struct mt_step steps[MT_MAX_STEPS];
};

struct mt_access_plan {
	__u64 data_src;	 /* it has an op and a lock at most, and never a level */
	__u32 when;	 /* the condition under which the sample is at the access */
	__u32 when_sure; /* and under which no other path leads here */
	__s32 ip_offset; /* from the sample's IP to the accessing instruction */
	__u8 marks;
	/* An expression that reloads a pointer holds only if memory still has what this register
	 * got.
	 */
	__u8 check_reg, check_size;
	struct mt_addr_expr address;
	struct mt_addr_expr
		alternative; /* for an inferred address that turns out to be no memory */
	bool may_be_unused;  /* the address is a loaded pointer that the program may never follow */

	__u8 width, used_bytes, traits; /* as in struct mt_site */
	struct mt_step stride;		/* its operand, of either sign */
	__u16 address_regs;		/* the same for the accesses of one loop to one array */
	/* Each round of the loop adds that step to that register, unless the step is 0. */
	__u8 counter_reg;
	__s16 counter_step;
};

/*
 * Reads up to 8 bytes of the sampled process into the low end of *@value. Returns 0 if it could.
 * A size of 0 touches nothing, and asks whether there is ordinary memory at @address.
 */
typedef long (*mt_read_fn)(void *value, __u32 size, __u64 address);

static inline __attribute__((always_inline)) __u64 mt_regs__get(const struct mt_regs *regs,
								__u64 reg)
{
	/* Keeps the check on the very register that indexes, for the verifier. */
	asm volatile("" : "+r"(reg));
	return reg < MT_NR_REGS ? regs->value[reg] : 0;
}

static inline __attribute__((always_inline)) __u64 mt_step__operand(const struct mt_step *step,
								    const struct mt_regs *regs)
{
	return (mt_regs__get(regs, step->reg) << (step->shift & 63)) + step->number;
}

static inline __attribute__((always_inline)) bool mt_read_value(mt_read_fn read, __u64 address,
								__u64 size, __u64 *value)
{
	*value = 0;
	return read && !read(value, ((size - 1) & 7) + 1, address);
}

static inline __attribute__((always_inline)) __u64
mt_addr_expr__value(const struct mt_addr_expr *expr, const struct mt_regs *regs, mt_read_fn read)
{
	__u64 value = 0;

	for (__u32 i = 0; i < MT_MAX_STEPS && i < expr->nr_steps; i++) {
		const struct mt_step *step = &expr->steps[i];
		__u64 operand = mt_step__operand(step, regs);
		__u64 bits = operand & 63, loaded;

		switch (step->op) {
		case MT_STEP_ADD:
			value += operand;
			break;
		case MT_STEP_SUB:
			value -= operand;
			break;
		case MT_STEP_AND:
			value &= operand;
			break;
		case MT_STEP_OR:
			value |= operand;
			break;
		case MT_STEP_XOR:
			value ^= operand;
			break;
		case MT_STEP_MUL:
			value *= operand;
			break;
		case MT_STEP_SHL:
			value <<= bits;
			break;
		case MT_STEP_SHR:
			value >>= bits;
			break;
		case MT_STEP_KEEP:
			value = value << bits >> bits;
			break;
		case MT_STEP_KEEP_SIGNED:
			value = (__s64)(value << bits) >> bits;
			break;
		default:
			if (!mt_read_value(read, value, operand, &loaded))
				return 0;
			value = loaded;
		}
	}
	return value;
}

static inline __attribute__((always_inline)) void
mt_access_plan__describe(const struct mt_access_plan *plan, const struct mt_regs *regs,
			 struct mt_site *site)
{
	__s64 stride = (__s64)mt_step__operand(&plan->stride, regs);

	if (stride < 0)
		stride = -stride;
	site->stride = stride >> 31 ? 0 : stride;
	site->width = plan->width;
	site->used_bytes = plan->used_bytes;
	site->traits = plan->traits;
}

/*
 * Sets data_src, ip, addr and the site's shape in @key, and adds to its marks. Without @read, an
 * address that has to be checked against memory is left out.
 */
static inline __attribute__((always_inline)) void
mt_access_plan__apply(const struct mt_access_plan *plan, const struct mt_regs *regs,
		      mt_read_fn read, struct mt_key *key)
{
	__u32 flags = 1U << (regs->flags & 31);
	__u64 address, found;
	__u8 marks = plan->marks;

	key->data_src = MT_DATA_SRC_NA;
	key->ip = regs->value[MT_REG_IP];
	key->addr = 0;
	if (!(plan->when & flags))
		return;

	key->ip += plan->ip_offset;
	key->data_src = plan->data_src;
	key->marks |= marks & ~MT_MARK_INFERRED;
	if (plan->data_src == MT_DATA_SRC_NA)
		return;

	mt_access_plan__describe(plan, regs, &key->site);
	key->marks |= MT_MARK_NO_ADDRESS;
	/* The kernel's addresses are its secret, and some are those of devices. */
	if (key->marks & MT_MARK_KERNEL)
		return;
	address = mt_addr_expr__value(&plan->address, regs, read);
	if (!address)
		return;
	if (plan->check_size) {
		if (!mt_read_value(read, address, plan->check_size, &found) ||
		    (found ^ mt_regs__get(regs, plan->check_reg))
			    << ((64 - 8 * plan->check_size) & 63))
			return;
	}
	if ((marks & MT_MARK_INFERRED) || !(plan->when_sure & flags)) {
		/* A loaded value need not be a pointer, and the program may never follow it. */
		if (!read || read(&found, 0, address))
			return;
		key->marks |= MT_MARK_INFERRED;
	}
	key->marks &= ~MT_MARK_NO_ADDRESS;
	key->addr = address;
	if (address % MT_PROBE_LINE + plan->width > MT_PROBE_LINE &&
	    !(key->marks & MT_MARK_INFERRED))
		key->site.traits |= MT_SITE_SPLIT;
}

#endif
