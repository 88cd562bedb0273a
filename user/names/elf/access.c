// SPDX-License-Identifier: GPL-2.0
/*
 * The type and field that an instruction accesses. DWARF seldom describes the base register itself,
 * so its value is followed backwards, through copies, sums and loads, to a variable that has a
 * type. Every path to the instruction must give the same result.
 */
#include <stdlib.h>
#include "arch/insn/isa.h"
#include "names/elf/locals.h"
#include "names/elf/members.h"

#define MAX_FUNCTION_BYTES (256 << 10)
#define MAX_STEPS	   1000
#define MAX_DEPTH	   6

struct step {
	__u64 pc;
	struct mt_insn insn;
	GSList *jumps; /* the steps that jump here */
};

struct analysis {
	struct mt_elf *file;
	GArray *steps;
	int budget;
};

struct visit {
	const struct step *step;
	enum mt_reg reg;
	__s64 offset;
};

/* One register, followed along all paths. */
struct search {
	struct analysis *analysis;
	int depth;
	GArray *visits;
	bool found;
	struct mt_target target;
};

static bool follow(struct search *search, const struct step *step, enum mt_reg reg, __s64 offset);

static __u64 gcd(__u64 a, __u64 b)
{
	return b ? gcd(b, a % b) : a;
}

static bool does_nothing(const struct mt_insn *insn)
{
	return !insn->writes && insn->operand.op == MT_OP_NONE && insn->flow == MT_FLOW_NEXT;
}

static bool falls_through(const struct step *step)
{
	return step->insn.flow == MT_FLOW_NEXT || step->insn.flow == MT_FLOW_BRANCH ||
	       step->insn.comes_back;
}

/* Whether it is reached from where we cannot see, such as a table. Nothing leads to padding. */
static bool is_entry(const struct analysis *analysis, const struct step *step)
{
	if (step == (const struct step *)analysis->steps->data)
		return true;
	return !falls_through(step - 1) &&
	       (step[-1].insn.flow == MT_FLOW_AWAY || !(step->jumps || does_nothing(&step->insn)));
}

/* Returns the earlier visit, if there was one. */
static const struct visit *visit(GArray *visits, const struct step *step, enum mt_reg reg,
				 __s64 offset)
{
	for (unsigned int i = 0; i < visits->len; i++) {
		const struct visit *earlier = &g_array_index(visits, struct visit, i);

		if (earlier->step == step && earlier->reg == reg)
			return earlier;
	}
	g_array_append_vals(visits, &(struct visit){ step, reg, offset }, 1);
	return NULL;
}

static void note_difference(struct search *search, __s64 a, __s64 b)
{
	search->target.stride = gcd(search->target.stride, a > b ? a - b : b - a);
}

static bool same_type(Dwarf_Die a, Dwarf_Die b)
{
	return !dwarf_peel_type(&a, &a) && !dwarf_peel_type(&b, &b) && a.addr == b.addr;
}

/* One path has ended at @origin, which the base register is @offset beyond. */
static bool arrive(struct search *search, const struct mt_target *origin, __s64 offset)
{
	struct mt_target *target = &search->target;

	offset += origin->offset;
	if (!search->found) {
		target->type = origin->type;
		target->offset = offset;
		target->variable = origin->variable;
	}
	search->found = true;
	if (target->variable != origin->variable)
		target->variable = NULL;
	target->indexed |= origin->indexed;
	target->stride = gcd(target->stride, origin->stride);
	note_difference(search, target->offset, offset);
	return same_type(target->type, origin->type);
}

/* An expression that only adds: up to two registers that could be pointers, and the rest. */
struct sum {
	enum mt_reg regs[2];
	unsigned int nr_regs;
	__s64 number;
	bool indexed;
};

static bool read_sum(const struct mt_addr_expr *expr, struct sum *sum)
{
	*sum = (struct sum){};
	for (unsigned int i = 0; i < expr->nr_steps; i++) {
		const struct mt_step *term = &expr->steps[i];
		bool adds = term->op == MT_STEP_ADD;

		if ((!adds && term->op != MT_STEP_SUB) || term->reg == MT_REG_FS ||
		    term->reg == MT_REG_GS)
			return false;
		sum->number += adds ? term->number : -(__s64)term->number;
		if (term->reg == MT_REG_NONE)
			continue;
		if (adds && !term->shift && sum->nr_regs < 2)
			sum->regs[sum->nr_regs++] = term->reg;
		else
			sum->indexed = true;
	}
	sum->indexed |= sum->nr_regs > 1;
	return expr->nr_steps;
}

