// SPDX-License-Identifier: GPL-2.0
/*
 * An interrupt is taken after the instruction that held up retirement. So a recipe is about the
 * instruction that ran before the sample's IP, and about the registers as it left them.
 */
#include <linux/perf_event.h>
#include "arch/insn/isa.h"

/* Decoding from any byte falls into step with the real instructions well within this. */
#define RUN_UP_BYTES 192
/* How far from an access the instructions that compute its address are looked for. */
#define MAX_TRAIL 12
/* These bound the work on code that is made to look like nothing but branches. */
#define MAX_ARRIVALS 16
#define MAX_SWEEPS   256

struct code {
	const struct mt_isa *isa;
	const __u8 *bytes;
	size_t size, at;
	unsigned int *sweeps;
};

/* The last instructions before some place, nearest first. */
struct trail {
	unsigned int count;
	size_t starts[MAX_TRAIL];
};

/* One way of getting to the sample's IP. */
struct arrival {
	__u32 when;
	bool loops;
	bool accesses;
	size_t start; /* of the accessing instruction */
};

/* The IP in its formulas is the sample's. */
static bool decode(const struct code *code, size_t start, struct mt_insn *insn)
{
	if (start >= code->size ||
	    !code->isa->decode(code->bytes + start, code->size - start, insn))
		return false;
	mt_formula__move_ip(&insn->address, (__s64)code->at - (__s64)start);
	mt_formula__move_ip(&insn->result, (__s64)code->at - (__s64)start);
	return true;
}

static size_t run_up_start(size_t end)
{
	return end > RUN_UP_BYTES ? end - RUN_UP_BYTES : 0;
}

/* Decodes from @start on. False if no instruction begins at @end. */
static bool sweep(const struct code *code, size_t start, size_t end, struct trail *trail)
{
	trail->count = 0;
	if (++*code->sweeps > MAX_SWEEPS)
		return false;
	while (start < end) {
		unsigned int length = code->isa->length(code->bytes + start, code->size - start);

		memmove(trail->starts + 1, trail->starts, (MAX_TRAIL - 1) * sizeof(size_t));
		trail->starts[0] = start;
		trail->count = length ? MIN(trail->count + 1, MAX_TRAIL) : 0;
		start += length ?: code->isa->alignment;
	}
	return start == end;
}

/* For an @end at which an instruction is known to begin. */
static bool find_trail(const struct code *code, size_t end, struct trail *trail)
{
	size_t first = run_up_start(end);

	/* Data among the instructions can lead one attempt astray. */
	for (size_t start = first; start < end && start < first + 16; start += code->isa->alignment)
		if (sweep(code, start, end, trail) && trail->count)
			return true;
	return false;
}

/* The target of the next real branch into @targets, from *@start on; or -1. */
static __s64 next_branch(const struct code *code, size_t *start, struct mt_stretch targets)
{
	struct trail trail;
	__s64 target;

	while ((target = code->isa->seek_branch(code->bytes, code->size, start, targets)) >= 0 &&
	       !sweep(code, run_up_start(*start), *start, &trail))
		*start += code->isa->alignment;
	return target;
}

/* The last place above @low and up to @high that is jumped to, or else @low. */
static size_t last_label(const struct code *code, size_t low, size_t high)
{
	struct mt_stretch rest = { low, high };
	__s64 target;

	for (size_t start = 0; (target = next_branch(code, &start, rest)) >= 0;
	     start += code->isa->alignment)
		rest.low = target;
	return rest.low;
}

/* Compilers put rare paths after the return, and those jump back without being loops. */
static bool closes_loop(const struct code *code, size_t branch)
{
	struct mt_insn insn;
	size_t start = code->at;

	for (int i = 0; i < 256 && start < branch; i++, start += insn.length)
		if (!decode(code, start, &insn) || insn.flow == MT_FLOW_RETURN)
			return false;
	return branch >= code->at;
}

