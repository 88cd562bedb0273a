// SPDX-License-Identifier: GPL-2.0
/* A64: every class of load and store, the branches, and the arithmetic that makes addresses. */
#include "arch/insn/isa.h"

#define SP		  31 /* as a base; elsewhere that number is the zero register */
#define BITS(high, low)	  (word >> (low) & ((1U << ((high) - (low) + 1)) - 1))
#define BIT(n)		  BITS(n, n)
#define SIGNED(high, low) ((__s32)(word << (31 - (high))) >> (31 - (high) + (low)))

enum indexing {
	OFFSET,
	PRE_INDEX,
	POST_INDEX
};

struct decoded {
	struct mt_insn *insn;
	GString *text; /* NULL unless it is wanted */
};

static void G_GNUC_PRINTF(2, 3) print(const struct decoded *out, const char *format, ...)
{
	va_list args;

	if (!out->text)
		return;
	va_start(args, format);
	g_string_append_vprintf(out->text, format, args);
	va_end(args);
}

static enum mt_reg or_zero(unsigned int reg)
{
	return reg == 31 ? MT_REG_NONE : reg;
}

static void print_register(const struct decoded *out, char kind, unsigned int reg)
{
	if (reg == 31 && (kind == 'w' || kind == 'x'))
		print(out, "%czr, ", kind);
	else
		print(out, "%c%u, ", kind, reg);
}

static void writes(const struct decoded *out, unsigned int reg)
{
	out->insn->writes |= MT_REG_BIT(or_zero(reg)) & MT_ALL_WRITTEN;
}

/* Names a register that the instruction loads or stores. */
static void transfer(const struct decoded *out, char kind, unsigned int reg)
{
	print_register(out, kind, reg);
	if (out->insn->operand.op == MT_OP_LOAD && (kind == 'w' || kind == 'x'))
		writes(out, reg);
}

static void accesses(const struct decoded *out, enum mt_op op, unsigned int size)
{
	out->insn->operand.op = op;
	out->insn->operand.size = size;
	if (op == MT_OP_STORE)
		out->insn->writes |= MT_MEMORY_BIT;
}

static void open_base(const struct decoded *out, __u32 word)
{
	out->insn->operand.base = BITS(9, 5);
	if (BITS(9, 5) == SP)
		print(out, "[sp");
	else
		print(out, "[x%u", BITS(9, 5));
}

static void at_offset(const struct decoded *out, __u32 word, __s32 offset, enum indexing indexing)
{
	struct mt_insn *insn = out->insn;

	open_base(out, word);
	if (indexing == POST_INDEX)
		print(out, "], #%d", offset);
	else if (offset || indexing == PRE_INDEX)
		print(out, ", #%d]%s", offset, indexing == PRE_INDEX ? "!" : "");
	else
		print(out, "]");

	insn->operand.displacement = indexing == POST_INDEX ? 0 : offset;
	if (indexing != OFFSET) {
		insn->writes |= MT_REG_BIT(BITS(9, 5));
		insn->address_is_after = true;
		offset = indexing == POST_INDEX ? -offset : 0;
	}
	mt_formula__add(&insn->address, MT_STEP_ADD, BITS(9, 5), 0, offset);
}

/* Adds register Rm to a formula that is still empty, extended as the three bits of @option say. */
static void add_extended(struct mt_formula *formula, __u32 word, unsigned int option,
			 unsigned int shift)
{
	bool whole = (option & 3) == 3;

	mt_formula__add(formula, MT_STEP_ADD, or_zero(BITS(20, 16)), whole ? shift : 0, 0);
	if (whole)
		return;
	mt_formula__add(formula, option & 4 ? MT_STEP_KEEP_SIGNED : MT_STEP_KEEP, MT_REG_NONE, 0,
			64 - (8 << (option & 3)));
	mt_formula__add(formula, MT_STEP_SHL, MT_REG_NONE, 0, shift);
}

static void at_index(const struct decoded *out, __u32 word, unsigned int option, unsigned int shift)
{
	static const char *const extensions[] = { "uxtb", "uxth", "uxtw", "lsl",
						  "sxtb", "sxth", "sxtw", "sxtx" };

	open_base(out, word);
	print(out, ", %c%u", option & 1 ? 'x' : 'w', BITS(20, 16));
	if (shift)
		print(out, ", %s #%u", extensions[option], shift);
	else if (option != 3)
		print(out, ", %s", extensions[option]);
	print(out, "]");

	out->insn->operand.index = or_zero(BITS(20, 16));
	add_extended(&out->insn->address, word, option, shift);
	mt_formula__add(&out->insn->address, MT_STEP_ADD, BITS(9, 5), 0, 0);
}

