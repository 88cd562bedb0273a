// SPDX-License-Identifier: GPL-2.0
/* x86-64 instructions, by way of Zydis. */
#include <Zydis/Zydis.h>
#include "arch/insn/isa.h"

#define RSI 4
#define RDI 5
#define RBP 6
#define RSP 7

/* rax, rdx, rcx, rsi, rdi and r8 to r11 */
#define CALLER_SAVED 0xf37

struct decoded {
	ZydisDecodedInstruction is;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static ZydisDecoder new_decoder(void)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return decoder;
}

static bool decode_fully(const __u8 *bytes, size_t size, struct decoded *decoded)
{
	ZydisDecoder decoder = new_decoder();

	return ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->is, decoded->operands));
}

static unsigned int x86_length(const __u8 *bytes, size_t size)
{
	ZydisDecoder decoder = new_decoder();
	ZydisDecodedInstruction is;

	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &is)))
		return 0;
	return is.length;
}

/* The general register that @reg is a part of, or MT_REG_NONE. */
static enum mt_reg general(ZydisRegister reg)
{
	static const __u8 dwarf[16] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

	if (reg == ZYDIS_REGISTER_RIP || reg == ZYDIS_REGISTER_EIP)
		return MT_REG_IP;
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
		return MT_REG_NONE;
	return dwarf[reg - ZYDIS_REGISTER_RAX];
}

/* The register of an operand that is the low end of a general one, or MT_REG_NONE. */
static enum mt_reg register_of(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    (operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH))
		return MT_REG_NONE;
	return general(operand->reg.value);
}

static bool has_segment(const ZydisDecodedOperand *memory)
{
	return memory->mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
	       (memory->mem.segment == ZYDIS_REGISTER_FS ||
		memory->mem.segment == ZYDIS_REGISTER_GS);
}

static void add_address(struct mt_addr_expr *expr, const struct decoded *decoded,
			const ZydisDecodedOperand *memory)
{
	enum mt_reg base = general(memory->mem.base), index = general(memory->mem.index);
	__s64 displacement = memory->mem.disp.value + (base == MT_REG_IP ? decoded->is.length : 0);

	if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB || displacement != (__s32)displacement)
		return;
	mt_addr_expr__add(expr, MT_STEP_ADD, base, 0, displacement);
	if (index != MT_REG_NONE)
		mt_addr_expr__add(expr, MT_STEP_ADD, index, g_bit_storage(memory->mem.scale) - 1,
				  0);
	if (decoded->is.address_width == 32)
		mt_addr_expr__add(expr, MT_STEP_KEEP, MT_REG_NONE, 0, 32);
	if (has_segment(memory))
		mt_addr_expr__add(expr, MT_STEP_ADD,
				  memory->mem.segment == ZYDIS_REGISTER_FS ? MT_REG_FS : MT_REG_GS,
				  0, 0);
}

/* Of two memory operands, the one that is spelled out; of a string move's, the destination. */
static const ZydisDecodedOperand *memory_operand(const struct decoded *decoded)
{
	if (decoded->is.mnemonic == ZYDIS_MNEMONIC_NOP)
		return NULL;
	for (unsigned int i = 0; i < decoded->is.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
		     operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB))
			return operand;
	}
	return NULL;
}

static void describe_stack_effect(const struct decoded *decoded, struct mt_insn *insn)
{
	__s32 size = insn->operand.size;

	if (decoded->is.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		insn->result_reg = RSP;
		mt_addr_expr__add(&insn->result, MT_STEP_ADD, RBP, 0, size);
		insn->loaded[insn->nr_loaded++] = RBP;
		return;
	}
	insn->step = insn->operand.op == MT_OP_STORE ? -size : size;
	if (insn->operand.op == MT_OP_LOAD && size == sizeof(__u64))
		insn->loaded[insn->nr_loaded++] = register_of(&decoded->operands[0]);
}

