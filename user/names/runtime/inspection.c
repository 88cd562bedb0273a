// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "account.h"
#include "base/util.h"
#include "names/runtime/inspection.h"
#include "names/runtime/objects.h"
#include "profile/frame.h"

#define ATTACH_READS 100000
#define FRAME_READS  8192
#define STACK_READS  32768

#define MAX_KNOWN_FRAMES 16384
#define MAX_STACK_BYTES	 (16 << 10)
/* After this long a name is read again, unless the bytes show that it is the same code. */
#define TRUSTED_NS MT_NS_PER_S

struct known_frame {
	struct mt_walked_frame frame;
	__u64 code; /* the bytes at the sample's IP; 0 for a caller */
	__u64 read_ns;
	char **functions; /* innermost first; NULL if unknown */
	char *srcline;
};

struct mt_inspection {
	const struct mt_managed *runtime;
	void *state;
	struct mt_remote *remote;
	struct mt_object_finder *objects;
	GHashTable *frames;
};

static guint hash_frame(const void *data)
{
	const struct known_frame *known = data;

	return mt_mix(mt_mix(known->code, known->frame.pc), known->frame.function);
}

static gboolean frames_equal(const void *one, const void *other)
{
	return !memcmp(one, other, offsetof(struct known_frame, read_ns));
}

static void free_frame(void *data)
{
	struct known_frame *known = data;

	g_strfreev(known->functions);
	g_free(known->srcline);
	g_free(known);
}

struct mt_inspection *mt_inspection__new(const struct mt_managed *runtime, struct mt_remote *remote,
					 struct mt_snapshot_plan *plan, char **refusal)
{
	struct mt_inspection inspection = { runtime, .remote = remote };

	remote->reads_left = ATTACH_READS;
	inspection.state = runtime->attach(remote, plan, refusal);
	if (!inspection.state)
		return NULL;
	inspection.objects = mt_object_finder__new(runtime, inspection.state, remote, plan);
	inspection.frames = g_hash_table_new_full(hash_frame, frames_equal, free_frame, NULL);
	return g_memdup2(&inspection, sizeof(inspection));
}

void mt_inspection__free(struct mt_inspection *inspection)
{
	if (!inspection)
		return;
	g_hash_table_unref(inspection->frames);
	mt_object_finder__free(inspection->objects);
	inspection->runtime->detach(inspection->state);
	g_free(inspection);
}

void mt_inspection__forget(struct mt_inspection *inspection, bool votes)
{
	g_hash_table_remove_all(inspection->frames);
	if (inspection->runtime->forget)
		inspection->runtime->forget(inspection->state);
	if (votes)
		mt_object_finder__forget(inspection->objects);
}

/* What was read before stays if nothing can be read now, as when the process has ended. */
static void read_frame(struct mt_inspection *inspection, struct known_frame *known)
{
	struct mt_code_name name = { g_ptr_array_new_with_free_func(g_free) };

	inspection->runtime->code(inspection->state, known->frame, &name);
	if (name.functions->len && inspection->remote->reads_left) {
		g_strfreev(known->functions);
		g_clear_pointer(&known->srcline, g_free);
		g_ptr_array_add(name.functions, NULL);
		known->functions = (char **)g_ptr_array_steal(name.functions, NULL);
		if (name.file && name.line)
			known->srcline =
				g_strdup_printf("%s:%u", mt_code_name__base(&name), name.line);
	}
	g_ptr_array_unref(name.functions);
	g_free(name.file);
}

/* @witness, if given, has the code that was sampled. If that is gone, so is its name. */
static const struct known_frame *name_frame(struct mt_inspection *inspection,
					    struct mt_walked_frame frame,
					    const struct mt_snapshot *witness)
{
	struct known_frame like = { frame, witness ? witness->code : 0 };
	struct known_frame *known = g_hash_table_lookup(inspection->frames, &like);
	__u64 now_ns = mt_now_ns();

	if (!known) {
		known = g_memdup2(&like, sizeof(like));
		g_hash_table_add(inspection->frames, known);
	}
	if (known->functions && (known->code || now_ns - known->read_ns < TRUSTED_NS))
		return known;
	known->read_ns = now_ns;
	inspection->remote->reads_left = FRAME_READS;
	if (!witness || !witness->code ||
	    mt_remote__word(inspection->remote, witness->ip) == known->code)
		read_frame(inspection, known);
	return known;
}

static const char *outermost(const struct known_frame *known)
{
	return known && known->functions ? known->functions[g_strv_length(known->functions) - 1] :
					   NULL;
}

