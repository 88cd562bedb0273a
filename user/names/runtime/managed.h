/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A managed runtime keeps the names of its code and objects in its own memory. Its module reads
 * them from outside, in the confined inspector. Where in doubt, a hook gives no name.
 */
#ifndef MT_MANAGED_H
#define MT_MANAGED_H

#include <string.h>
#include "names/runtime/messages.h"
#include "names/runtime/remote.h"

#define MT_MAX_INLINED 32

struct mt_managed_stack {
	unsigned int count;
	bool has_leaf;	  /* the first frame is the sampled code, not a caller of native code */
	bool cut, lost;	  /* there are more callers than are kept; or than could be found */
	const char *role; /* the sampled code is the runtime's own, and is shown as this */
	__u64 native_end; /* where native callers end, unless at generated code: an address in a
			     call */
	struct mt_walked_frame frames[MT_MAX_MANAGED_FRAMES]; /* innermost first */
};

struct mt_code_name {
	GPtrArray *functions; /* the inlined ones, innermost first, and then the one that runs */
	char *file;	      /* of the first; or NULL */
	unsigned int line;
};

/* What may be the start of an object, with its first words. */
struct mt_candidate {
	__u64 start, header[MT_HEADER_WORDS];
};

struct mt_object_name {
	char *type;
	char *member; /* as in ".next" or "[]"; or NULL */
	bool is_array;
};

struct mt_managed {
	const char *const
		*files; /* patterns for the name of its file, best first; ends with NULL */
	const char *const *variables; /* the starts of the names that attach() looks up */
	const char *language;
	bool moves_objects;
	/*
	 * Its state, which may keep @remote. Else NULL, and *@refusal says why; without that, the
	 * runtime is not there or has not started yet.
	 */
	void *(*attach)(struct mt_remote *remote, struct mt_snapshot_plan *plan, char **refusal);
	/* Fills a zeroed @stack. @snapshot may be NULL. */
	void (*stack)(void *state, const struct mt_query *query, const struct mt_snapshot *snapshot,
		      struct mt_managed_stack *stack);
	/* Adds no function if it cannot tell. */
	void (*code)(void *state, struct mt_walked_frame frame, struct mt_code_name *name);
	/* Sets @name only if @candidate is an object, and @address is part of it. */
	void (*object)(void *state, const struct mt_candidate *candidate, __u64 address,
		       struct mt_object_name *name);
	/* Optional. The same for an @address in a block with no header, which the object owns. */
	void (*owner)(void *state, const struct mt_candidate *candidate, __u64 address,
		      struct mt_object_name *name);
	/* Optional. Frees what it can read again. */
	void (*forget)(void *state);
	void (*detach)(void *state);
};

/* Takes @function. False if that is NULL, or if there is no room. */
static inline bool mt_code_name__add(struct mt_code_name *name, char *function)
{
	if (function)
		g_ptr_array_add(name->functions, function);
	return function && name->functions->len < MT_MAX_INLINED;
}

/* The last part of the file's name, which must be known. */
static inline const char *mt_code_name__base(const struct mt_code_name *name)
{
	return strrchr(name->file, '/') ? strrchr(name->file, '/') + 1 : name->file;
}

/* False if there is no room. */
static inline bool mt_managed_stack__add(struct mt_managed_stack *stack, __u64 pc, __u64 function)
{
	stack->cut |= stack->count == MT_MAX_MANAGED_FRAMES;
	if (stack->count < MT_MAX_MANAGED_FRAMES)
		stack->frames[stack->count++] = (struct mt_walked_frame){ pc, function };
	return stack->count < MT_MAX_MANAGED_FRAMES;
}

#endif
