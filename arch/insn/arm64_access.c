// SPDX-License-Identifier: GPL-2.0
/* A64: every class of load and store. */
#include "arch/insn/arm64.h"

enum indexing {
	OFFSET,
	PRE_INDEX,
	POST_INDEX
};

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
	if (out->insn->operand.op == MT_OP_LOAD && kind == 'x' &&
	    out->insn->operand.size >= 8 * (out->insn->nr_loaded + 1))
		out->insn->loaded[out->insn->nr_loaded++] = or_zero(reg);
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
		insn->step = offset;
		offset = indexing == POST_INDEX ? -offset : 0;
	}
	mt_addr_expr__add(&insn->address, MT_STEP_ADD, BITS(9, 5), 0, offset);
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
	mt_addr_expr__add(&out->insn->address, MT_STEP_ADD, BITS(9, 5), 0, 0);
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
		mt_addr_expr__add(&insn->result, MT_STEP_LOAD, MT_REG_NONE, 0, insn->operand.size);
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
	mt_addr_expr__add(&out->insn->address, MT_STEP_ADD, MT_REG_IP, 0, SIGNED(23, 5) * 4);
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
	/*
	 * By opcode: how many registers a whole-register form moves, and how many it interleaves.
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
	mt_addr_expr__add(&out->insn->address, MT_STEP_SUB, BITS(20, 16), 0, 0);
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
	out->insn->traits = BITS(23, 22) == 3 ? MT_SITE_FILLS : MT_SITE_COPIES;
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
	out->insn->traits = MT_SITE_FILLS;
	mt_addr_expr__add(&out->insn->address, MT_STEP_ADD, or_zero(BITS(4, 0)), 0, 0);
	print(out, "dc zva, x%u", BITS(4, 0));
}

const struct class mt_arm64_accesses[] = {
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
	{ 0, 0, NULL }, /* the end */
};
