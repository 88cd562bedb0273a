// SPDX-License-Identifier: GPL-2.0
/*
 * The label "stack", as in main;lookup;hash. Naming frames reads DWARF, which must wait for the
 * report. Until then the label lists the frames' places, innermost first. It is text, not a
 * deferred number, so that a stack's memory is freed when its rows are folded.
 */
#include <sys/mman.h>
#include "gather/label_cache.h"
#include "names/runtime/client.h"
#include "names/stacks.h"
#include "names/symbols.h"
#include "profile/frame.h"

/* Stand where a place would. */
#define GUEST "[guest]"
#define NAMED "=" /* and the frame's name */

/* Anything else means that the walk has left the frame pointers behind. */
static bool is_code(struct mt_tasks *tasks, const struct mt_when *when, __u64 address)
{
	struct mt_mapping mapping;

	return mt_is_kernel_address(address) ||
	       (mt_tasks__find(tasks, when, address, &mapping) && (mapping.prot & PROT_EXEC));
}

static __u64 place_of(struct mt_symbols *symbols, const struct mt_when *when, __u64 address)
{
	__u64 place = mt_symbols__place(symbols, when, address);

	mt_symbols__reserve(symbols, place, MT_REQUEST_FRAMES);
	return place;
}

/* @frames has a line for each. */
static void add_managed(GString *places, const char *frames)
{
	g_auto(GStrv) functions = g_strsplit(frames, "\n", -1);

	for (char **function = functions; *function && **function; function++) {
		g_autofree char *frame = mt_frame__name(*function);

		g_string_append_printf(places, "%s" NAMED "%s", places->len ? ";" : "", frame);
	}
}

static char *list_places(struct mt_labeling *labeling, const struct mt_key *key,
			 const struct mt_when *when)
{
	struct mt_symbols *symbols = labeling->symbols;
	const struct mt_stack *stack = mt_stacks__find(labeling->stacks, key->stack);
	const struct mt_managed_names *managed = labeling->managed;
	GString *places = g_string_new(NULL);
	unsigned int i = 0;

	/* A managed runtime has the sampled code too, if it gave that an innermost name. */
	if (managed && managed->text[MT_ANSWER_INLINED])
		stack = NULL;
	else
		g_string_printf(places, "%llx", place_of(symbols, when, key->ip));
	for (; stack && i < stack->count && is_code(labeling->tasks, when, stack->callers[i]) &&
	       !mt_managed_names__take_over(managed, labeling->tasks, when, stack->callers[i]);
	     i++)
		g_string_append_printf(places, ";%llx", place_of(symbols, when, stack->callers[i]));
	if (managed && managed->text[MT_ANSWER_STACK]) {
		add_managed(places, managed->text[MT_ANSWER_STACK]);
		return g_string_free(places, FALSE);
	}
	if (!stack && key->stack)
		g_string_append(places, ";" MT_FRAME_LOST);
	if (stack && stack->cut && i == stack->count)
		g_string_append(places, ";" MT_FRAME_DEEPER);
	return g_string_free(places, FALSE);
}

static void name(void *state, const struct mt_key *key, const struct mt_sums *sums,
		 union mt_label *labels)
{
	struct mt_label_cache *cache = state;
	g_autofree char *places = key->marks & MT_MARK_GUEST ?
					  g_strdup(GUEST) :
					  list_places(cache->labeling, key, MT_WHEN(key, sums));

	mt_label_cache__set(cache, labels, MT_DIM_STACK, places);
}

/* The function at a place and those inlined into it, outermost first. */
static char *frames_at(struct mt_symbols *symbols, const char *place)
{
	const struct mt_frame *frames;
	unsigned int count;
	GString *text;

	if (*place == '[' || *place == *NAMED)
		return g_strdup(place + (*place == *NAMED));
	count = mt_symbols__frames(symbols, g_ascii_strtoull(place, NULL, 16), &frames);
	if (!count)
		return mt_frame__name(NULL);
	for (text = g_string_new(NULL); count--;) {
		g_autofree char *frame = mt_frame__name(frames[count].function);

		g_string_append_printf(text, "%s%s", frame, count ? MT_FRAME_SEPARATOR : "");
	}
	return g_string_free(text, FALSE);
}

static union mt_label spell_out(struct mt_symbols *symbols, GHashTable *known, const char *list)
{
	g_auto(GStrv) places = g_strsplit(list, ";", -1);
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned int i = g_strv_length(places); i--;) {
		if (!g_hash_table_contains(known, places[i]))
			g_hash_table_insert(known, g_strdup(places[i]),
					    frames_at(symbols, places[i]));
		g_string_append(text, g_hash_table_lookup(known, places[i]));
		g_string_append(text, i ? MT_FRAME_SEPARATOR : "");
	}
	return mt_label__new(text->str);
}

/* Takes @draft. */
static struct mt_tally *with_names(struct mt_symbols *symbols, struct mt_tally *draft)
{
	g_autoptr(GHashTable) known =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	struct mt_tally *named = mt_tally__new(&draft->spec);
	union mt_label labels[MT_NR_DIMS], *stack = &labels[MT_DIM_STACK];

	mt_for_each_row(row, draft) {
		mt_row__labels(row, labels);
		if (mt_label__known(*stack))
			*stack = spell_out(symbols, known, stack->text);
		mt_cell__add(mt_tally__cell(named, labels), &row->cell);
		mt_label__unref(*stack);
	}
	mt_tally__free(draft);
	return named;
}

static void finish(void *state, struct mt_profile *profile)
{
	struct mt_symbols *symbols = ((struct mt_label_cache *)state)->labeling->symbols;

	for (unsigned int i = 0; i < profile->tallies->len; i++) {
		struct mt_tally *tally = profile->tallies->pdata[i];

		if (tally->spec.dims & MT_DIM(STACK))
			profile->tallies->pdata[i] = with_names(symbols, tally);
	}
}

const struct mt_labeler mt_labeler_stack = {
	.gives = MT_DIM(STACK),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_IP | MT_FIELD_STACK,
	.start = mt_label_cache__start,
	.label = name,
	.finish = finish,
	.stop = mt_label_cache__stop,
};
