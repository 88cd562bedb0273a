// SPDX-License-Identifier: GPL-2.0
/*
 * An interrupt is taken after the instruction that held up retirement. So a plan is about the
 * instruction that ran before the sample's IP, and about the registers as it left them.
 */
#include <linux/perf_event.h>
#include "arch/insn/isa.h"

/* Decoding from any byte falls into step with the real instructions well within this. */
#define RESYNC_BYTES 192
/* How far from an access the instructions that compute its address are looked for. */
#define MAX_PRECEDING 12
/* These bound the work on code that is made to look like nothing but branches. */
#define MAX_EDGES  16
#define MAX_SWEEPS 256

/* The last instructions before some place, nearest first. */
struct preceding {
	unsigned int count;
	size_t starts[MAX_PRECEDING];
};

/* One way of getting to the sample's IP. */
struct edge {
	__u32 when;
	bool loops;
	bool accesses;
	bool is_fenced; /* the access is a store, and a fence after it has waited for it */
	size_t start;	/* of the accessing instruction */
};

static size_t resync_start(size_t end)
{
	return end > RESYNC_BYTES ? end - RESYNC_BYTES : 0;
}

/* Decodes from @start on. False if no instruction begins at @end. */
static bool sweep(const struct mt_code *code, size_t start, size_t end, struct preceding *preceding)
{
	preceding->count = 0;
	if (++*code->sweeps > MAX_SWEEPS)
		return false;
	while (start < end) {
		unsigned int length = code->isa->length(code->bytes + start, code->size - start);

		memmove(preceding->starts + 1, preceding->starts,
			(MAX_PRECEDING - 1) * sizeof(size_t));
		preceding->starts[0] = start;
		preceding->count = length ? MIN(preceding->count + 1, MAX_PRECEDING) : 0;
		start += length ?: code->isa->alignment;
	}
	return start == end;
}

/* For an @end at which an instruction is known to begin. */
static bool find_preceding(const struct mt_code *code, size_t end, struct preceding *preceding)
{
	size_t first = resync_start(end);

	/* Data among the instructions can lead one attempt astray. */
	for (size_t start = first; start < end && start < first + 16; start += code->isa->alignment)
		if (sweep(code, start, end, preceding) && preceding->count)
			return true;
	return false;
}

/* The target of the next real branch into @targets, from *@start on; or -1. */
static __s64 next_branch(const struct mt_code *code, size_t *start, struct mt_range targets)
{
	struct preceding preceding;
	__s64 target;

	while ((target = code->isa->seek_branch(code->bytes, code->size, start, targets)) >= 0 &&
	       !sweep(code, resync_start(*start), *start, &preceding))
		*start += code->isa->alignment;
	return target;
}

/* The last place above @low and up to @high that is jumped to, or else @low. */
static size_t last_label(const struct mt_code *code, size_t low, size_t high)
{
	struct mt_range rest = { low, high };
	__s64 target;

	for (size_t start = 0; (target = next_branch(code, &start, rest)) >= 0;
	     start += code->isa->alignment)
		rest.low = target;
	return rest.low;
}

/* Compilers put rare paths after the return, and those jump back without being loops. */
static bool closes_loop(const struct mt_code *code, size_t branch)
{
	struct mt_insn insn;
	size_t start = code->at;

	for (int i = 0; i < 256 && start < branch; i++, start += insn.length)
		if (!mt_code__decode(code, start, &insn) || insn.flow == MT_FLOW_RETURN)
			return false;
	return branch >= code->at;
}

/* A comparison with memory and the branch on it retire as one. */
static void look_behind_branch(const struct mt_code *code, size_t branch, struct edge *edge)
{
	struct mt_insn insn;
	struct preceding preceding;

	if (!find_preceding(code, branch, &preceding) ||
	    !mt_code__decode(code, preceding.starts[0], &insn))
		return;
	edge->start = preceding.starts[0];
	edge->accesses = insn.fuses && insn.operand.op != MT_OP_NONE &&
			 last_label(code, edge->start, branch) == edge->start;
}

/* That is how Java writes a volatile field. */
static void look_behind_fence(const struct mt_code *code, const struct preceding *preceding,
			      struct edge *edge)
{
	struct mt_insn insn;
	__u64 changed = 0;

	for (unsigned int i = 1; i < preceding->count; i++) {
		size_t start = preceding->starts[i];

		if (!mt_code__decode(code, start, &insn) || insn.flow != MT_FLOW_NEXT)
			return;
		changed |= insn.writes;
		if (insn.operand.op != MT_OP_STORE || insn.operand.base == code->isa->sp_reg)
			continue;
		if (!(mt_addr_expr__reads(&insn.address) & changed) &&
		    last_label(code, start, preceding->starts[0]) == start)
			*edge = (struct edge){ MT_ALWAYS, .accesses = true, true, start };
		return;
	}
}