/* Stack and string instructions have moved their pointer by the time of the sample. */
static void follow_pointer(const struct decoded *decoded, const ZydisDecodedOperand *memory,
			   struct mt_insn *insn)
{
	const ZydisDecodedInstruction *is = &decoded->is;
	bool hidden = memory->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	__s32 size = insn->operand.size;

	if (is->meta.category == ZYDIS_CATEGORY_STRINGOP) {
		insn->address.steps[0].number = -size;
		insn->address_is_after = true;
		insn->address_wrong_when = MT_WHEN_DOWNWARD;
		insn->traits = is->opcode >> 1 == 0xa4 >> 1 ? MT_SITE_COPIES :
			       is->opcode >> 1 == 0xaa >> 1 ? MT_SITE_FILLS :
							      0;
		insn->repeats = is->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE |
						  ZYDIS_ATTRIB_HAS_REPNE);
	} else if (hidden && (is->meta.category == ZYDIS_CATEGORY_PUSH ||
			      is->meta.category == ZYDIS_CATEGORY_POP ||
			      is->mnemonic == ZYDIS_MNEMONIC_LEAVE)) {
		insn->address.nr_steps = 0;
		mt_addr_expr__add(&insn->address, MT_STEP_ADD, RSP, 0,
				  insn->operand.op == MT_OP_STORE ? 0 : -size);
		insn->address_is_after = true;
		insn->operand.displacement = insn->operand.op == MT_OP_STORE ? -size : 0;
		describe_stack_effect(decoded, insn);
	} else if (is->meta.category == ZYDIS_CATEGORY_POP && insn->operand.base == RSP) {
		insn->address_is_after = true;
	}
}

static bool divides(ZydisMnemonic mnemonic)
{
	const char *name = ZydisMnemonicGetString(mnemonic);

	return !g_str_has_prefix(name, "movdi") &&
	       (strstr(name, "div") || (strstr(name, "sqrt") && !strstr(name, "rsqrt")));
}

/* These reach beyond their operand, by an amount in a register. */
static bool strays(const struct decoded *decoded)
{
	switch (decoded->is.mnemonic) {
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_BTC:
	case ZYDIS_MNEMONIC_BTR:
	case ZYDIS_MNEMONIC_BTS:
		return decoded->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
	case ZYDIS_MNEMONIC_XLAT:
	case ZYDIS_MNEMONIC_ENTER:
		return true;
	default:
		return false;
	}
}

static void describe_access(const struct decoded *decoded, struct mt_insn *insn)
{
	const ZydisDecodedOperand *memory = memory_operand(decoded);
	const ZydisDecodedInstruction *is = &decoded->is;

	if (!memory)
		return;
	insn->operand = (struct mt_operand){
		.op = memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? MT_OP_STORE : MT_OP_LOAD,
		.base = general(memory->mem.base),
		.index = general(memory->mem.index),
		.displacement = memory->mem.disp.value,
		.size = memory->size / 8,
		.thread_local = has_segment(memory),
	};
	if (is->meta.category == ZYDIS_CATEGORY_PREFETCH ||
	    is->meta.category == ZYDIS_CATEGORY_PREFETCHWT1)
		insn->operand.op = MT_OP_PREFETCH;
	insn->locked =
		is->attributes & ZYDIS_ATTRIB_HAS_LOCK || is->mnemonic == ZYDIS_MNEMONIC_XCHG;
	insn->divides = divides(is->mnemonic);
	insn->fuses = is->mnemonic == ZYDIS_MNEMONIC_CMP || is->mnemonic == ZYDIS_MNEMONIC_TEST;
	if (!strays(decoded))
		add_address(&insn->address, decoded, memory);
	follow_pointer(decoded, memory, insn);
}

/* A register or an immediate as the operand of a step. */
static bool add_step(struct mt_addr_expr *expr, enum mt_step_op op,
		     const ZydisDecodedOperand *operand)
{
	if (register_of(operand) != MT_REG_NONE)
		mt_addr_expr__add(expr, op, register_of(operand), 0, 0);
	else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		 operand->imm.value.s == (__s32)operand->imm.value.s)
		mt_addr_expr__add(expr, op, MT_REG_NONE, 0, operand->imm.value.s);
	else
		return false;
	return true;
}