static bool global_target(struct mt_elf *file, __u64 address, struct mt_target *target)
{
	const struct mt_span *global;

	*target = (struct mt_target){};
	global = mt_type__global(file, address, &target->type);
	if (!global)
		return false;
	target->offset = address - global->start;
	target->variable = dwarf_diename((Dwarf_Die *)global->item);
	return true;
}

/* The global or local variable whose address @sum is, with the registers just before @step. */
static bool variable_target(struct mt_elf *file, const struct step *step, const struct sum *sum,
			    struct mt_target *target)
{
	bool found = false;

	if (!sum->nr_regs || sum->regs[0] == MT_REG_IP)
		found = global_target(file, (sum->nr_regs ? step->pc : 0) + sum->number, target);
	for (unsigned int i = 0; i < sum->nr_regs && !found; i++)
		found = mt_locals__stored_at(file, step->pc, sum->regs[i], sum->number, target);
	target->indexed = sum->indexed;
	return found;
}

/* Of two registers that are added, either may be the pointer. */
static bool follow_either(struct search *search, const struct step *step, const struct sum *sum,
			  __s64 offset)
{
	struct search before = *search;
	unsigned int visits = search->visits->len;

	if (follow(search, step, sum->regs[0], offset))
		return true;
	*search = before;
	g_array_set_size(search->visits, visits);
	return sum->nr_regs > 1 && follow(search, step, sum->regs[1], offset);
}

/* The values of a loop's counter: one of them, and what all differ by a multiple of. */
struct counter {
	GArray *visits;
	bool found;
	__s64 value;
	__u64 stride;
};

static void add_value(struct counter *counter, __s64 known, __s64 value)
{
	counter->stride = gcd(counter->stride, known > value ? known - value : value - known);
}

/* A counter may be narrower than a pointer, and starts with an xor of itself. */
static bool read_count(struct mt_addr_expr expr, struct sum *sum)
{
	const struct mt_step *steps = expr.steps;

	if (expr.nr_steps > 1 && steps[expr.nr_steps - 1].op == MT_STEP_KEEP &&
	    steps[expr.nr_steps - 1].number <= 32)
		expr.nr_steps--;
	*sum = (struct sum){};
	if (expr.nr_steps == 2 && steps[1].op == MT_STEP_XOR && steps[0].reg == steps[1].reg &&
	    steps[0].reg != MT_REG_NONE && !steps[1].shift)
		return true;
	return read_sum(&expr, sum) && !sum->indexed;
}

static bool count_before(struct analysis *analysis, struct counter *counter,
			 const struct step *step, enum mt_reg reg, __s64 offset);

static bool count_through(struct analysis *analysis, struct counter *counter,
			  const struct step *step, enum mt_reg reg, __s64 offset)
{
	struct sum sum;

	if (!(step->insn.writes & MT_REG_BIT(reg)))
		return count_before(analysis, counter, step, reg, offset);
	if (step->insn.result_reg != reg || step->insn.is_plain_load ||
	    !read_count(step->insn.result, &sum))
		return false;
	if (sum.nr_regs)
		return count_before(analysis, counter, step, sum.regs[0], offset + sum.number);
	if (counter->found)
		add_value(counter, counter->value, offset + sum.number);
	counter->value = offset + sum.number;
	return counter->found = true;
}

/* Whether on every path @reg is a constant, to which constants were added. */
static bool count_before(struct analysis *analysis, struct counter *counter,
			 const struct step *step, enum mt_reg reg, __s64 offset)
{
	const struct visit *earlier = visit(counter->visits, step, reg, offset);

	if (earlier) {
		add_value(counter, earlier->offset, offset);
		return true;
	}
	if (reg >= MT_REG_IP || analysis->budget-- <= 0 || is_entry(analysis, step))
		return false;
	for (const GSList *jump = step->jumps; jump; jump = jump->next)
		if (!count_through(analysis, counter, jump->data, reg, offset))
			return false;
	return !falls_through(step - 1) || count_through(analysis, counter, step - 1, reg, offset);
}

