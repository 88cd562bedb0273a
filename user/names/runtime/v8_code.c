// SPDX-License-Identifier: GPL-2.0
/*
 * Names JavaScript frames. Each holds its function. Optimized code also has a table that gives the
 * position in the source, and the inlined function, for each instruction.
 */
#include "base/cursor.h"
#include "names/runtime/v8.h"

#define WORD sizeof(__u64)
/* How far before an instruction the header of its code is sought. */
#define MAX_CODE_BYTES	  (64 << 10)
#define MAX_SOURCE_LENGTH (8 << 20)
#define MAX_SOURCES	  256
#define MAX_LINES	  (1 << 18)
/* A scope with that many variables has one table for their names. */
#define MANY_LOCALS	   75
#define SCRIPT_LINE_OFFSET 24
#define DEBUG_INFO_SCRIPT  24
#define WEAK_BIT	   2

struct optimized {
	__u64 start, code, deopt, shared;
};

/* Where a function's scope has its name, the slot of that name, and the name that was inferred. */
static __u64 scope_names(struct mt_v8 *v8, __u64 scope)
{
	__u64 locals =
		(__u32)mt_v8__small(mt_v8__field(v8, scope, (v8->at.scope_nr_locals + 1) * WORD));

	return (v8->at.scope_locals + 1 + (locals < MANY_LOCALS ? locals : 1) + locals) * WORD;
}

char *mt_v8__function_name(struct mt_v8 *v8, __u64 shared)
{
	__u64 scope = mt_v8__field(v8, shared, v8->at.shared_name), names;

	if (!mt_v8__is(v8, shared, v8->at.type_shared))
		return NULL;
	if (!mt_v8__is(v8, scope, v8->at.type_scope))
		return mt_v8__string(v8, scope);
	names = scope_names(v8, scope);
	return mt_v8__string(v8, mt_v8__field(v8, scope, names)) ?:
		       mt_v8__string(v8, mt_v8__field(v8, scope, names + 2 * WORD));
}

/* The offset in its script at which a function starts. */
static __u32 start_of(struct mt_v8 *v8, __u64 shared)
{
	__u64 scope = mt_v8__field(v8, shared, v8->at.shared_name), at = v8->version->scope_start;

	if (!mt_v8__is(v8, scope, v8->at.type_scope))
		return G_MAXUINT32;
	if (!at) {
		at = scope_names(v8, scope) + 2 * WORD;
		at += mt_v8__field(v8, scope, at) & MT_V8_TAG ? WORD : 0;
	}
	return mt_v8__small(mt_v8__field(v8, scope, at));
}

/* 0 for one of V8's own functions. */
static __u64 script_of(struct mt_v8 *v8, __u64 shared)
{
	__u64 script = mt_v8__field(v8, shared, v8->at.shared_script);

	if (mt_v8__is(v8, script, v8->at.type_debug_info))
		script = mt_v8__field(v8, script, DEBUG_INFO_SCRIPT);
	return mt_v8__is(v8, script, v8->at.type_script) ? script : 0;
}

/* Ends with the length of the source. */
static GArray *find_line_ends(struct mt_v8 *v8, const struct mt_v8_text *source)
{
	g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(__u32));
	__u32 length = source->length, per_block = MT_REMOTE_BLOCK / source->width;
	__u8 block[MT_REMOTE_BLOCK];

	for (__u32 at = 0; at < length; at++) {
		if (at % per_block == 0 &&
		    (ends->len > MAX_LINES ||
		     !mt_remote__read(v8->remote, source->address + at * source->width, block,
				      MIN(per_block, length - at) * source->width)))
			return NULL;
		if (block[at % per_block * source->width] == '\n' &&
		    (source->width == 1 || !block[at % per_block * 2 + 1]))
			g_array_append_val(ends, at);
	}
	g_array_append_val(ends, length);
	return g_steal_pointer(&ends);
}