static bool find_fallthrough_edge(const struct mt_code *code, struct edge *edge)
{
	struct mt_insn insn;
	struct preceding preceding;

	*edge = (struct edge){};
	if (!code->at)
		return true;
	if (!find_preceding(code, code->at, &preceding) ||
	    !mt_code__decode(code, preceding.starts[0], &insn))
		return false;

	if (insn.flow == MT_FLOW_NEXT) {
		*edge = (struct edge){ .when = MT_ALWAYS,
				       .accesses = insn.operand.op != MT_OP_NONE,
				       .start = preceding.starts[0] };
		if (insn.is_fence)
			look_behind_fence(code, &preceding, edge);
	} else if (insn.flow == MT_FLOW_BRANCH) {
		edge->when = insn.not_taken;
		look_behind_branch(code, preceding.starts[0], edge);
	} else if (insn.flow == MT_FLOW_AWAY) {
		edge->when = MT_ALWAYS;
	}
	return true;
}

static unsigned int find_branch_edges(const struct mt_code *code, struct edge *edges,
				      unsigned int room)
{
	unsigned int count = 0;
	struct mt_insn insn;
	struct mt_range here = { (__s64)code->at - 1, code->at };

	for (size_t start = 0; count < room && next_branch(code, &start, here) >= 0;
	     start += code->isa->alignment) {
		if (!mt_code__decode(code, start, &insn))
			continue;
		edges[count] = (struct edge){
			.when = insn.flow == MT_FLOW_BRANCH ? insn.taken : MT_ALWAYS,
			.loops = closes_loop(code, start),
		};
		if (insn.flow == MT_FLOW_BRANCH)
			look_behind_branch(code, start, &edges[count]);
		count++;
	}
	return count;
}

/* The access overwrote a register of its own address: works it out from what came before. */
static bool rebuild_address(const struct mt_code *code, size_t start, const struct mt_insn *access,
			    struct mt_addr_expr *address)
{
	__u64 changed = access->writes;
	struct mt_insn insn;
	struct preceding preceding;
	size_t block;

	*address = access->address;
	mt_addr_expr__resolve(address, changed);
	if (!find_preceding(code, start, &preceding))
		return false;
	block = last_label(code, preceding.starts[preceding.count - 1], start);

	for (unsigned int i = 0; i < preceding.count && preceding.starts[i] >= block; i++) {
		if (!mt_code__decode(code, preceding.starts[i], &insn) ||
		    insn.flow > MT_FLOW_BRANCH || !mt_addr_expr__undo(address, &insn))
			return false;
		changed |= insn.writes;
		mt_addr_expr__resolve(address, changed);
		if (!mt_addr_expr__reads(address))
			return address->nr_steps;
	}
	return false;
}

static bool same_operand(const struct mt_operand *one, const struct mt_operand *other)
{
	return one->op == other->op && one->base == other->base && one->index == other->index &&
	       one->displacement == other->displacement;
}

/*
 * In a walk, each load yields the address of the next, which is as good for sizing the set.
 * A conditional move on the way is taken to make that @choice.
 */
static bool predict_address(const struct mt_code *code, const struct mt_insn *access, int choice,
			    struct mt_addr_expr *address)
{
	struct mt_insn path[2 * MAX_PRECEDING];
	size_t start = code->at;

	for (int count = 0; count < (int)G_N_ELEMENTS(path); count++) {
		const struct mt_insn *insn = &path[count];

		if (!mt_code__decode(code, start, &path[count]) || insn->flow > MT_FLOW_JUMP)
			return false;
		if (insn->selects)
			mt_addr_expr__add(&path[count].result, MT_STEP_ADD, insn->choices[choice],
					  0, 0);
		if (same_operand(&insn->operand, &access->operand)) {
			*address = insn->address;
			while (count--)
				if (!mt_addr_expr__undo(address, &path[count]))
					return false;
			return true;
		}
		if (insn->flow == MT_FLOW_JUMP ||
		    (insn->flow == MT_FLOW_BRANCH && insn->target < 0))
			start += insn->target;
		else
			start += insn->length;
	}
	return false;
}

static bool loads_memory(const struct mt_addr_expr *expr)
{
	for (unsigned int i = 0; i < expr->nr_steps; i++)
		if (expr->steps[i].op == MT_STEP_LOAD)
			return true;
	return false;
}