/* Takes a counter out of an address, because that shows which member each round accesses. */
static __u64 fold_counter(const struct analysis *analysis, const struct step *step,
			  struct mt_addr_expr *address)
{
	for (unsigned int i = 0;
	     i < address->nr_steps && __builtin_popcountll(mt_addr_expr__reads(address)) == 2;
	     i++) {
		g_autoptr(GArray) visits = g_array_new(FALSE, FALSE, sizeof(struct visit));
		struct analysis own = { analysis->file, analysis->steps, MAX_STEPS };
		struct mt_step *term = &address->steps[i];
		struct counter counter = { visits };

		if (term->op != MT_STEP_ADD || !count_before(&own, &counter, step, term->reg, 0) ||
		    !counter.found || !counter.stride || ABS(counter.value) > G_MAXINT16)
			continue;
		term->reg = MT_REG_NONE;
		term->number += counter.value * (1 << term->shift);
		return counter.stride << term->shift;
	}
	return 0;
}

static bool operand_target(struct analysis *analysis, const struct step *step, int depth,
			   struct mt_target *target)
{
	g_autoptr(GArray) visits = g_array_new(FALSE, FALSE, sizeof(struct visit));
	struct search search = { analysis, depth + 1, visits };
	const struct mt_insn *insn = &step->insn;
	struct mt_addr_expr address = insn->address;
	struct sum sum;

	if (depth > MAX_DEPTH || insn->operand.op == MT_OP_NONE || insn->operand.thread_local)
		return false;
	if (!insn->address_is_after)
		search.target.stride = fold_counter(analysis, step, &address);
	/* An instruction that moves its base register has its expression in terms of the result. */
	if (insn->address_is_after)
		sum = (struct sum){
			{ insn->operand.base }, 1, insn->operand.displacement, insn->repeats
		};
	else if (!read_sum(&address, &sum))
		return false;
	if (variable_target(analysis->file, step, &sum, target)) {
		target->stride = search.target.stride;
		return true;
	}
	search.target.indexed = sum.indexed;
	if (!sum.nr_regs || !follow_either(&search, step, &sum, sum.number))
		return false;
	*target = search.target;
	return search.found;
}

enum fit {
	FIT_NONE, /* the address may not be in an object of that type at all */
	FIT_TYPE,
	FIT_FIELD,
};

static enum fit find_member(struct mt_target *target, struct mt_member *member)
{
	__s64 size = mt_type__size(&target->type);
	bool varies = target->indexed || target->stride;
	bool is_plain = !mt_type__has_array(&target->type);

	*member = (struct mt_member){ target->type, target->offset, .any_index = varies,
				      .path = member->path, .element = member->element };
	if (!size)
		return FIT_NONE;
	/* One of several in a row; unless all that varies is an index into one of its own arrays.
	 */
	if (target->indexed ? is_plain && target->stride % size == 0 :
			      target->stride && target->stride % size == 0) {
		member->offset = (target->offset % size + size) % size;
		varies = false;
	}
	if ((__s64)member->offset < 0)
		return FIT_NONE;
	mt_member__descend(member);
	if (member->offset >= MAX(mt_type__size(&member->type), 1))
		return FIT_NONE;
	if (varies && (!member->stride || target->stride % member->stride))
		return FIT_TYPE;
	return FIT_FIELD;
}

static bool loaded_target(struct search *search, const struct step *step, struct mt_target *target)
{
	Dwarf_Die element = {};
	struct mt_member member = { .element = &element };
	struct mt_target source;

	*target = (struct mt_target){};
	if (step->insn.operand.size != sizeof(__u64) ||
	    !operand_target(search->analysis, step, search->depth, &source) ||
	    find_member(&source, &member) != FIT_FIELD ||
	    !mt_type__pointee_at(&member.type, member.offset, &target->type))
		return false;
	target->type = element.addr ? element : target->type;
	return true;
}

/* Follows @reg from just after @step to just before it, and on. */
static bool follow_through(struct search *search, const struct step *step, enum mt_reg reg,
			   __s64 offset)
{
	const struct mt_insn *insn = &step->insn;
	struct mt_target origin;
	struct sum sum;

	if (!(insn->writes & MT_REG_BIT(reg)))
		return follow(search, step, reg, offset);
	if (insn->result_reg != reg)
		return false;
	if (insn->is_plain_load)
		return loaded_target(search, step, &origin) && arrive(search, &origin, offset);
	if (!read_sum(&insn->result, &sum))
		return false;
	if (!sum.nr_regs)
		return false;
	if (variable_target(search->analysis->file, step, &sum, &origin))
		return arrive(search, &origin, offset);
	search->target.indexed |= sum.indexed;
	return follow_either(search, step, &sum, offset + sum.number);
}