static void add_extension(struct mt_addr_expr *expr, enum mt_step_op op, unsigned int bits)
{
	if (bits < 64)
		mt_addr_expr__add(expr, op, MT_REG_NONE, 0, 64 - bits);
}

static bool add_move(const struct decoded *decoded, enum mt_step_op extension, struct mt_insn *insn)
{
	const ZydisDecodedOperand *source = &decoded->operands[1];

	if (source->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		insn->is_plain_load = true;
		insn->result = insn->address;
		if (!insn->result.nr_steps)
			return false;
		mt_addr_expr__add(&insn->result, MT_STEP_LOAD, MT_REG_NONE, 0, source->size / 8);
	} else if (!add_step(&insn->result, MT_STEP_ADD, source)) {
		return false;
	}
	if (decoded->is.mnemonic != ZYDIS_MNEMONIC_MOV)
		add_extension(&insn->result, extension, source->size);
	return true;
}

/* The last two of the operands that are spelled out go in, be there two or three. */
static bool add_arithmetic(const struct decoded *decoded, enum mt_step_op op,
			   struct mt_addr_expr *result)
{
	const ZydisDecodedOperand *left;

	if (decoded->is.operand_count_visible < 2)
		return false;
	left = &decoded->operands[decoded->is.operand_count_visible - 2];
	if (!add_step(result, MT_STEP_ADD, left))
		return false;
	/* A 32-bit shift takes its count modulo 32, and shifts nothing in from above. */
	if (op >= MT_STEP_SHL && left->size < 64 &&
	    (left[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE || left[1].imm.value.u > 31))
		return false;
	if (op == MT_STEP_SHR)
		add_extension(result, MT_STEP_KEEP, left->size);
	return add_step(result, op, left + 1);
}

static bool add_result(const struct decoded *decoded, struct mt_insn *insn)
{
	struct mt_addr_expr *result = &insn->result;

	switch (decoded->is.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		return add_move(decoded, MT_STEP_KEEP, insn);
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		return add_move(decoded, MT_STEP_KEEP_SIGNED, insn);
	case ZYDIS_MNEMONIC_LEA:
		add_address(result, decoded, &decoded->operands[1]);
		return result->nr_steps;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		mt_addr_expr__add(result, MT_STEP_ADD, insn->result_reg, 0,
				  decoded->is.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1);
		return true;
	case ZYDIS_MNEMONIC_ADD:
		return add_arithmetic(decoded, MT_STEP_ADD, result);
	case ZYDIS_MNEMONIC_SUB:
		return add_arithmetic(decoded, MT_STEP_SUB, result);
	case ZYDIS_MNEMONIC_AND:
		return add_arithmetic(decoded, MT_STEP_AND, result);
	case ZYDIS_MNEMONIC_OR:
		return add_arithmetic(decoded, MT_STEP_OR, result);
	case ZYDIS_MNEMONIC_XOR:
		return add_arithmetic(decoded, MT_STEP_XOR, result);
	case ZYDIS_MNEMONIC_IMUL:
		return add_arithmetic(decoded, MT_STEP_MUL, result);
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHLX:
		return add_arithmetic(decoded, MT_STEP_SHL, result);
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SHRX:
		return add_arithmetic(decoded, MT_STEP_SHR, result);
	default:
		return false;
	}
}

static __u64 register_bit(ZydisRegister reg)
{
	if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_FLAGS)
		return MT_FLAGS_BIT;
	return MT_REG_BIT(general(reg)) & MT_ALL_WRITTEN;
}

