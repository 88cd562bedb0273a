// SPDX-License-Identifier: GPL-2.0
/* A64: the branches, and the arithmetic that makes addresses. */
#include "arch/insn/arm64.h"

static void jump(const struct decoded *out, __u32 word)
{
	out->insn->flow = MT_FLOW_JUMP;
	out->insn->target = SIGNED(25, 0) * 4;
}

static void branch_on_register(const struct decoded *out, __u32 word)
{
	out->insn->flow = MT_FLOW_BRANCH;
	out->insn->target = (BIT(25) ? SIGNED(18, 5) : SIGNED(23, 5)) * 4;
	out->insn->taken = out->insn->not_taken = MT_ALWAYS;
}

static void branch_on_flags(const struct decoded *out, __u32 word)
{
	const __u32 at_least = ~(MT_WHEN_SIGN ^ MT_WHEN_OVERFLOW);
	const __u32 conditions[8] = {
		MT_WHEN_ZERO,
		MT_WHEN_CARRY,
		MT_WHEN_SIGN,
		MT_WHEN_OVERFLOW,
		MT_WHEN_CARRY & ~MT_WHEN_ZERO,
		at_least,
		at_least & ~MT_WHEN_ZERO,
		MT_ALWAYS,
	};
	__u32 condition = conditions[BITS(3, 1)];

	branch_on_register(out, word);
	out->insn->taken = BIT(0) && condition != MT_ALWAYS ? ~condition : condition;
	out->insn->not_taken = ~out->insn->taken;
}

static void leave(const struct decoded *out, __u32 word)
{
	out->insn->flow = word >> 16 == 0xd65f ? MT_FLOW_RETURN : MT_FLOW_AWAY;
}

static void call(const struct decoded *out, __u32 word)
{
	out->insn->flow = MT_FLOW_AWAY;
	out->insn->comes_back = true;
	out->insn->writes = (MT_REG_BIT(19) - 1) | MT_REG_BIT(LR) | MT_MEMORY_BIT | MT_FLAGS_BIT;
}

static void system_call(const struct decoded *out, __u32 word)
{
	call(out, word);
	out->insn->writes = MT_REG_BIT(0) | MT_MEMORY_BIT;
}

/* @reg receives the result, whose upper half a 32-bit instruction clears. */
static void yields(const struct decoded *out, __u32 word, enum mt_reg reg)
{
	out->insn->result_reg = reg;
	if (reg == MT_REG_NONE) /* a comparison */
		out->insn->writes |= MT_FLAGS_BIT;
	out->insn->writes |= MT_REG_BIT(reg) & MT_ALL_WRITTEN;
	if (!BIT(31))
		mt_addr_expr__add(&out->insn->result, MT_STEP_KEEP, MT_REG_NONE, 0, 32);
}

static void add_immediate(const struct decoded *out, __u32 word)
{
	__s32 number = BITS(21, 10) << 12 * BIT(22);

	mt_addr_expr__add(&out->insn->result, MT_STEP_ADD, BITS(9, 5), 0,
			  BIT(30) ? -number : number);
	yields(out, word, BIT(29) ? or_zero(BITS(4, 0)) : BITS(4, 0));
}

static void add_extended_register(const struct decoded *out, __u32 word)
{
	add_extended(&out->insn->result, word, BITS(15, 13), BITS(12, 10));
	mt_addr_expr__add(&out->insn->result, MT_STEP_ADD, BITS(9, 5), 0, 0);
	yields(out, word, BIT(29) ? or_zero(BITS(4, 0)) : BITS(4, 0));
}

/* add, sub, and, orr and eor, of a register that is shifted left. */
static void combine_registers(const struct decoded *out, __u32 word)
{
	static const enum mt_step_op logic[] = { MT_STEP_AND, MT_STEP_OR, MT_STEP_XOR,
						 MT_STEP_AND };
	enum mt_step_op op = !BIT(24) ? logic[BITS(30, 29)] : BIT(30) ? MT_STEP_SUB : MT_STEP_ADD;

	if (op == MT_STEP_OR && BITS(9, 5) == 31)
		op = MT_STEP_ADD; /* mov */
	else
		mt_addr_expr__add(&out->insn->result, MT_STEP_ADD, or_zero(BITS(9, 5)), 0, 0);
	mt_addr_expr__add(&out->insn->result, op, or_zero(BITS(20, 16)), BITS(15, 10), 0);
	yields(out, word, or_zero(BITS(4, 0)));
}

/* ubfm, which is lsl, lsr, ubfx and ubfiz. */
static void unsigned_bitfield(const struct decoded *out, __u32 word)
{
	unsigned int width = BIT(31) ? 64 : 32, rotation = BITS(21, 16), top = BITS(15, 10);
	struct mt_addr_expr *result = &out->insn->result;

	mt_addr_expr__add(result, MT_STEP_ADD, or_zero(BITS(9, 5)), 0, 0);
	mt_addr_expr__add(result, MT_STEP_KEEP, MT_REG_NONE, 0, 63 - top);
	mt_addr_expr__add(result, top >= rotation ? MT_STEP_SHR : MT_STEP_SHL, MT_REG_NONE, 0,
			  top >= rotation ? rotation : width - rotation);
	yields(out, word, or_zero(BITS(4, 0)));
}

static void no_effect(const struct decoded *out, __u32 word)
{
}

/* To assume that it writes a register that it leaves alone costs an address at worst. */
static void from_nothing(const struct decoded *out, __u32 word)
{
	out->insn->writes = MT_REG_BIT(or_zero(BITS(4, 0))) & MT_ALL_WRITTEN;
}

