// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <glib.h>
#include "base/memory.h"
#include "names/stacks.h"
#include "names/tasks.h"
#include "stack.h"

#define CROWDED_BYTES (1 << 20)
#define FULL_BYTES    (4 << 20)
#define ENTRY_BYTES   64 /* what the allocator and the hash table add */

struct mt_stacks {
	GHashTable *young, *old;
	size_t young_bytes;
};

struct mt_stacks *mt_stacks__new(void)
{
	struct mt_stacks *stacks = g_new0(struct mt_stacks, 1);

	stacks->young = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	stacks->old = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return stacks;
}

void mt_stacks__free(struct mt_stacks *stacks)
{
	if (!stacks)
		return;
	g_hash_table_unref(stacks->young);
	g_hash_table_unref(stacks->old);
	g_free(stacks);
}

/* Each context starts where it was interrupted, and goes on with return addresses. */
static struct mt_stack *callers_in(const __u64 *chain, size_t length, __u64 ip)
{
	struct mt_stack *stack =
		g_malloc0(sizeof(*stack) + MIN(length, MT_MAX_FRAMES) * sizeof(ip));
	bool past_leaf = false, is_return = false, in_user = !mt_is_kernel_address(ip);

	for (size_t i = 0; i < length && !stack->cut; i++) {
		if (chain[i] >= MT_CONTEXT_LEAST) {
			is_return = false;
			stack->cut = chain[i] == MT_CONTEXT_CUT;
			continue;
		}
		if (in_user && mt_is_kernel_address(chain[i])) {
			/* The kernel calls no user code, but may be entered before a sample
			 * arrives. */
			if (past_leaf)
				break;
			continue;
		}
		stack->cut = stack->count == MT_MAX_FRAMES;
		if (past_leaf && !stack->cut)
			stack->callers[stack->count++] = chain[i] - (is_return && chain[i]);
		in_user = !mt_is_kernel_address(chain[i]);
		past_leaf = is_return = true;
	}
	/* The kernel's own limit, unless it was raised. */
	stack->cut |= stack->count + 1 >= MT_MAX_USER_FRAMES;
	return stack;
}

__u64 mt_stacks__add(struct mt_stacks *stacks, __u64 id, __u64 ip, const __u64 *chain,
		     size_t length)
{
	g_autofree struct mt_stack *stack = callers_in(chain, length, ip);

	if (!id) {
		for (unsigned int i = 0; i < stack->count; i++)
			id = mt_stack_hash(id, stack->callers[i]);
		id |= 1;
	}
	if (stacks->young_bytes < FULL_BYTES &&
	    !g_hash_table_contains(stacks->young, GSIZE_TO_POINTER(id)) &&
	    (!mt_stacks__crowded(stacks) ||
	     mt_memory__allows(MT_SHARE_STACKS, stacks->young_bytes - CROWDED_BYTES))) {
		stacks->young_bytes += ENTRY_BYTES + MIN(length, MT_MAX_FRAMES) * sizeof(*chain);
		g_hash_table_insert(stacks->young, GSIZE_TO_POINTER(id), g_steal_pointer(&stack));
	}
	return id;
}

const struct mt_stack *mt_stacks__find(const struct mt_stacks *stacks, __u64 id)
{
	return g_hash_table_lookup(stacks->young, GSIZE_TO_POINTER(id)) ?:
		       g_hash_table_lookup(stacks->old, GSIZE_TO_POINTER(id));
}

bool mt_stacks__crowded(const struct mt_stacks *stacks)
{
	return stacks->young_bytes >= CROWDED_BYTES;
}

void mt_stacks__age(struct mt_stacks *stacks)
{
	GHashTable *emptied = stacks->old;

	g_hash_table_remove_all(emptied);
	stacks->old = stacks->young;
	stacks->young = emptied;
	stacks->young_bytes = 0;
}