static void find_address(const struct mt_code *code, size_t start, const struct mt_insn *access,
			 struct mt_access_plan *plan)
{
	struct mt_addr_expr *address = &plan->address;

	*address = access->address;
	if (access->address_is_after || !(mt_addr_expr__reads(address) & access->writes))
		return;

	if (rebuild_address(code, start, access, address)) {
		if (!loads_memory(address))
			return;
		if (access->is_plain_load) {
			plan->check_reg = access->result_reg;
			plan->check_size = access->operand.size;
			return;
		}
	}

	plan->marks |= MT_MARK_INFERRED;
	if (predict_address(code, access, 0, address)) {
		if (!predict_address(code, access, 1, &plan->alternative) ||
		    !memcmp(address, &plan->alternative, sizeof(*address)))
			plan->alternative.nr_steps = 0;
		return;
	}
	*address = (struct mt_addr_expr){};
	plan->may_be_unused = !(plan->traits & MT_SITE_DEPENDENT);
	if (access->is_plain_load && access->operand.size == sizeof(__u64) &&
	    access->result_reg == access->operand.base && access->operand.index == MT_REG_NONE)
		mt_addr_expr__add(address, MT_STEP_ADD, access->result_reg, 0, 0);
}

static void describe_access(const struct mt_code *code, size_t start, bool is_fenced,
			    struct mt_access_plan *plan)
{
	static const __u8 mem_ops[MT_NR_OPS] = {
		[MT_OP_LOAD] = PERF_MEM_OP_LOAD,
		[MT_OP_STORE] = PERF_MEM_OP_STORE,
		[MT_OP_PREFETCH] = PERF_MEM_OP_PFETCH,
	};
	struct mt_insn insn;

	mt_code__decode(code, start, &insn);
	plan->ip_offset = (__s64)start - (__s64)code->at;
	if (insn.divides) {
		plan->marks = MT_MARK_DIVISION;
		return;
	}
	plan->data_src ^= PERF_MEM_OP_NA | mem_ops[insn.operand.op];
	if (insn.locked || is_fenced)
		plan->data_src ^= PERF_MEM_S(LOCK, NA) | PERF_MEM_S(LOCK, LOCKED);
	plan->when_sure &= ~insn.address_wrong_when;
	plan->width = MIN(insn.operand.size, G_MAXUINT8);
	plan->traits = insn.traits;
	plan->address_regs = insn.operand.base << 8 | insn.operand.index;
	if (insn.repeats)
		plan->stride.number = plan->used_bytes = plan->width;
	else
		mt_loop__describe(code, start, plan);
	find_address(code, start, &insn, plan);
}

void mt_isa__access_plan(const struct mt_isa *isa, const __u8 *bytes, size_t size, size_t at,
			 struct mt_access_plan *plan)
{
	unsigned int count, sweeps = 0;
	const struct mt_code code = { isa, bytes, size, at, &sweeps };
	struct edge edges[MAX_EDGES], *chosen = NULL;
	struct mt_insn insn;

	*plan = (struct mt_access_plan){ .when = MT_ALWAYS,
					 .when_sure = MT_ALWAYS,
					 .data_src = MT_DATA_SRC_NA,
					 .stride.reg = MT_REG_NONE };
	if (mt_code__decode(&code, at, &insn) && insn.repeats) {
		describe_access(&code, at, false, plan);
		/* Its registers point at the element that it is working on. */
		plan->address.steps[0].number = 0;
		return;
	}
	if (at > size || !find_fallthrough_edge(&code, &edges[0])) {
		plan->marks = MT_MARK_UNDECODED;
		return;
	}
	count = 1 + find_branch_edges(&code, edges + 1, MAX_EDGES - 1);

	/* A loop comes round more often than it is entered. */
	for (unsigned int i = 0; i < count; i++)
		if (edges[i].accesses && (!chosen || edges[i].loops > chosen->loops))
			chosen = &edges[i];
	plan->when = plan->when_sure = chosen ? chosen->when : 0;
	if (!chosen)
		return;
	for (unsigned int i = 0; i < count; i++) {
		if (&edges[i] == chosen)
			continue;
		plan->when_sure &= ~edges[i].when;
		if (edges[i].loops > chosen->loops)
			plan->when &= ~edges[i].when;
	}
	describe_access(&code, chosen->start, chosen->is_fenced, plan);
	/* Some way of getting here may have been missed. */
	if (count == MAX_EDGES || sweeps > MAX_SWEEPS)
		plan->when_sure = 0;
}
