// SPDX-License-Identifier: GPL-2.0
/* Labelers for the code of a sample: its program, file, function and source line. */
#include "gather/label_cache.h"
#include "names/symbols.h"

static void fetch_functions(void *state, const struct mt_queued_cell *cells, size_t count)
{
	struct mt_labeling *labeling = ((struct mt_label_cache *)state)->labeling;
	const unsigned int needed = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_IP;

	if (!(labeling->dims & MT_DIM(SYM)))
		return;
	for (const struct mt_queued_cell *cell = cells; cell < cells + count; cell++) {
		const struct mt_key *key = &cell->key;

		if (needed & ~key->fields || key->marks & MT_MARK_GUEST)
			continue;
		mt_symbols__want_function(labeling->symbols, MT_WHEN(key, &cell->sums), key->ip);
		if (labeling->dims & MT_DIM(CALLER) && key->site.caller != MT_NO_CALLER)
			mt_symbols__want_function(labeling->symbols, MT_WHEN(key, &cell->sums),
						  key->site.caller);
	}
	mt_symbols__fetch_wanted(labeling->symbols);
}

static void name_code(void *state, const struct mt_key *key, const struct mt_sums *sums,
		      union mt_label *labels)
{
	struct mt_label_cache *cache = state;
	struct mt_symbols *symbols = cache->labeling->symbols;
	__u64 dims = cache->labeling->dims, place, offset;
	const struct mt_object *object;

	if (key->marks & MT_MARK_GUEST) {
		mt_label_cache__set(cache, labels, MT_DIM_DSO, "[guest]");
		return;
	}
	place = mt_symbols__place(symbols, MT_WHEN(key, sums), key->ip);
	object = mt_symbols__object(symbols, place, &offset);
	if (!object) {
		mt_for_each_dim(dim, MT_DIMS_CODE)
			labels[dim].number = place;
		return;
	}
	labels[MT_DIM_OFFSET].number = offset;
	if (dims & MT_DIM(DSO))
		mt_label_cache__set(cache, labels, MT_DIM_DSO, mt_symbols__dso(symbols, place));
	/* One label for a whole function, or the tally would need a row for each instruction. */
	if (dims & MT_DIM(SYM))
		labels[MT_DIM_SYM].number = mt_symbols__function_place(symbols, place);
	if (dims & MT_DIM(SRCLINE))
		mt_symbols__reserve(symbols, place, MT_REQUEST_LINE);
	if (dims & MT_DIM(INLINED))
		mt_symbols__reserve(symbols, place, MT_REQUEST_FRAMES);
	labels[MT_DIM_INLINED].number = place;
	if (object->kind == MT_OBJECT_FILE || object->kind == MT_OBJECT_VDSO)
		labels[MT_DIM_SRCLINE].number = place;
}

static void resolve_code(void *state, __u64 dims, union mt_label *labels)
{
	struct mt_label_cache *cache = state;
	struct mt_symbols *symbols = cache->labeling->symbols;
	const struct mt_frame *frames;

	if (dims & MT_DIM(SYM))
		mt_label_cache__set(cache, labels, MT_DIM_SYM,
				    mt_symbols__sym(symbols, labels[MT_DIM_SYM].number));
	if (dims & MT_DIM(SRCLINE))
		mt_label_cache__set(cache, labels, MT_DIM_SRCLINE,
				    mt_symbols__srcline(symbols, labels[MT_DIM_SRCLINE].number));
	if (dims & MT_DIM(INLINED))
		mt_label_cache__set(
			cache, labels, MT_DIM_INLINED,
			mt_symbols__frames(symbols, labels[MT_DIM_INLINED].number, &frames) ?
				frames[0].function :
				NULL);
}

const struct mt_labeler mt_labeler_code_names = {
	.gives = MT_DIMS_CODE,
	.deferred = MT_DIM(SYM) | MT_DIM(INLINED) | MT_DIM(SRCLINE),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_IP,
	.start = mt_label_cache__start,
	.prefetch = fetch_functions,
	.label = name_code,
	.resolve = resolve_code,
	.stop = mt_label_cache__stop,
};

static void name_program(void *state, const struct mt_key *key, const struct mt_sums *sums,
			 union mt_label *labels)
{
	struct mt_label_cache *cache = state;

	mt_label_cache__set(cache, labels, MT_DIM_PROGRAM,
			    mt_tasks__program(cache->labeling->tasks, MT_WHEN(key, sums)));
}

const struct mt_labeler mt_labeler_program = {
	.gives = MT_DIM(PROGRAM),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE,
	.start = mt_label_cache__start,
	.label = name_program,
	.stop = mt_label_cache__stop,
};