static const char *size_suffix(unsigned int log_size)
{
	return log_size == 0 ? "b" : log_size == 1 ? "h" : "";
}

/* The mnemonic and the register of a single load or store. Returns the logarithm of its size. */
static unsigned int single(const struct decoded *out, __u32 word, const char *load,
			   const char *store)
{
	unsigned int log_size = BITS(31, 30), opc = BITS(23, 22);
	bool vector = BIT(26), loads = vector ? opc & 1 : opc;

	if (!vector && log_size == 3 && opc == 2) {
		accesses(out, MT_OP_PREFETCH, 0);
		print(out, "prfm #%u, ", BITS(4, 0));
		return log_size;
	}
	if (vector && opc & 2)
		log_size = 4;
	accesses(out, loads ? MT_OP_LOAD : MT_OP_STORE, 1 << log_size);
	print(out, "%s", loads ? load : store);
	if (vector) {
		print(out, " ");
		transfer(out, "bhsdq"[log_size], BITS(4, 0));
		return log_size;
	}
	print(out, "%s%s ", opc & 2 ? "s" : "",
	      opc & 2 && log_size == 2 ? "w" : size_suffix(log_size));
	transfer(out, log_size == 3 || opc == 2 ? 'x' : 'w', BITS(4, 0));
	out->insn->is_plain_load = loads && BITS(4, 0) != 31;
	out->insn->result_reg = or_zero(BITS(4, 0));
	return log_size;
}

static void unsigned_offset(const struct decoded *out, __u32 word)
{
	struct mt_insn *insn = out->insn;

	at_offset(out, word, BITS(21, 10) << single(out, word, "ldr", "str"), OFFSET);
	if (insn->is_plain_load && !BIT(23)) {
		insn->result = insn->address;
		mt_formula__add(&insn->result, MT_STEP_LOAD, MT_REG_NONE, 0, insn->operand.size);
	}
}

static void signed_offset(const struct decoded *out, __u32 word)
{
	static const char *const names[4][2] = {
		{ "ldur", "stur" }, { "ldr", "str" }, { "ldtr", "sttr" }, { "ldr", "str" }
	};

	single(out, word, names[BITS(11, 10)][0], names[BITS(11, 10)][1]);
	at_offset(out, word, SIGNED(20, 12), !BIT(10) ? OFFSET : BIT(11) ? PRE_INDEX : POST_INDEX);
}

static void register_offset(const struct decoded *out, __u32 word)
{
	unsigned int log_size = single(out, word, "ldr", "str");

	at_index(out, word, BITS(15, 13), BIT(12) ? log_size : 0);
}

static void ordered_offset(const struct decoded *out, __u32 word)
{
	single(out, word, "ldapur", "stlur");
	at_offset(out, word, SIGNED(20, 12), OFFSET);
}

static void literal(const struct decoded *out, __u32 word)
{
	unsigned int opc = BITS(31, 30);
	bool prefetch = opc == 3;

	accesses(out, prefetch ? MT_OP_PREFETCH : MT_OP_LOAD, 4 << (BIT(26) ? opc : opc & 1));
	print(out, prefetch ? "prfm " : opc == 2 && !BIT(26) ? "ldrsw " : "ldr ");
	transfer(out, (BIT(26) ? "sdq#" : "wxx#")[opc], BITS(4, 0));
	print(out, "#%d", SIGNED(23, 5) * 4);
	out->insn->operand.base = MT_REG_IP;
	out->insn->operand.displacement = SIGNED(23, 5) * 4;
	mt_formula__add(&out->insn->address, MT_STEP_ADD, MT_REG_IP, 0, SIGNED(23, 5) * 4);
}

static void pair(const struct decoded *out, __u32 word)
{
	unsigned int opc = BITS(31, 30);
	bool odd = opc == 1 && !BIT(26); /* ldpsw, or stgp with its tag */
	int size = odd && !BIT(22) ? 16 : 4 << (BIT(26) ? opc : opc >> 1);
	char kind = (BIT(26) ? "sdqq" : "wxxx")[opc];

	accesses(out, BIT(22) ? MT_OP_LOAD : MT_OP_STORE, 2 * size);
	print(out, "%s%s ", BIT(22) ? "ld" : "st",
	      odd ? (BIT(22) ? "psw" : "gp") : (BITS(24, 23) ? "p" : "np"));
	transfer(out, kind, BITS(4, 0));
	transfer(out, kind, BITS(14, 10));
	at_offset(out, word, SIGNED(21, 15) * size,
		  !BIT(23) ? OFFSET : (BIT(24) ? PRE_INDEX : POST_INDEX));
}