/* Follows @reg from just before @step. False if some path ends without a type. */
static bool follow(struct search *search, const struct step *step, enum mt_reg reg, __s64 offset)
{
	const struct visit *earlier = visit(search->visits, step, reg, offset);
	struct mt_target origin;

	if (earlier) {
		note_difference(search, earlier->offset, offset);
		return true;
	}
	if (reg >= MT_REG_IP || search->analysis->budget-- <= 0)
		return false;
	if (mt_locals__pointer_in(search->analysis->file, step->pc, reg, &origin))
		return arrive(search, &origin, offset);
	if (is_entry(search->analysis, step))
		return false;
	for (const GSList *jump = step->jumps; jump; jump = jump->next)
		if (!follow_through(search, jump->data, reg, offset))
			return false;
	return !falls_through(step - 1) || follow_through(search, step - 1, reg, offset);
}

static int compare_pc(const void *pc, const void *step)
{
	__u64 a = *(const __u64 *)pc, b = ((const struct step *)step)->pc;

	return (a > b) - (a < b);
}

static struct step *step_at(const GArray *steps, __u64 pc)
{
	return steps->len ? bsearch(&pc, steps->data, steps->len, sizeof(struct step), compare_pc) :
			    NULL;
}

static void clear_step(void *step)
{
	g_slist_free(((struct step *)step)->jumps);
}

/* The last function is kept, because its other instructions are likely to be asked about. */
static GArray *decode_function(struct mt_elf *file, __u64 address)
{
	const struct mt_span *function = mt_elf__function(file, address, NULL);
	__u64 size = function ? function->end - function->start : 0;
	const struct mt_isa *isa = mt_isa__of_machine(mt_elf__machine(file));
	const __u8 *bytes = function ? mt_elf__bytes(file, function->start, size) : NULL;
	struct step step = {};
	GArray *steps;

	if (file->steps && step_at(file->steps, address))
		return file->steps;
	g_clear_pointer(&file->steps, g_array_unref);
	if (!isa || !bytes || size > MAX_FUNCTION_BYTES)
		return NULL;
	file->steps = steps = g_array_new(FALSE, FALSE, sizeof(step));
	g_array_set_clear_func(steps, clear_step);
	for (__u64 at = 0; at < size && isa->decode(bytes + at, size - at, &step.insn);
	     at += step.insn.length) {
		step.pc = function->start + at;
		g_array_append_val(steps, step);
	}
	for (unsigned int i = 0; i < steps->len; i++) {
		struct step *jump = &g_array_index(steps, struct step, i), *to;

		if ((jump->insn.flow == MT_FLOW_BRANCH || jump->insn.flow == MT_FLOW_JUMP) &&
		    (to = step_at(steps, jump->pc + jump->insn.target)))
			to->jumps = g_slist_prepend(to->jumps, jump);
	}
	return steps;
}

static enum fit find_accessed(struct mt_elf *file, __u64 address, struct mt_target *target,
			      struct mt_member *member)
{
	struct analysis analysis = { file, decode_function(file, address), MAX_STEPS };
	const struct step *step = analysis.steps ? step_at(analysis.steps, address) : NULL;

	return step && operand_target(&analysis, step, 0, target) ? find_member(target, member) :
								    FIT_NONE;
}

GVariant *mt_elf__reply_accessed_struct(struct mt_elf *file, __u64 address)
{
	struct mt_member member = {};
	struct mt_target target;

	if (find_accessed(file, address, &target, &member) != FIT_FIELD)
		member = (struct mt_member){};
	g_clear_pointer(&file->locals, g_hash_table_unref);
	return mt_member__layout(&member, NULL, 0);
}

GVariant *mt_elf__reply_access(struct mt_elf *file, __u64 address)
{
	g_autoptr(GString) type = g_string_new(NULL);
	g_autoptr(GString) field = g_string_new(NULL);
	g_autoptr(GString) path = g_string_new(NULL);
	struct mt_member member = { .path = path };
	g_autofree char *part = NULL;
	struct mt_target target;
	enum fit fit = find_accessed(file, address, &target, &member);

	if (fit != FIT_NONE && (part = mt_type__container_part(file, address, &target.type)))
		g_string_append(type, part);
	else if (fit != FIT_NONE)
		mt_type__name(&target.type, type);
	if (fit == FIT_FIELD && (path->len || target.variable)) {
		if (target.variable || part)
			g_string_append(field, target.variable ?: part);
		else
			mt_type__short_name(&target.type, field);
		g_string_append(field, path->str);
	}
	g_clear_pointer(&file->locals, g_hash_table_unref);
	return g_variant_new("(@ay@ay)", mt_elf__text(type->str), mt_elf__text(field->str));
}