static void describe_reads(const struct decoded *decoded, struct mt_insn *insn)
{
	const ZydisDecodedOperand *operands = decoded->operands;

	/* The usual way to zero a register waits for nothing. */
	if (decoded->is.mnemonic == ZYDIS_MNEMONIC_XOR && register_of(operands) != MT_REG_NONE &&
	    register_of(operands) == register_of(operands + 1))
		return;
	for (unsigned int i = 0; i < decoded->is.operand_count; i++) {
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			insn->reads |= register_bit(operands[i].mem.base) |
				       register_bit(operands[i].mem.index);
		else if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
			 (operands[i].actions &
			  (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE)))
			insn->reads |= register_bit(operands[i].reg.value);
	}
}

static void describe_writes(const struct decoded *decoded, struct mt_insn *insn)
{
	const ZydisDecodedOperand *first = &decoded->operands[0];

	for (unsigned int i = 0; i < decoded->is.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			insn->writes |= MT_MEMORY_BIT;
		else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			insn->writes |= register_bit(operand->reg.value);
	}
	/* Zydis does not list the pointers of every string instruction as written. */
	if (decoded->is.meta.category == ZYDIS_CATEGORY_STRINGOP)
		insn->writes |= MT_REG_BIT(RSI) | MT_REG_BIT(RDI);

	if (!decoded->is.operand_count || register_of(first) >= MT_REG_IP || first->size < 32)
		return;
	insn->result_reg = register_of(first);
	if (decoded->is.meta.category == ZYDIS_CATEGORY_CMOV &&
	    register_of(first + 1) != MT_REG_NONE) {
		insn->selects = true;
		insn->choices[0] = insn->result_reg;
		insn->choices[1] = register_of(first + 1);
	}
	if (add_result(decoded, insn))
		add_extension(&insn->result, MT_STEP_KEEP, first->size);
	else
		insn->result.nr_steps = 0;
}

static void describe_condition(const ZydisDecodedInstruction *is, struct mt_insn *insn)
{
	const __u32 less = MT_WHEN_SIGN ^ MT_WHEN_OVERFLOW;
	/* By the opcode's bits 1 to 3. Parity is not among the flags that samples keep. */
	const __u32 conditions[8] = {
		MT_WHEN_OVERFLOW,
		MT_WHEN_CARRY,
		MT_WHEN_ZERO,
		MT_WHEN_CARRY | MT_WHEN_ZERO,
		MT_WHEN_SIGN,
		0,
		less,
		less | MT_WHEN_ZERO,
	};
	__u32 condition = conditions[is->opcode >> 1 & 7];

	insn->taken = insn->not_taken = MT_ALWAYS;
	if (!condition || (is->opcode >> 4 != 7 && is->opcode >> 4 != 8))
		return;
	insn->taken = is->opcode & 1 ? ~condition : condition;
	insn->not_taken = ~insn->taken;
}

static void describe_flow(const struct decoded *decoded, struct mt_insn *insn)
{
	const ZydisDecodedInstruction *is = &decoded->is;
	bool direct = is->raw.imm[0].is_relative;

	insn->target = direct ? is->raw.imm[0].value.s + is->length : 0;
	switch (is->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		insn->flow = direct ? MT_FLOW_BRANCH : MT_FLOW_AWAY;
		describe_condition(is, insn);
		break;
	case ZYDIS_CATEGORY_UNCOND_BR:
		insn->flow = direct ? MT_FLOW_JUMP : MT_FLOW_AWAY;
		break;
	case ZYDIS_CATEGORY_RET:
		insn->flow = MT_FLOW_RETURN;
		break;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_SYSCALL:
		insn->flow = MT_FLOW_AWAY;
		insn->comes_back = true;
		break;
	case ZYDIS_CATEGORY_INTERRUPT:
		insn->flow = MT_FLOW_AWAY;
		break;
	default:
		break;
	}
}

/* A locked change of nothing on the stack is the quicker kind. */
static bool is_fence(const struct decoded *decoded, const struct mt_insn *insn)
{
	const ZydisDecodedOperand *source = &decoded->operands[1];

	return decoded->is.mnemonic == ZYDIS_MNEMONIC_MFENCE ||
	       (insn->locked && insn->operand.base == general(ZYDIS_REGISTER_RSP) &&
		decoded->is.operand_count_visible == 2 &&
		source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !source->imm.value.u);
}