/* A comparison with memory and the branch on it retire as one. */
static void look_behind_branch(const struct code *code, size_t branch, struct arrival *arrival)
{
	struct mt_insn insn;
	struct trail trail;

	if (!find_trail(code, branch, &trail) || !decode(code, trail.starts[0], &insn))
		return;
	arrival->start = trail.starts[0];
	arrival->accesses = insn.fuses && insn.operand.op != MT_OP_NONE &&
			    last_label(code, arrival->start, branch) == arrival->start;
}

static bool arrive_from_above(const struct code *code, struct arrival *arrival)
{
	struct mt_insn insn;
	struct trail trail;

	*arrival = (struct arrival){};
	if (!code->at)
		return true;
	if (!find_trail(code, code->at, &trail) || !decode(code, trail.starts[0], &insn))
		return false;

	if (insn.flow == MT_FLOW_NEXT) {
		*arrival = (struct arrival){ .when = MT_ALWAYS,
					     .accesses = insn.operand.op != MT_OP_NONE,
					     .start = trail.starts[0] };
	} else if (insn.flow == MT_FLOW_BRANCH) {
		arrival->when = insn.not_taken;
		look_behind_branch(code, trail.starts[0], arrival);
	} else if (insn.flow == MT_FLOW_AWAY) {
		arrival->when = MT_ALWAYS;
	}
	return true;
}

static unsigned int arrive_by_branches(const struct code *code, struct arrival *arrivals,
				       unsigned int room)
{
	unsigned int count = 0;
	struct mt_insn insn;
	struct mt_stretch here = { (__s64)code->at - 1, code->at };

	for (size_t start = 0; count < room && next_branch(code, &start, here) >= 0;
	     start += code->isa->alignment) {
		if (!decode(code, start, &insn))
			continue;
		arrivals[count] = (struct arrival){
			.when = insn.flow == MT_FLOW_BRANCH ? insn.taken : MT_ALWAYS,
			.loops = closes_loop(code, start),
		};
		if (insn.flow == MT_FLOW_BRANCH)
			look_behind_branch(code, start, &arrivals[count]);
		count++;
	}
	return count;
}

/* The access overwrote a register of its own address: works it out from what came before. */
static bool rebuild_address(const struct code *code, size_t start, const struct mt_insn *access,
			    struct mt_formula *address)
{
	__u64 changed = access->writes;
	struct mt_insn insn;
	struct trail trail;
	size_t block;

	*address = access->address;
	mt_formula__settle(address, changed);
	if (!find_trail(code, start, &trail))
		return false;
	block = last_label(code, trail.starts[trail.count - 1], start);

	for (unsigned int i = 0; i < trail.count && trail.starts[i] >= block; i++) {
		if (!decode(code, trail.starts[i], &insn) || insn.flow > MT_FLOW_BRANCH ||
		    !mt_formula__undo(address, &insn))
			return false;
		changed |= insn.writes;
		mt_formula__settle(address, changed);
		if (!mt_formula__reads(address))
			return address->nr_steps;
	}
	return false;
}

static bool same_operand(const struct mt_operand *one, const struct mt_operand *other)
{
	return one->op == other->op && one->base == other->base && one->index == other->index &&
	       one->displacement == other->displacement;
}

/* In a walk, each load yields the address of the next, which is as good for sizing the set. */
static bool predict_address(const struct code *code, const struct mt_insn *access,
			    struct mt_formula *address)
{
	struct mt_insn path[2 * MAX_TRAIL];
	size_t start = code->at;