static unsigned int line_at(struct mt_v8 *v8, __u64 script, __u32 position)
{
	__u64 string = mt_v8__field(v8, script, v8->at.script_source);
	struct mt_v8_text source;
	unsigned int low = 0;
	GArray *ends;

	if (!mt_v8__text(v8, string, &source) || source.length > MAX_SOURCE_LENGTH ||
	    position > source.length)
		return 0;
	ends = g_hash_table_lookup(v8->line_ends, GSIZE_TO_POINTER(string));
	if (!ends || g_array_index(ends, __u32, ends->len - 1) != source.length) {
		ends = find_line_ends(v8, &source);
		if (!ends)
			return 0;
		if (g_hash_table_size(v8->line_ends) >= MAX_SOURCES)
			g_hash_table_remove_all(v8->line_ends);
		g_hash_table_insert(v8->line_ends, GSIZE_TO_POINTER(string), ends);
	}
	for (unsigned int high = ends->len; low < high;) {
		unsigned int middle = (low + high) / 2;

		if (g_array_index(ends, __u32, middle) < position)
			low = middle + 1;
		else
			high = middle;
	}
	return low + 1 + (__u32)mt_v8__small(mt_v8__field(v8, script, SCRIPT_LINE_OFFSET));
}

static void find_line(struct mt_v8 *v8, __u64 shared, __u32 position, struct mt_code_name *name)
{
	__u64 script = script_of(v8, shared);

	if (!script)
		return;
	name->file = mt_v8__string(v8, mt_v8__field(v8, script, v8->at.script_name));
	/* A data: URL is the program's text, not a name. */
	if (name->file && !g_str_has_prefix(name->file, "data:"))
		name->line = line_at(v8, script, position);
}

/* One without a name goes by the place where it starts. */
static char *title_of(struct mt_v8 *v8, __u64 shared)
{
	char *title = mt_v8__function_name(v8, shared);
	struct mt_code_name start = {};

	if (title || !mt_v8__is(v8, shared, v8->at.type_shared) || !script_of(v8, shared))
		return title;
	find_line(v8, shared, start_of(v8, shared), &start);
	title = start.line ? g_strdup_printf("(anonymous %s:%u)", mt_code_name__base(&start),
					     start.line) :
			     g_strdup("(anonymous)");
	g_free(start.file);
	return title;
}

/* The object that holds instructions is the nearest before them. Returns 0 if there is none. */
static __u64 find_stream(struct mt_v8 *v8, __u64 pc)
{
	__u64 *not_code = &v8->not_code[pc % G_N_ELEMENTS(v8->not_code)];
	__u64 words[MT_REMOTE_BLOCK / WORD], block = pc - pc % MT_REMOTE_BLOCK;

	for (; *not_code != pc && pc - block < MAX_CODE_BYTES &&
	       mt_remote__read(v8->remote, block, words, sizeof(words));
	     block -= MT_REMOTE_BLOCK)
		for (__u64 i = MIN(G_N_ELEMENTS(words), (pc - block) / WORD); i--;)
			if (mt_v8__type_in(v8, words[i]) == (__s64)v8->at.type_stream)
				return block + i * WORD + MT_V8_TAG;
	*not_code = pc;
	return 0;
}

static bool find_optimized(struct mt_v8 *v8, __u64 pc, struct optimized *found)
{
	__u64 stream = find_stream(v8, pc);

	if (!stream)
		return false;
	found->start = stream - MT_V8_TAG + v8->at.stream_start;
	found->code = mt_v8__field(v8, stream, WORD);
	found->deopt = mt_v8__field(v8, found->code, v8->version->code_deopt);
	/* It comes just before the inlined ones, and may be wrapped. */
	found->shared = mt_v8__element(v8, found->deopt, v8->at.deopt_inlined - 1);
	if (mt_v8__type_of(v8, found->shared) >= 0 &&
	    !mt_v8__is(v8, found->shared, v8->at.type_shared))
		found->shared = mt_v8__field(v8, found->shared, WORD);
	return mt_v8__is(v8, found->code, v8->at.type_code) &&
	       mt_v8__is(v8, found->shared, v8->at.type_shared);
}