static bool x86_decode(const __u8 *bytes, size_t size, struct mt_insn *insn)
{
	struct decoded decoded;

	if (!decode_fully(bytes, size, &decoded))
		return false;
	*insn = (struct mt_insn){
		.length = decoded.is.length,
		.operand = { .op = MT_OP_NONE, .base = MT_REG_NONE, .index = MT_REG_NONE },
		.result_reg = MT_REG_NONE,
	};
	/* Zeros read as "add [rax], al", but they are padding. */
	if (insn->length == 2 && !bytes[0] && !bytes[1]) {
		insn->flow = MT_FLOW_AWAY;
		return true;
	}
	describe_flow(&decoded, insn);
	describe_access(&decoded, insn);
	insn->is_fence = is_fence(&decoded, insn);
	describe_reads(&decoded, insn);
	describe_writes(&decoded, insn);
	if (insn->comes_back)
		insn->writes = CALLER_SAVED | MT_MEMORY_BIT | MT_FLAGS_BIT;
	return true;
}

/* Where the four bytes at @at would lead as the end of a jump. */
static __s64 far_target(const __u8 *bytes, size_t at)
{
	__s32 distance;

	memcpy(&distance, bytes + at, sizeof(distance));
	return (__s64)(at + sizeof(distance)) + GINT32_FROM_LE(distance);
}

/* Negative if it would be no direct jump or branch. */
static __s64 target_at(const __u8 *bytes, size_t size, size_t at)
{
	__u8 opcode;

	/* A hint, padding, or the bounds check that old toolchains added. */
	at += bytes[at] == 0x2e || bytes[at] == 0x3e || bytes[at] == 0xf2;
	if (at + 2 > size)
		return -1;
	opcode = bytes[at++];
	if (opcode >> 4 == 7 || opcode == 0xeb || opcode >> 2 == 0xe0 >> 2)
		return (__s64)at + 1 + (__s8)bytes[at];
	if (opcode == 0x0f && bytes[at] >> 4 == 8)
		at++;
	else if (opcode != 0xe9)
		return -1;
	return at + 4 > size ? -1 : far_target(bytes, at);
}

static __s64 x86_seek_branch(const __u8 *bytes, size_t size, size_t *start, struct mt_range targets)
{
	const struct mt_range near = { targets.low - 140, targets.high + 140 };

	for (; *start < size; ++*start) {
		size_t at = *start;
		__s64 target;

		/*
		 * Most of a long function is out of a short jump's reach, and this is far quicker.
		 */
		while (at + 4 <= size && !mt_range__has(near, at) &&
		       !mt_range__has(targets, far_target(bytes, at)))
			at++;
		if (at > *start + 3)
			*start = at - 3;
		target = target_at(bytes, size, *start);
		if (mt_range__has(targets, target))
			return target;
	}
	return -1;
}

static char *x86_disassemble(const __u8 *bytes, size_t size)
{
	ZydisFormatter formatter;
	struct decoded decoded;
	char text[128];

	if (!decode_fully(bytes, size, &decoded))
		return NULL;
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING,
				  ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING,
				  ZYDIS_PADDING_DISABLED);
	if (!ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
		    &formatter, &decoded.is, decoded.operands, decoded.is.operand_count_visible,
		    text, sizeof(text), ZYDIS_RUNTIME_ADDRESS_NONE, NULL)))
		return NULL;
	return g_strdup(text);
}

const struct mt_isa mt_isa_x86_64 = {
	.arch = "x86_64",
	.machine = EM_X86_64,
	.alignment = 1,
	.sp_reg = RSP,
	.fp_reg = RBP,
	.link_reg = MT_REG_NONE,
	.decode = x86_decode,
	.length = x86_length,
	.seek_branch = x86_seek_branch,
	.disassemble = x86_disassemble,
};
