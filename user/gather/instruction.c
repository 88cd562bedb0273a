// SPDX-License-Identifier: GPL-2.0
/* Names the instruction of a sample at a memory access, in assembly language. */
#include "arch/insn.h"
#include "gather/namer.h"
#include "names/symbols.h"

#define MAX_INSN_BYTES 15

struct instructions {
	struct mt_symbols *symbols;
	const struct mt_isa *isa;
	union mt_label lent;
};

static void *start(struct mt_naming *naming)
{
	struct instructions instructions = {
		mt_tasks__symbols(naming->tasks),
		mt_isa__find(json_string_value(json_object_get(naming->profile->facts, "arch"))),
		MT_LABEL(MT_UNKNOWN),
	};

	return g_memdup2(&instructions, sizeof(instructions));
}

static void name_place(void *state, const struct mt_key *key, const struct mt_sums *sums,
		       union mt_label *labels)
{
	struct instructions *instructions = state;

	if (labels[MT_DIM_OP].number != MT_OP_NONE)
		labels[MT_DIM_INSN].number =
			mt_symbols__place(instructions->symbols, MT_WHEN(key, sums), key->ip);
}

static char *disassemble(struct instructions *instructions, __u64 place)
{
	struct mt_function function;
	g_autoptr(GBytes) bytes = NULL;
	__u64 offset;
	struct mt_object *object = mt_symbols__object(instructions->symbols, place, &offset);

	if (!object || !mt_symbols__function(instructions->symbols, object, offset, &function) ||
	    !mt_isa__runs(instructions->isa, function.machine))
		return NULL;
	bytes = mt_symbols__bytes(instructions->symbols, object, offset,
				  MIN(MAX_INSN_BYTES, function.offset + function.size - offset));
	if (!bytes)
		return NULL;
	return mt_isa__disassemble(instructions->isa, g_bytes_get_data(bytes, NULL),
				   g_bytes_get_size(bytes));
}

static void settle(void *state, __u64 dims, union mt_label *labels)
{
	struct instructions *instructions = state;
	g_autofree char *text = disassemble(instructions, labels[MT_DIM_INSN].number);

	mt_label__unref(instructions->lent);
	labels[MT_DIM_INSN] = instructions->lent = mt_label__new(text);
}

static void stop(void *state)
{
	mt_label__unref(((struct instructions *)state)->lent);
	g_free(state);
}

const struct mt_namer mt_namer_instruction = {
	.gives = MT_DIM(INSN),
	.late = MT_DIM(INSN),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_IP,
	.start = start,
	.name = name_place,
	.settle = settle,
	.stop = stop,
};