/* Names in brackets are the runtime's own code. */
static void find_caller(struct mt_inspection *inspection, const struct mt_managed_stack *stack,
			const struct known_frame *first, const char **texts)
{
	texts[MT_ANSWER_CALLER] = stack->role;
	for (unsigned int i = 0; i < MIN(stack->count, 3) && !stack->role; i++) {
		const struct known_frame *known =
			i ? name_frame(inspection, stack->frames[i], NULL) : first;

		if (!known->functions)
			return;
		texts[MT_ANSWER_CALLER] = outermost(known);
		texts[MT_ANSWER_CALLER_LINE] = known->srcline;
		if (*outermost(known) != '[')
			return;
	}
}

static void list_frames(struct mt_inspection *inspection, const struct mt_managed_stack *stack,
			const struct known_frame *first, GString *text)
{
	unsigned int i;

	if (stack->role)
		g_string_append_c(g_string_append(text, stack->role), '\n');
	for (i = 0; i < stack->count && text->len < MAX_STACK_BYTES; i++) {
		const struct known_frame *known =
			i ? name_frame(inspection, stack->frames[i], NULL) : first;

		if (!known->functions)
			g_string_append(text, MT_FRAME_UNKNOWN "\n");
		for (char **function = known->functions; function && *function; function++)
			g_string_append_c(g_string_append(text, *function), '\n');
	}
	if (stack->cut || i < stack->count)
		g_string_append(text, MT_FRAME_DEEPER "\n");
	else if (stack->lost)
		g_string_append(text, "[callers unknown]\n");
}

/* The place in the source where it is known, since that outlasts each compilation. */
static __u64 origin_of(const struct mt_query *query, const struct mt_managed_stack *stack,
		       const struct known_frame *first)
{
	__u64 origin;

	if (!(query->flags & MT_QUERY_GENERATED) || !stack->has_leaf || !first || !first->srcline)
		return query->ip;
	origin = g_str_hash(first->srcline);
	for (char **function = first->functions; *function; function++)
		origin = mt_mix(origin, g_str_hash(*function));
	return origin;
}

/* Fills a zeroed @stack, and names its first frame if it has one. */
static const struct known_frame *read_stack(struct mt_inspection *inspection,
					    const struct mt_query *query,
					    const struct mt_snapshot *snapshot,
					    struct mt_managed_stack *stack)
{
	if (g_hash_table_size(inspection->frames) > MAX_KNOWN_FRAMES)
		g_hash_table_remove_all(inspection->frames);
	inspection->remote->reads_left = STACK_READS;
	inspection->runtime->stack(inspection->state, query, snapshot, stack);
	return stack->count ? name_frame(inspection, stack->frames[0],
					 query->flags & MT_QUERY_GENERATED ? snapshot : NULL) :
			      NULL;
}

void mt_inspection__survey(struct mt_inspection *inspection, const struct mt_query *query,
			   const struct mt_snapshot *snapshot)
{
	const struct known_frame *first = NULL;
	struct mt_managed_stack stack = {};

	if (!(query->flags & MT_QUERY_OBJECT) || !query->address)
		return;
	if (query->flags & MT_QUERY_GENERATED)
		first = read_stack(inspection, query, snapshot, &stack);
	mt_object_finder__vote(inspection->objects, query, origin_of(query, &stack, first),
			       snapshot);
}

void mt_inspection__answer(struct mt_inspection *inspection, const struct mt_query *query,
			   const struct mt_snapshot *snapshot, GString *reply)
{
	const char *texts[MT_NR_ANSWER_TEXTS] = {};
	g_autoptr(GString) frames = g_string_new(NULL);
	g_autofree char *type = NULL, *field = NULL;
	struct mt_managed_stack stack = {};
	const struct known_frame *first = read_stack(inspection, query, snapshot, &stack);
	__u64 origin = origin_of(query, &stack, first);

	/* Code that has no name here keeps the native one, as from a perf map. */
	if (stack.has_leaf && !outermost(first))
		stack = (struct mt_managed_stack){};
	find_caller(inspection, &stack, first, texts);
	if (stack.role && !(query->flags & MT_QUERY_KERNEL)) {
		texts[MT_ANSWER_SYM] = stack.role;
	} else if (stack.has_leaf && first) {
		texts[MT_ANSWER_SYM] = outermost(first);
		texts[MT_ANSWER_INLINED] = first->functions[0];
		texts[MT_ANSWER_SRCLINE] = first->srcline;
	}
	if (query->flags & MT_QUERY_STACK)
		list_frames(inspection, &stack, first, frames);
	if (query->flags & MT_QUERY_OBJECT)
		mt_object_finder__name(inspection->objects, query, origin, snapshot, &type, &field);
	texts[MT_ANSWER_STACK] = frames->str;
	texts[MT_ANSWER_TYPE] = type;
	texts[MT_ANSWER_FIELD] = field;

	g_string_append_len(reply, (const char *)&stack.native_end, sizeof(stack.native_end));
	for (int i = 0; i < MT_NR_ANSWER_TEXTS; i++)
		g_string_append_c(g_string_append(reply, texts[i] ?: ""), 0);
}