	for (int count = 0; count < (int)G_N_ELEMENTS(path); count++) {
		const struct mt_insn *insn = &path[count];

		if (!decode(code, start, &path[count]) || insn->flow > MT_FLOW_JUMP)
			return false;
		if (same_operand(&insn->operand, &access->operand)) {
			*address = insn->address;
			while (count--)
				if (!mt_formula__undo(address, &path[count]))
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

static bool loads_memory(const struct mt_formula *formula)
{
	for (unsigned int i = 0; i < formula->nr_steps; i++)
		if (formula->steps[i].op == MT_STEP_LOAD)
			return true;
	return false;
}

static void find_address(const struct code *code, size_t start, const struct mt_insn *access,
			 struct mt_recipe *recipe)
{
	struct mt_formula *address = &recipe->address;

	*address = access->address;
	if (access->address_is_after || !(mt_formula__reads(address) & access->writes))
		return;

	if (rebuild_address(code, start, access, address)) {
		if (!loads_memory(address))
			return;
		if (access->is_plain_load) {
			recipe->check_reg = access->result_reg;
			recipe->check_size = access->operand.size;
			return;
		}
	}

	recipe->marks |= MT_MARK_INFERRED;
	if (predict_address(code, access, address))
		return;
	*address = (struct mt_formula){};
	if (access->is_plain_load && access->operand.size == sizeof(__u64) &&
	    access->result_reg == access->operand.base && access->operand.index == MT_REG_NONE)
		mt_formula__add(address, MT_STEP_ADD, access->result_reg, 0, 0);
}

static void describe_access(const struct code *code, size_t start, struct mt_recipe *recipe)
{
	static const __u8 mem_ops[MT_NR_OPS] = {
		[MT_OP_LOAD] = PERF_MEM_OP_LOAD,
		[MT_OP_STORE] = PERF_MEM_OP_STORE,
		[MT_OP_PREFETCH] = PERF_MEM_OP_PFETCH,
	};
	struct mt_insn insn;

	decode(code, start, &insn);
	recipe->ip_offset = (__s64)start - (__s64)code->at;
	if (insn.divides) {
		recipe->marks = MT_MARK_DIVISION;
		return;
	}
	recipe->data_src ^= PERF_MEM_OP_NA | mem_ops[insn.operand.op];
	if (insn.locked)
		recipe->data_src ^= PERF_MEM_S(LOCK, NA) | PERF_MEM_S(LOCK, LOCKED);
	recipe->when_sure &= ~insn.address_wrong_when;
	find_address(code, start, &insn, recipe);
}

void mt_isa__recipe(const struct mt_isa *isa, const __u8 *bytes, size_t size, size_t at,
		    struct mt_recipe *recipe)
{
	unsigned int count, sweeps = 0;
	const struct code code = { isa, bytes, size, at, &sweeps };
	struct arrival arrivals[MAX_ARRIVALS], *chosen = NULL;
	struct mt_insn insn;

	*recipe = (struct mt_recipe){ .when = MT_ALWAYS,
				      .when_sure = MT_ALWAYS,
				      .data_src = MT_DATA_SRC_NA };
	if (decode(&code, at, &insn) && insn.repeats) {
		describe_access(&code, at, recipe);
		/* Its registers point at the element that it is working on. */
		recipe->address.steps[0].number = 0;
		return;
	}
	if (at > size || !arrive_from_above(&code, &arrivals[0])) {
		recipe->marks = MT_MARK_UNDECODED;
		return;
	}
	count = 1 + arrive_by_branches(&code, arrivals + 1, MAX_ARRIVALS - 1);

	/* A loop comes round more often than it is entered. */
	for (unsigned int i = 0; i < count; i++)
		if (arrivals[i].accesses && (!chosen || arrivals[i].loops > chosen->loops))
			chosen = &arrivals[i];
	recipe->when = recipe->when_sure = chosen ? chosen->when : 0;
	if (!chosen)
		return;
	for (unsigned int i = 0; i < count; i++) {
		if (&arrivals[i] == chosen)
			continue;
		recipe->when_sure &= ~arrivals[i].when;
		if (arrivals[i].loops > chosen->loops)
			recipe->when &= ~arrivals[i].when;
	}
	describe_access(&code, chosen->start, recipe);
	/* Some way of getting here may have been missed. */
	if (count == MAX_ARRIVALS || sweeps > MAX_SWEEPS)
		recipe->when_sure = 0;
}