static void other_arithmetic(const struct decoded *out, __u32 word)
{
	from_nothing(out, word);
	/* Of these only a logical operation with a number can write the stack pointer. */
	if ((word & 0x1f800000) == 0x12000000 && BITS(30, 29) != 3)
		out->insn->writes = MT_REG_BIT(BITS(4, 0));
	if (!BIT(26) || !BIT(25))
		out->insn->reads = MT_REG_BIT(or_zero(BITS(9, 5)));
}

static void of_two_registers(const struct decoded *out, __u32 word)
{
	other_arithmetic(out, word);
	out->insn->reads |= MT_REG_BIT(or_zero(BITS(20, 16)));
	if ((word & 0x1f000000) == 0x1b000000) /* madd and its kin */
		out->insn->reads |= MT_REG_BIT(or_zero(BITS(14, 10)));
}

static void select_by_flags(const struct decoded *out, __u32 word)
{
	of_two_registers(out, word);
	out->insn->reads |= MT_FLAGS_BIT;
	if (BIT(30) || BIT(10)) /* it changes the second as well */
		return;
	out->insn->selects = true;
	out->insn->result_reg = or_zero(BITS(4, 0));
	out->insn->choices[0] = or_zero(BITS(20, 16));
	out->insn->choices[1] = or_zero(BITS(9, 5));
}

static void anything(const struct decoded *out, __u32 word)
{
	out->insn->writes = MT_ALL_WRITTEN;
}

static const struct class classes[] = {
	{ 0xfc000000, 0x14000000, jump },
	{ 0xff000000, 0x54000000, branch_on_flags },
	{ 0x7c000000, 0x34000000, branch_on_register },
	{ 0xfc000000, 0x94000000, call },  /* bl */
	{ 0xfeff0000, 0xd63f0000, call },  /* blr */
	{ 0xfe000000, 0xd6000000, leave }, /* br, ret */
	{ 0xffe0001f, 0xd4000001, system_call },
	{ 0xff000000, 0xd4000000, leave }, /* brk */
	{ 0xffff0000, 0x00000000, leave }, /* udf, and padding */
	{ 0x1f800000, 0x11000000, add_immediate },
	{ 0x5fe00000, 0x0b200000, add_extended_register },
	{ 0x1ee00000, 0x0a000000, combine_registers },
	{ 0x7f800000, 0x53000000, unsigned_bitfield },
	{ 0xffffe01f, 0xd503201f, no_effect },	  /* hints and barriers */
	{ 0xfff00000, 0xd5300000, from_nothing }, /* mrs */
	{ 0x1f000000, 0x10000000, from_nothing }, /* adr */
	{ 0x1f800000, 0x12800000, from_nothing }, /* mov of a number */
	{ 0x1fe00000, 0x1a800000, select_by_flags },
	{ 0x1c000000, 0x10000000, other_arithmetic },
	{ 0x06000000, 0x06000000, other_arithmetic }, /* floating point and vectors */
	{ 0x0e000000, 0x0a000000, of_two_registers },
	{ 0x00000000, 0x00000000, anything },
};

static unsigned int arm64_length(const __u8 *bytes, size_t size)
{
	return size < sizeof(__u32) ? 0 : sizeof(__u32);
}

static __u32 read_word(const __u8 *bytes)
{
	return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (__u32)bytes[3] << 24;
}

static bool describe_by(const struct class *class, const struct decoded *out, __u32 word)
{
	while (class->describe && (word & class->mask) != class->value)
		class ++;
	if (class->describe)
		class->describe(out, word);
	return class->describe;
}

static bool describe(const __u8 *bytes, size_t size, const struct decoded *out)
{
	__u32 word;

	if (!arm64_length(bytes, size))
		return false;
	*out->insn = (struct mt_insn){
		.length = sizeof(word),
		.operand = { .op = MT_OP_NONE, .base = MT_REG_NONE, .index = MT_REG_NONE },
		.result_reg = MT_REG_NONE,
	};
	word = read_word(bytes);
	if (!describe_by(mt_arm64_accesses, out, word))
		describe_by(classes, out, word);
	out->insn->reads |=
		mt_addr_expr__reads(&out->insn->address) | mt_addr_expr__reads(&out->insn->result);
	if (out->insn->operand.op == MT_OP_NONE)
		print(out, ".inst 0x%08x", word);
	return true;
}

static bool arm64_decode(const __u8 *bytes, size_t size, struct mt_insn *insn)
{
	return describe(bytes, size, &(struct decoded){ insn });
}

static __s64 arm64_seek_branch(const __u8 *bytes, size_t size, size_t *start,
			       struct mt_range targets)
{
	struct mt_insn insn;

	for (; *start + sizeof(__u32) <= size; *start += sizeof(__u32))
		if ((read_word(bytes + *start) & 0x1c000000) == 0x14000000 &&
		    arm64_decode(bytes + *start, size - *start, &insn) &&
		    (insn.flow == MT_FLOW_BRANCH || insn.flow == MT_FLOW_JUMP) &&
		    mt_range__has(targets, (__s64)*start + insn.target))
			return (__s64)*start + insn.target;
	return -1;
}

static char *arm64_disassemble(const __u8 *bytes, size_t size)
{
	struct mt_insn insn;
	struct decoded out = { &insn, g_string_new(NULL) };

	return g_string_free(out.text, !describe(bytes, size, &out));
}

const struct mt_isa mt_isa_arm64 = {
	.arch = "aarch64",
	.machine = EM_AARCH64,
	.alignment = sizeof(__u32),
	.sp_reg = SP,
	.fp_reg = FP,
	.link_reg = LR,
	.decode = arm64_decode,
	.length = arm64_length,
	.seek_branch = arm64_seek_branch,
	.disassemble = arm64_disassemble,
};
