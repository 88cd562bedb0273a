// SPDX-License-Identifier: GPL-2.0
#include "arch/insn/emulate.h"

#define NO_PARENT G_MAXUINT

bool mt_code__decode(const struct mt_code *code, size_t start, struct mt_insn *insn)
{
	if (start >= code->size ||
	    !code->isa->decode(code->bytes + start, code->size - start, insn))
		return false;
	mt_addr_expr__move_ip(&insn->address, (__s64)code->at - (__s64)start);
	mt_addr_expr__move_ip(&insn->result, (__s64)code->at - (__s64)start);
	return true;
}

/* A place to go on from, and the visited instruction that leads there. */
struct lead {
	size_t start;
	unsigned int parent, cost;
};

struct visit {
	struct mt_path_insn step;
	unsigned int parent;
};

static bool was_visited(GHashTable *visited, size_t start)
{
	return !g_hash_table_add(visited, GSIZE_TO_POINTER(start));
}

static struct lead take_cheapest(GArray *leads)
{
	unsigned int best = 0;
	struct lead lead;

	for (unsigned int i = 1; i < leads->len; i++)
		if (g_array_index(leads, struct lead, i).cost <
		    g_array_index(leads, struct lead, best).cost)
			best = i;
	lead = g_array_index(leads, struct lead, best);
	g_array_remove_index(leads, best);
	return lead;
}

static void add_leads(GArray *leads, struct lead from, const struct mt_insn *insn,
		      unsigned int parent)
{
	struct lead next = { from.start + insn->length, parent, from.cost };
	struct lead target = { from.start + insn->target, parent, from.cost };

	/* What follows a call that never returns is other code, so calls are a last resort. */
	next.cost += insn->comes_back ? 1000 : insn->flow == MT_FLOW_BRANCH && insn->target < 0;
	target.cost += insn->flow == MT_FLOW_BRANCH && insn->target > 0;
	if (insn->flow == MT_FLOW_BRANCH || insn->flow == MT_FLOW_JUMP)
		g_array_append_val(leads, target);
	if (insn->flow <= MT_FLOW_BRANCH || insn->comes_back)
		g_array_append_val(leads, next);
}

static GArray *trace_back(const GArray *visits, unsigned int last)
{
	unsigned int length = 0;
	GArray *path;

	for (unsigned int at = last; at != NO_PARENT; length++)
		at = g_array_index(visits, struct visit, at).parent;
	path = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(struct mt_path_insn)), length);
	for (; length--; last = g_array_index(visits, struct visit, last).parent)
		g_array_index(path, struct mt_path_insn, length) =
			g_array_index(visits, struct visit, last).step;
	return path;
}

GArray *mt_path__find(const struct mt_code *code, size_t from, size_t goal, unsigned int limit)
{
	g_autoptr(GArray) visits = g_array_sized_new(FALSE, FALSE, sizeof(struct visit), 64);
	g_autoptr(GArray) leads = g_array_new(FALSE, FALSE, sizeof(struct lead));
	g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
	struct lead lead = { from, NO_PARENT };

	for (g_array_append_val(leads, lead); leads->len && visits->len < limit;) {
		struct visit visit;

		lead = take_cheapest(leads);
		if (lead.start == goal && goal == from && visits->len)
			return trace_back(visits, lead.parent);
		if (was_visited(visited, lead.start) ||
		    !mt_code__decode(code, lead.start, &visit.step.insn))
			continue;
		visit.step.start = lead.start;
		visit.parent = lead.parent;
		g_array_append_val(visits, visit);
		if (goal == MT_ANY_RETURN && visit.step.insn.flow == MT_FLOW_RETURN)
			return trace_back(visits, visits->len - 1);
		add_leads(leads, lead, &visit.step.insn, visits->len - 1);
	}
	return NULL;
}

unsigned int mt_emulator__depth(const struct mt_emulator *emulator, __u64 regs)
{
	unsigned int deepest = 0;

	for (regs &= ~MT_MEMORY_BIT; regs; regs &= regs - 1)
		deepest = MAX(deepest, emulator->depth[__builtin_ctzll(regs)]);
	return deepest;
}

static bool evaluate(const struct mt_emulator *emulator, const struct mt_addr_expr *expr,
		     __u64 *value)
{
	const __u64 always = MT_MEMORY_BIT | MT_REG_BIT(MT_REG_NONE);

	*value = 0;
	if (!expr->nr_steps || mt_addr_expr__reads(expr) & ~(emulator->known | always))
		return false;
	*value = mt_addr_expr__value(expr, &emulator->regs, emulator->read);
	return true;
}

static void set(struct mt_emulator *emulator, enum mt_reg reg, __u64 value)
{
	emulator->regs.value[reg] = value;
	emulator->known |= MT_REG_BIT(reg);
}

__u64 mt_emulator__step(struct mt_emulator *emulator, const struct mt_insn *insn)
{
	unsigned int depth = mt_emulator__depth(emulator, insn->reads) +
			     (insn->operand.op == MT_OP_LOAD && !insn->comes_back);
	bool moves = insn->step && (emulator->known & MT_REG_BIT(insn->operand.base));
	__u64 address, result, written = insn->writes & ~MT_MEMORY_BIT;
	bool has_result =
		evaluate(emulator, &insn->result, &result) && insn->result_reg < MT_REG_IP;

	evaluate(emulator, &insn->address, &address);
	emulator->known &= ~written;
	if (insn->step)
		written &= ~MT_REG_BIT(insn->operand.base);
	if (moves)
		set(emulator, insn->operand.base,
		    emulator->regs.value[insn->operand.base] + insn->step);
	if (has_result)
		set(emulator, insn->result_reg, result);
	if (insn->address_is_after)
		evaluate(emulator, &insn->address, &address);
	for (unsigned int i = 0; i < insn->nr_loaded && address; i++)
		if (insn->loaded[i] < MT_REG_IP &&
		    mt_read_value(emulator->read, address + 8ULL * i, 8, &result))
			set(emulator, insn->loaded[i], result);
	for (; written; written &= written - 1)
		emulator->depth[__builtin_ctzll(written)] = depth;
	return address;
}