static void atomic(const struct decoded *out, __u32 word)
{
	static const char *const names[] = { "ldadd",  "ldclr",	 "ldeor",  "ldset", "ldsmax",
					     "ldsmin", "ldumax", "ldumin", "swp" };
	unsigned int log_size = BITS(31, 30), operation = BITS(15, 12);
	char kind = log_size == 3 ? 'x' : 'w';

	if (operation == 12) {
		accesses(out, MT_OP_LOAD, 1 << log_size);
		print(out, "ldapr%s ", size_suffix(log_size));
	} else if (operation < G_N_ELEMENTS(names)) {
		accesses(out, MT_OP_STORE, 1 << log_size);
		out->insn->locked = true;
		print(out, "%s%s%s%s ", names[operation], BIT(23) ? "a" : "", BIT(22) ? "l" : "",
		      size_suffix(log_size));
		print_register(out, kind, BITS(20, 16));
	} else {
		out->insn->writes = MT_ALL_WRITTEN;
		return;
	}
	print_register(out, kind, BITS(4, 0));
	writes(out, BITS(4, 0));
	at_offset(out, word, 0, OFFSET);
}

static void compare_and_swap(const struct decoded *out, __u32 word)
{
	bool is_pair = !BIT(23);
	unsigned int log_size = BITS(31, 30) + 2 * is_pair;
	char kind = log_size == 3 ? 'x' : 'w';

	accesses(out, MT_OP_STORE, 1 << log_size << is_pair);
	out->insn->locked = true;
	print(out, "cas%s%s%s%s ", is_pair ? "p" : "", BIT(22) ? "a" : "", BIT(15) ? "l" : "",
	      size_suffix(log_size));
	for (unsigned int i = 0; i <= is_pair; i++) {
		print_register(out, kind, BITS(20, 16) | i);
		writes(out, BITS(20, 16) | i);
	}
	for (unsigned int i = 0; i <= is_pair; i++)
		print_register(out, kind, BITS(4, 0) | i);
	at_offset(out, word, 0, OFFSET);
}

static void exclusive_or_ordered(const struct decoded *out, __u32 word)
{
	bool loads = BIT(22), exclusive = !BIT(23), is_pair = BIT(21);
	unsigned int log_size = BITS(31, 30);

	accesses(out, loads ? MT_OP_LOAD : MT_OP_STORE, 1 << log_size << is_pair);
	out->insn->locked = exclusive;
	print(out, "%s%s%s%s%s ", loads ? "ld" : "st", BIT(15) ? (loads ? "a" : "l") : "",
	      exclusive ? "x" : "", is_pair ? "p" : "r", size_suffix(log_size));
	if (exclusive && !loads) {
		print_register(out, 'w', BITS(20, 16));
		writes(out, BITS(20, 16));
	}
	transfer(out, log_size == 3 ? 'x' : 'w', BITS(4, 0));
	if (is_pair)
		transfer(out, log_size == 3 ? 'x' : 'w', BITS(14, 10));
	at_offset(out, word, 0, OFFSET);
}

