// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "names/layout.h"

#define MAX_HISTORY 64
/* With the node of the tree, and what malloc() adds. */
#define RANGE_BYTES (sizeof(struct mt_range) + 80)

static int compare_starts(const void *a, const void *b)
{
	const __u64 *one = a, *other = b;

	return (*one > *other) - (*one < *other);
}

static struct mt_range *range_of(GTreeNode *node)
{
	return node ? g_tree_node_value(node) : NULL;
}

/* The first range that ends above @address. */
static GTreeNode *first_above(const struct mt_layout *layout, __u64 address)
{
	GTreeNode *next, *previous;

	if (!layout->ranges)
		return NULL;
	next = g_tree_upper_bound(layout->ranges, &address);
	previous = next ? g_tree_node_previous(next) : g_tree_node_last(layout->ranges);
	return previous && range_of(previous)->end > address ? previous : next;
}

static void insert_content(struct mt_layout *layout, struct mt_range *range, unsigned int index,
			   struct mt_content content)
{
	range->history = g_renew(struct mt_content, range->history, range->count + 1);
	memmove(range->history + index + 1, range->history + index,
		(range->count++ - index) * sizeof(content));
	range->history[index] = content;
	mt_object__ref(content.object);
	*layout->bytes += sizeof(content);
	layout->has_past |= content.since_ns || range->count > 1;
}

static void remove_content(struct mt_layout *layout, struct mt_range *range, unsigned int index)
{
	mt_object__unref(range->history[index].object);
	memmove(range->history + index, range->history + index + 1,
		(--range->count - index) * sizeof(*range->history));
	*layout->bytes -= sizeof(*range->history);
}

static struct mt_range *add_range(struct mt_layout *layout, __u64 start, __u64 end)
{
	struct mt_range *range = g_new(struct mt_range, 1);

	*range = (struct mt_range){ start, end };
	if (!layout->ranges)
		layout->ranges = g_tree_new(compare_starts);
	g_tree_insert(layout->ranges, &range->start, range);
	*layout->bytes += RANGE_BYTES;
	return range;
}

static gboolean free_range(void *key, void *value, void *context)
{
	struct mt_layout *layout = context;
	struct mt_range *range = value;

	while (range->count)
		remove_content(layout, range, range->count - 1);
	*layout->bytes -= RANGE_BYTES;
	g_free(range->history);
	g_free(range);
	return FALSE;
}

void mt_layout__clear(struct mt_layout *layout)
{
	if (layout->ranges)
		g_tree_foreach(layout->ranges, free_range, layout);
	g_clear_pointer(&layout->ranges, g_tree_unref);
	layout->has_past = false;
}

static void split_at(struct mt_layout *layout, __u64 address)
{
	struct mt_range *lower = range_of(first_above(layout, address)), *upper;

	if (!lower || lower->start >= address)
		return;
	upper = add_range(layout, address, lower->end);
	lower->end = address;
	for (unsigned int i = 0; i < lower->count; i++)
		insert_content(layout, upper, i, lower->history[i]);
}

static bool same_memory(const struct mt_content *a, const struct mt_content *b)
{
	return a->object == b->object && a->base == b->base && a->shared == b->shared;
}

static bool continues(const struct mt_range *lower, const struct mt_range *upper)
{
	if (lower->end != upper->start || lower->count != upper->count)
		return false;
	for (unsigned int i = 0; i < lower->count; i++) {
		const struct mt_content *a = &lower->history[i], *b = &upper->history[i];

		if (!same_memory(a, b) || a->since_ns != b->since_ns || a->prot != b->prot)
			return false;
	}
	return true;
}

/* A growing heap is reported whole each time, and must not become a range for each step. */
static void join(struct mt_layout *layout, __u64 start, __u64 end)
{
	struct mt_range *lower = range_of(first_above(layout, start ? start - 1 : 0)), *upper;

	while (lower && lower->end <= end && (upper = range_of(first_above(layout, lower->end)))) {
		if (!continues(lower, upper)) {
			lower = upper;
			continue;
		}
		g_tree_remove(layout->ranges, &upper->start);
		lower->end = upper->end;
		free_range(NULL, upper, layout);
	}
}

