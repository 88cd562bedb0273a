// SPDX-License-Identifier: GPL-2.0
/* Names the instruction of a sample at a memory access, in assembly language. */
#include "arch/insn.h"
#include "gather/label_cache.h"
#include "names/symbols.h"

#define MAX_INSN_BYTES 15

static void name_place(void *state, const struct mt_key *key, const struct mt_sums *sums,
		       union mt_label *labels)
{
	struct mt_symbols *symbols = ((struct mt_label_cache *)state)->labeling->symbols;

	if (labels[MT_DIM_OP].number == MT_OP_NONE)
		return;
	labels[MT_DIM_INSN].number = mt_symbols__place(symbols, MT_WHEN(key, sums), key->ip);
	mt_symbols__reserve(symbols, labels[MT_DIM_INSN].number, MT_REQUEST_BYTES);
}

static char *disassemble(struct mt_symbols *symbols, __u64 place)
{
	g_autoptr(GBytes) bytes = NULL;
	struct mt_function function;
	const struct mt_isa *isa;
	__u64 offset;
	struct mt_object *object = mt_symbols__object(symbols, place, &offset);

	if (!object || !mt_symbols__function(symbols, object, offset, &function))
		return NULL;
	isa = mt_isa__of_machine(function.machine);
	bytes = mt_symbols__bytes(symbols, object, offset,
				  MIN(MAX_INSN_BYTES, function.offset + function.size - offset));
	if (!isa || !bytes)
		return NULL;
	return mt_isa__disassemble(isa, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static void resolve(void *state, __u64 dims, union mt_label *labels)
{
	struct mt_label_cache *cache = state;
	g_autofree char *text = disassemble(cache->labeling->symbols, labels[MT_DIM_INSN].number);

	mt_label_cache__set(cache, labels, MT_DIM_INSN, text);
}

const struct mt_labeler mt_labeler_instruction = {
	.gives = MT_DIM(INSN),
	.deferred = MT_DIM(INSN),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_IP,
	.start = mt_label_cache__start,
	.label = name_place,
	.resolve = resolve,
	.stop = mt_label_cache__stop,
};
