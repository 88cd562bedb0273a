// SPDX-License-Identifier: GPL-2.0
/* Rewrites address expressions, so that they rest on registers that a sample still has. */
#include "arch/insn/isa.h"

void mt_addr_expr__add(struct mt_addr_expr *expr, enum mt_step_op op, enum mt_reg reg,
		       unsigned int shift, __s32 number)
{
	g_assert(expr->nr_steps < MT_MAX_STEPS);
	expr->steps[expr->nr_steps++] =
		(struct mt_step){ .op = op, .reg = reg, .shift = shift, .number = number };
}

static __u64 step_reads(const struct mt_step *step)
{
	if (step->resolved)
		return 0;
	return step->op == MT_STEP_LOAD ? MT_MEMORY_BIT : MT_REG_BIT(step->reg);
}

__u64 mt_addr_expr__reads(const struct mt_addr_expr *expr)
{
	__u64 reads = 0;

	for (unsigned int i = 0; i < expr->nr_steps; i++)
		reads |= step_reads(&expr->steps[i]);
	return reads;
}

void mt_addr_expr__resolve(struct mt_addr_expr *expr, __u64 changed)
{
	for (unsigned int i = 0; i < expr->nr_steps; i++)
		expr->steps[i].resolved |= !(step_reads(&expr->steps[i]) & changed);
}

void mt_addr_expr__move_ip(struct mt_addr_expr *expr, __s64 distance)
{
	for (unsigned int i = 0; i < expr->nr_steps; i++) {
		struct mt_step *step = &expr->steps[i];

		if (step->reg == MT_REG_IP &&
		    __builtin_sub_overflow(step->number, distance, &step->number))
			expr->nr_steps = 0;
	}
}

/* For a @value of the form register + number, which any step can take in. */
static bool absorb(struct mt_step *step, const struct mt_addr_expr *value)
{
	const struct mt_step *first = &value->steps[0];
	__s64 number = first->number;
	__s32 sum;

	if (first->shift || first->reg == MT_REG_IP || step->shift > 16)
		return false;
	for (unsigned int i = 1; i < value->nr_steps; i++) {
		const struct mt_step *more = &value->steps[i];

		if (more->reg != MT_REG_NONE || more->op > MT_STEP_SUB)
			return false;
		number += more->op == MT_STEP_ADD ? more->number : -(__s64)more->number;
	}
	if (__builtin_add_overflow(number * (1 << step->shift), step->number, &sum))
		return false;
	step->reg = first->reg;
	step->number = sum;
	return true;
}

/* There is one accumulator, so only a term of the leading sum can be an expression of its own. */
static bool expand(struct mt_addr_expr *expr, unsigned int at, const struct mt_addr_expr *value)
{
	const struct mt_step *term = &expr->steps[at];
	struct mt_addr_expr whole = *value;

	for (unsigned int i = 0; i <= at; i++)
		if (expr->steps[i].op != MT_STEP_ADD)
			return false;
	if (value->nr_steps + !!term->shift + !!term->number + expr->nr_steps - 1 > MT_MAX_STEPS)
		return false;

	if (term->shift)
		mt_addr_expr__add(&whole, MT_STEP_SHL, MT_REG_NONE, 0, term->shift);
	if (term->number)
		mt_addr_expr__add(&whole, MT_STEP_ADD, MT_REG_NONE, 0, term->number);
	for (unsigned int i = 0; i < expr->nr_steps; i++)
		if (i != at)
			whole.steps[whole.nr_steps++] = expr->steps[i];
	*expr = whole;
	return true;
}

bool mt_addr_expr__undo(struct mt_addr_expr *expr, const struct mt_insn *insn)
{
	int to_expand = -1;

	for (unsigned int i = 0; i < expr->nr_steps; i++) {
		struct mt_step *step = &expr->steps[i];

		if (!(step_reads(step) & insn->writes))
			continue;
		if (step->op == MT_STEP_LOAD || step->reg != insn->result_reg ||
		    !insn->result.nr_steps)
			return false;
		if (absorb(step, &insn->result))
			continue;
		if (to_expand >= 0)
			return false;
		to_expand = i;
	}
	return to_expand < 0 || expand(expr, to_expand, &insn->result);
}