static void overwrite(struct mt_layout *layout, struct mt_range *range, struct mt_content content)
{
	if (same_memory(&range->history[0], &content)) {
		range->history[0].prot = content.prot;
		return;
	}
	content.since_ns = MAX(content.since_ns, range->history[0].since_ns);
	insert_content(layout, range, 0, content);
	if (range->count > MAX_HISTORY)
		remove_content(layout, range, range->count - 1);
}

void mt_layout__put(struct mt_layout *layout, __u64 start, __u64 end,
		    const struct mt_content *content, __u64 fresh_ns, enum mt_overlay overlay)
{
	struct mt_content fresh = *content;

	fresh.since_ns = fresh_ns;
	split_at(layout, start);
	split_at(layout, end);
	for (__u64 at = start; at < end;) {
		struct mt_range *range = range_of(first_above(layout, at));

		if (!range || range->start > at) {
			range = add_range(layout, at, range ? MIN(range->start, end) : end);
			insert_content(layout, range, 0, fresh);
		} else if (overlay == MT_OVER_ALL || !range->history[0].object) {
			overwrite(layout, range, *content);
		}
		at = range->end;
	}
	join(layout, start, end);
}

#define for_each_range(range, layout)                                                      \
	for (GTreeNode *node = first_above(layout, 0); ((range) = range_of(node)) != NULL; \
	     node = g_tree_node_next(node))

void mt_layout__copy(struct mt_layout *layout, const struct mt_layout *from, __u64 time_ns)
{
	struct mt_range *range;

	for_each_range(range, from)
	{
		const struct mt_content *held = mt_range__content(range, time_ns, time_ns);
		struct mt_content content;

		if (!held)
			continue;
		content = *held;
		content.since_ns = 0;
		insert_content(layout, add_range(layout, range->start, range->end), 0, content);
	}
}

void mt_layout__invalidate(struct mt_layout *layout, __u64 from_ns, __u64 until_ns,
			   bool (*confirmed)(const struct mt_range *, void *), void *context)
{
	struct mt_range *range;

	for_each_range(range, layout)
	{
		unsigned int i = 0;

		while (i < range->count && range->history[i].since_ns > until_ns)
			i++;
		if (i == range->count || (!i && confirmed(range, context)))
			continue;
		while (i < range->count && range->history[i].since_ns >= from_ns)
			remove_content(layout, range, i);
		insert_content(layout, range, i, (struct mt_content){ .since_ns = from_ns });
	}
}

void mt_layout__forget(struct mt_layout *layout, __u64 before_ns)
{
	struct mt_range *range;

	if (!layout->has_past)
		return;
	layout->has_past = false;
	for_each_range(range, layout)
	{
		while (range->count > 1 && range->history[range->count - 2].since_ns <= before_ns)
			remove_content(layout, range, range->count - 1);
		if (range->history[range->count - 1].since_ns <= before_ns)
			range->history[range->count - 1].since_ns = 0;
		layout->has_past |= range->history[0].since_ns || range->count > 1;
	}
	join(layout, 0, G_MAXUINT64);
}

const struct mt_range *mt_layout__find(const struct mt_layout *layout, __u64 address)
{
	const struct mt_range *range = range_of(first_above(layout, address));

	return range && range->start <= address ? range : NULL;
}

const struct mt_range *mt_layout__below(const struct mt_layout *layout, __u64 address)
{
	GTreeNode *next;

	if (!layout->ranges)
		return NULL;
	next = g_tree_lower_bound(layout->ranges, &address);
	return range_of(next ? g_tree_node_previous(next) : g_tree_node_last(layout->ranges));
}

const struct mt_range *mt_layout__beside(const struct mt_layout *layout,
					 const struct mt_range *range, int direction)
{
	GTreeNode *node = g_tree_lookup_node(layout->ranges, &range->start);

	return range_of(direction < 0 ? g_tree_node_previous(node) : g_tree_node_next(node));
}

const struct mt_content *mt_range__content(const struct mt_range *range, __u64 first_ns,
					   __u64 last_ns)
{
	for (unsigned int i = 0; i < range->count; i++) {
		const struct mt_content *content = &range->history[i];

		if (content->since_ns <= last_ns)
			return content->since_ns <= first_ns && content->object ? content : NULL;
	}
	return NULL;
}