static __u64 varint(struct mt_cursor *table)
{
	__u64 value = 0, byte = 0x80;

	for (unsigned int shift = 0; byte & 0x80 && shift < 64; shift += 7) {
		byte = mt_cursor__number(table, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* The table has steps in the code's offset, and signed ones in the position. Returns 0 if none. */
static __u64 position_at(struct mt_v8 *v8, const struct optimized *code, __u64 pc)
{
	__u64 array = mt_v8__field(v8, code->code, v8->version->code_deopt + WORD);
	__u64 size = (__u32)mt_v8__small(mt_v8__field(v8, array, v8->at.array_length));
	g_autofree void *bytes =
		mt_remote__copy(v8->remote, array - MT_V8_TAG + v8->at.array_data, size);
	struct mt_cursor table = mt_cursor(bytes ?: "", bytes ? size : 0, false);
	__u64 position = 0;

	for (__u64 at = code->start; mt_cursor__left(&table);) {
		__u64 step = varint(&table) >> (v8->version->flags_in_positions ? 2 : 1);
		__u64 move = varint(&table);

		at += step;
		if (at > pc)
			break;
		position += move >> 1 ^ -(move & 1);
	}
	return position;
}

/*
 * A position has a flag, 30 bits of offset and 16 that say which inlined call it is in; both count
 * from one. The record of a call has the caller's position, and the function's place in a list.
 */
static bool add_inlined(struct mt_v8 *v8, const struct optimized *code, __u64 position,
			struct mt_code_name *name)
{
	__u64 calls = mt_v8__element(v8, code->deopt, v8->at.deopt_inlined);
	__u64 literals = mt_v8__element(v8, code->deopt, v8->at.deopt_literals);

	for (;;) {
		__u64 call = position >> 31 & 0xffff, shared = code->shared;
		__u64 record = v8->at.array_data + (call - 1) * 2 * WORD;
		__s32 literal = call ? (__s32)mt_v8__field(v8, calls, record + WORD) : -1;

		if (literal >= 0)
			shared = mt_v8__element(v8, literals, literal) & ~WEAK_BIT;
		if (!name->functions->len && !(position & 1))
			find_line(v8, shared, (position >> 1 & 0x3fffffff) - 1, name);
		if (!mt_code_name__add(name, title_of(v8, shared)))
			return false;
		if (!call)
			return true;
		position = mt_v8__field(v8, calls, record);
	}
}

void mt_v8__code(void *state, struct mt_walked_frame frame, struct mt_code_name *name)
{
	struct mt_v8 *v8 = state;
	struct optimized code;

	if (find_optimized(v8, frame.pc, &code)) {
		if (add_inlined(v8, &code, position_at(v8, &code, frame.pc), name))
			return;
		g_ptr_array_set_size(name->functions, 0);
		name->line = 0;
		frame.function = code.shared;
	}
	mt_code_name__add(name, title_of(v8, frame.function));
}

/* Whether a frame is one that V8 puts between JavaScript functions, to serve the caller. */
static bool is_helper(struct mt_v8 *v8, __u64 function)
{
	const struct mt_v8_layout *at = &v8->at;

	if (function & MT_V8_TAG)
		return mt_v8__is(v8, function, at->type_shared);
	return function == at->stub_frame << 1 || function == at->internal_frame << 1 ||
	       function == at->construct_frame << 1 ||
	       (v8->version->node > 20 && function == (at->construct_frame + 1) << 1);
}

void mt_v8__stack(void *state, const struct mt_query *query, const struct mt_snapshot *snapshot,
		  struct mt_managed_stack *stack)
{
	struct mt_v8 *v8 = state;
	struct optimized code;

	stack->has_leaf = query->flags & (MT_QUERY_GENERATED | MT_QUERY_RUNTIME);
	for (unsigned int i = 0; snapshot && i + 1 < snapshot->nr_words; i += 2) {
		__u64 pc = snapshot->words[i] - 1, function = snapshot->words[i + 1];

		if (!mt_v8__is(v8, function, v8->at.type_shared) || !script_of(v8, function)) {
			stack->has_leaf &= stack->count || is_helper(v8, function);
			continue;
		}
		if (!stack->count)
			stack->native_end = pc;
		/* Many helpers have no frame, so the first is that of the function that called. */
		if (!i && query->flags & MT_QUERY_GENERATED)
			pc = query->ip;
		else if (!i && find_optimized(v8, snapshot->top, &code) && code.shared == function)
			pc = snapshot->top - 1;
		mt_managed_stack__add(stack, pc, function);
	}
	stack->cut = snapshot && snapshot->cut && stack->count;
	if (stack->count || !(query->flags & MT_QUERY_GENERATED))
		return;
	stack->has_leaf = stack->lost = true;
	mt_managed_stack__add(stack, query->ip, 0);
}
