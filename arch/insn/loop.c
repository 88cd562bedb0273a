// SPDX-License-Identifier: GPL-2.0
/* How an access moves from one round of its loop to the next. */
#include <stdlib.h>
#include "account.h"
#include "arch/insn/emulate.h"

#define MAX_VISITS 64
/* The first round only brings the registers into step with each other. */
#define ROUNDS 4
/* With a stride in a register, accesses this close together count as one record's. */
#define RECORD_BYTES 256

/* One emulation of the loop. */
struct run {
	struct mt_regs before[ROUNDS];
	__u64 known[ROUNDS];
	__u64 addresses[ROUNDS][MAX_VISITS];
	unsigned int depth[ROUNDS];
};

/* The same address always holds the same value, and no other address hints at it. */
static long read_noise(void *value, __u32 size, __u64 address)
{
	__u64 noise = mt_mix(address, size) & 0x3ffff0;

	memcpy(value, &noise, size);
	return 0;
}

static const struct mt_insn *insn_at(const GArray *loop, unsigned int index)
{
	return &g_array_index(loop, struct mt_path_insn, index).insn;
}

/* Values are small, so that 32-bit arithmetic and wide masks leave them as they are. */
static void emulate(const GArray *loop, __u64 seed, struct run *run)
{
	struct mt_emulator emulator = { .known = MT_REG_BIT(MT_REG_NONE) - 1, .read = read_noise };

	for (int reg = 0; reg < MT_REG_NONE; reg++)
		emulator.regs.value[reg] = 0x10000 + (mt_mix(seed, reg) & 0xfff0);
	for (int round = 0; round < ROUNDS; round++) {
		const struct mt_operand *operand = &insn_at(loop, 0)->operand;

		run->before[round] = emulator.regs;
		run->known[round] = emulator.known;
		run->depth[round] = mt_emulator__depth(
			&emulator, MT_REG_BIT(operand->base) | MT_REG_BIT(operand->index));
		for (unsigned int i = 0; i < loop->len; i++)
			run->addresses[round][i] = mt_emulator__step(&emulator, insn_at(loop, i));
	}
}

/* 0 unless the access moves by the same distance in each round. */
static __s64 stride_of(const struct run *run, unsigned int index)
{
	__u64 first = run->addresses[1][index], second = run->addresses[2][index];

	if (!first || !second || run->addresses[3][index] - second != second - first)
		return 0;
	return (__s64)(second - first);
}

/* The path takes an inner loop only once, and so misses most of what that adds up. */
static bool has_inner_loop(const GArray *loop)
{
	for (unsigned int i = 1; i < loop->len; i++) {
		size_t start = g_array_index(loop, struct mt_path_insn, i).start;
		const struct mt_insn *insn = insn_at(loop, i);

		for (unsigned int j = 1; j < i && insn->flow == MT_FLOW_BRANCH && insn->target < 0;
		     j++)
			if (g_array_index(loop, struct mt_path_insn, j).start ==
			    start + insn->target)
				return true;
	}
	return false;
}

static __u64 written_in(const GArray *loop)
{
	__u64 written = 0;

	for (unsigned int i = 0; i < loop->len; i++)
		written |= insn_at(loop, i)->writes;
	return written;
}

static bool is_register_stride(const struct run runs[2], int reg, int shift)
{
	return llabs(stride_of(&runs[0], 0)) == (__s64)runs[0].before[0].value[reg] << shift &&
	       llabs(stride_of(&runs[1], 0)) == (__s64)runs[1].before[0].value[reg] << shift;
}

/*
 * Marks the bytes that the loop accesses within @span after the first access, and their starts.
 * An unrolled loop has several to a stride, and a walk over records has one for each field.
 */
static void mark_bytes(const GArray *loop, const struct run *run, __s64 span, bool *used,
		       bool *starts)
{
	for (unsigned int i = 0; i < loop->len; i++) {
		__s64 offset = (__s64)(run->addresses[1][i] - run->addresses[1][0]);
		const struct mt_operand *operand = &insn_at(loop, i)->operand;

		if (stride_of(run, i) != stride_of(run, 0) || offset < -span ||
		    offset >= 2 * span || operand->op == MT_OP_PREFETCH)
			continue;
		starts[(offset + span) % span] = true;
		for (unsigned int byte = 0; byte < operand->size; byte++)
			used[(offset + span + byte) % span] = true;
	}
}