static void structures(const struct decoded *out, __u32 word)
{
	/* By opcode: how many registers a whole-register form moves, and how many it interleaves.
	 */
	static const __u8 counts[16] = {
		[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2
	};
	unsigned int count = counts[BITS(15, 12)], ways = BIT(13) ? 1 : count, size = 8 << BIT(30);

	if (BIT(24)) {
		unsigned int scale = BITS(15, 14);

		count = ways = (BIT(13) << 1 | BIT(21)) + 1;
		size = 1 << (scale == 3 ? BITS(11, 10) : scale == 2 ? 2 + BIT(10) : scale);
	}
	accesses(out, BIT(22) ? MT_OP_LOAD : MT_OP_STORE, count * size);
	print(out, "%s%u {v%u", BIT(22) ? "ld" : "st", ways, BITS(4, 0));
	if (count > 1)
		print(out, "-v%u", (BITS(4, 0) + count - 1) % 32);
	print(out, "}, ");
	if (!BIT(23) || BITS(20, 16) == 31) {
		at_offset(out, word, BIT(23) * count * size, BIT(23) ? POST_INDEX : OFFSET);
		return;
	}
	at_offset(out, word, 0, OFFSET);
	print(out, ", x%u", BITS(20, 16));
	out->insn->writes |= MT_REG_BIT(BITS(9, 5));
	out->insn->address_is_after = true;
	mt_formula__add(&out->insn->address, MT_STEP_SUB, BITS(20, 16), 0, 0);
	if (BITS(20, 16) == BITS(9, 5))
		out->insn->address.nr_steps = 0;
}

/* Gathers have many addresses, and other forms count in vector lengths, which are not known. */
static void scalable(const struct decoded *out, __u32 word)
{
	static const __u8 load_sizes[16] = { 0, 0, 0, 0, 2, 1, 1, 1, 1, 1, 2, 2, 0, 0, 0, 3 };
	bool stores = BITS(31, 29) == 7, contiguous = BIT(29);
	unsigned int log_size = stores ? BITS(24, 23) : load_sizes[BITS(24, 21)];
	bool indexed = BITS(15, 13) == 2 && !(stores && BITS(24, 22) == 6);
	bool plain = BITS(15, 13) == (stores ? 7 : 5) && !BITS(20, 16);

	accesses(out, stores ? MT_OP_STORE : MT_OP_LOAD, 0);
	if (!contiguous || !(indexed || plain)) {
		print(out, "%s z%u (SVE, 0x%08x)", stores ? "st" : "ld", BITS(4, 0), word);
		return;
	}
	print(out, "%s1%c {z%u}, p%u, ", stores ? "st" : "ld", "bhwd"[log_size], BITS(4, 0),
	      BITS(12, 10));
	if (indexed)
		at_index(out, word, 3, log_size);
	else
		at_offset(out, word, 0, OFFSET);
}

/* What its registers hold when it is interrupted differs from core to core. */
static void copy_or_set(const struct decoded *out, __u32 word)
{
	accesses(out, MT_OP_STORE, 0);
	out->insn->writes = MT_ALL_WRITTEN;
	out->insn->repeats = true;
	print(out, "%s [x%u]!", BITS(23, 22) == 3 ? "set" : "cpy", BITS(4, 0));
}

static void authenticated_load(const struct decoded *out, __u32 word)
{
	accesses(out, MT_OP_LOAD, 8);
	out->insn->writes = MT_ALL_WRITTEN;
	print(out, "ldra%c x%u, [x%u, ...]", BIT(23) ? 'b' : 'a', BITS(4, 0), BITS(9, 5));
}

static void zero_block(const struct decoded *out, __u32 word)
{
	accesses(out, MT_OP_STORE, 0);
	out->insn->operand.base = or_zero(BITS(4, 0));
	mt_formula__add(&out->insn->address, MT_STEP_ADD, or_zero(BITS(4, 0)), 0, 0);
	print(out, "dc zva, x%u", BITS(4, 0));
}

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

/* @reg receives the result, whose upper half a 32-bit instruction clears. */
static void yields(const struct decoded *out, __u32 word, enum mt_reg reg)
{
	out->insn->result_reg = reg;
	out->insn->writes |= MT_REG_BIT(reg) & MT_ALL_WRITTEN;
	if (!BIT(31))
		mt_formula__add(&out->insn->result, MT_STEP_KEEP, MT_REG_NONE, 0, 32);
}

static void add_immediate(const struct decoded *out, __u32 word)
{
	__s32 number = BITS(21, 10) << 12 * BIT(22);

	mt_formula__add(&out->insn->result, MT_STEP_ADD, BITS(9, 5), 0, BIT(30) ? -number : number);
	yields(out, word, BIT(29) ? or_zero(BITS(4, 0)) : BITS(4, 0));
}

static void add_extended_register(const struct decoded *out, __u32 word)
{
	add_extended(&out->insn->result, word, BITS(15, 13), BITS(12, 10));
	mt_formula__add(&out->insn->result, MT_STEP_ADD, BITS(9, 5), 0, 0);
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
		mt_formula__add(&out->insn->result, MT_STEP_ADD, or_zero(BITS(9, 5)), 0, 0);
	mt_formula__add(&out->insn->result, op, or_zero(BITS(20, 16)), BITS(15, 10), 0);
	yields(out, word, or_zero(BITS(4, 0)));
}

/* ubfm, which is lsl, lsr, ubfx and ubfiz. */
static void unsigned_bitfield(const struct decoded *out, __u32 word)
{
	unsigned int width = BIT(31) ? 64 : 32, rotation = BITS(21, 16), top = BITS(15, 10);
	struct mt_formula *result = &out->insn->result;

	mt_formula__add(result, MT_STEP_ADD, or_zero(BITS(9, 5)), 0, 0);
	mt_formula__add(result, MT_STEP_KEEP, MT_REG_NONE, 0, 63 - top);
	mt_formula__add(result, top >= rotation ? MT_STEP_SHR : MT_STEP_SHL, MT_REG_NONE, 0,
			top >= rotation ? rotation : width - rotation);
	yields(out, word, or_zero(BITS(4, 0)));
}

static void no_effect(const struct decoded *out, __u32 word)
{
}

/* To assume that it writes a register that it leaves alone costs an address at worst. */
static void other_arithmetic(const struct decoded *out, __u32 word)
{
	out->insn->writes = MT_REG_BIT(BITS(4, 0));
}

static void anything(const struct decoded *out, __u32 word)
{
	out->insn->writes = MT_ALL_WRITTEN;
}

/* The first that matches describes it. */
static const struct class
{
	__u32 mask, value;
	void (*describe)(const struct decoded *out, __u32 word);
} classes[] = {
	{ 0xfc000000, 0x14000000, jump },
	{ 0xff000000, 0x54000000, branch_on_flags },
	{ 0x7c000000, 0x34000000, branch_on_register },
	{ 0xfc000000, 0x94000000, leave }, /* bl */
	{ 0xfe000000, 0xd6000000, leave }, /* br, blr, ret */
	{ 0xff000000, 0xd4000000, leave }, /* svc, brk */
	{ 0xffff0000, 0x00000000, leave }, /* udf, and padding */
	{ 0x3b000000, 0x39000000, unsigned_offset },
	{ 0x3b200000, 0x38000000, signed_offset },
	{ 0x3b200c00, 0x38200800, register_offset },
	{ 0x3f200c00, 0x38200000, atomic },
	{ 0xff200400, 0xf8200400, authenticated_load },
	{ 0x3a000000, 0x28000000, pair },
	{ 0x3b000000, 0x18000000, literal },
	{ 0x3fa00000, 0x08a00000, compare_and_swap },
	{ 0xbfa00000, 0x08200000, compare_and_swap },
	{ 0x3f000000, 0x08000000, exclusive_or_ordered },
	{ 0x3f200c00, 0x19000000, ordered_offset },
	{ 0xfb200c00, 0x19000400, copy_or_set },
	{ 0xbe000000, 0x0c000000, structures },
	{ 0x9e000000, 0x84000000, scalable },
	{ 0xffffffe0, 0xd50b7420, zero_block },
	{ 0x1f800000, 0x11000000, add_immediate },
	{ 0x5fe00000, 0x0b200000, add_extended_register },
	{ 0x1ee00000, 0x0a000000, combine_registers },
	{ 0x7f800000, 0x53000000, unsigned_bitfield },
	{ 0xffffffff, 0xd503201f, no_effect },
	{ 0x1c000000, 0x10000000, other_arithmetic },
	{ 0x06000000, 0x06000000, other_arithmetic }, /* floating point and vectors */
	{ 0x0e000000, 0x0a000000, other_arithmetic },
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

static bool describe(const __u8 *bytes, size_t size, const struct decoded *out)
{
	const struct class *class = classes;
	__u32 word;

	if (!arm64_length(bytes, size))
		return false;
	*out->insn = (struct mt_insn){
		.length = sizeof(word),
		.operand = { .op = MT_OP_NONE, .base = MT_REG_NONE, .index = MT_REG_NONE },
		.result_reg = MT_REG_NONE,
	};
	for (word = read_word(bytes); (word & class->mask) != class->value;)
		class ++;
	class->describe(out, word);
	if (out->insn->operand.op == MT_OP_NONE)
		print(out, ".inst 0x%08x", word);
	return true;
}

static bool arm64_decode(const __u8 *bytes, size_t size, struct mt_insn *insn)
{
	return describe(bytes, size, &(struct decoded){ insn });
}

static bool arm64_looks_like_branch(const __u8 *bytes, size_t size, __s64 *target)
{
	struct mt_insn insn;

	if (!arm64_length(bytes, size) || (read_word(bytes) & 0x1c000000) != 0x14000000)
		return false;
	arm64_decode(bytes, size, &insn);
	*target = insn.target;
	return insn.flow == MT_FLOW_BRANCH || insn.flow == MT_FLOW_JUMP;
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
	.decode = arm64_decode,
	.length = arm64_length,
	.looks_like_branch = arm64_looks_like_branch,
	.disassemble = arm64_disassemble,
};