/* The least distance at which those marks repeat. */
static __s64 period_of(const bool *used, const bool *starts, __s64 span)
{
	for (__s64 period = 1; period < span; period++)
		if (span % period == 0 && !memcmp(used, used + period, span - period) &&
		    !memcmp(starts, starts + period, span - period))
			return period;
	return span;
}

static bool transfers(const GArray *loop, const struct run *run)
{
	const struct mt_operand *own = &insn_at(loop, 0)->operand;

	for (unsigned int i = 1; i < loop->len; i++) {
		const struct mt_operand *other = &insn_at(loop, i)->operand;

		if (stride_of(run, i) == stride_of(run, 0) && other->base != own->base &&
		    other->op == (own->op == MT_OP_LOAD ? MT_OP_STORE : MT_OP_LOAD))
			return true;
	}
	return false;
}

static void find_stride(const GArray *loop, const struct run runs[2], struct mt_access_plan *plan)
{
	__s64 stride = llabs(stride_of(&runs[0], 0)), span;
	bool is_constant = stride == llabs(stride_of(&runs[1], 0));
	bool used[16 * RECORD_BYTES] = {}, starts[sizeof(used)] = {};
	__u64 written = written_in(loop);
	unsigned int count = 0;

	if (!stride || stride > G_MAXINT32)
		return;
	span = is_constant && stride <= (__s64)sizeof(used) ? stride : RECORD_BYTES;
	mark_bytes(loop, &runs[0], span, used, starts);
	if (span == stride)
		stride = span = period_of(used, starts, span);
	for (__s64 byte = 0; byte < span; byte++)
		count += used[byte];
	plan->used_bytes = MIN(count, G_MAXUINT8);
	if (transfers(loop, &runs[0]))
		plan->traits |= MT_SITE_TRANSFERS;

	if (is_constant)
		plan->stride.number = (__s32)stride;
	for (int reg = 0; reg < MT_REG_IP && !is_constant; reg++)
		for (int shift = 0; shift < 12 && !(written & MT_REG_BIT(reg)); shift++)
			if (is_register_stride(runs, reg, shift))
				plan->stride = (struct mt_step){ .reg = reg, .shift = shift };
}

static __s64 step_of(const struct run *run, int reg)
{
	__u64 step = run->before[2].value[reg] - run->before[1].value[reg];

	if (!(run->known[1] & run->known[2] & run->known[3] & MT_REG_BIT(reg)) ||
	    run->before[3].value[reg] - run->before[2].value[reg] != step)
		return 0;
	return (__s64)step;
}

/* A sample may fall anywhere in the loop, so nothing else may use the register in between. */
static bool is_written_once(const GArray *loop, int reg)
{
	unsigned int writes = 0;

	for (unsigned int i = 0; i < loop->len; i++)
		writes += !!(insn_at(loop, i)->writes & MT_REG_BIT(reg));
	return writes == 1;
}

static void find_counter(const GArray *loop, const struct run runs[2], struct mt_access_plan *plan)
{
	for (int reg = 0; reg < MT_REG_IP; reg++) {
		__s64 step = step_of(&runs[0], reg);

		if (step && step == (__s16)step && step == step_of(&runs[1], reg) &&
		    is_written_once(loop, reg)) {
			plan->counter_reg = reg;
			plan->counter_step = (__s16)step;
			return;
		}
	}
}

void mt_loop__describe(const struct mt_code *code, size_t access, struct mt_access_plan *plan)
{
	g_autoptr(GArray) loop = mt_path__find(code, access, access, MAX_VISITS);
	struct run runs[2];

	if (!loop)
		return;
	emulate(loop, 1, &runs[0]);
	if (runs[0].depth[ROUNDS - 1] > runs[0].depth[ROUNDS - 2])
		plan->traits |= MT_SITE_DEPENDENT;
	if (has_inner_loop(loop))
		return;
	emulate(loop, 2, &runs[1]);
	find_stride(loop, runs, plan);
	find_counter(loop, runs, plan);
}
