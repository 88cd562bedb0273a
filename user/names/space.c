// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include "base/util.h"
#include "names/opener.h"
#include "names/space.h"
#include "sample.h"

#define SPACE_BYTES	(sizeof(struct mt_space) + 48)
#define MAX_GUARD_BYTES (64 << 10)
#define MAX_HEAP_GAP	(1ULL << 30 | 1 << 20)
/* The loader's own anonymous mappings are smaller. */
#define MIN_BUFFER_BYTES  (16 << 10)
#define MIN_STACK_BYTES	  (64 << 10)
#define USUAL_STACK_BYTES (8 << 20)

struct mt_space *mt_space__new(__u32 pid, __u64 serial, __u64 begin_ns, size_t *bytes)
{
	struct mt_space *space = g_new(struct mt_space, 1);

	*space = (struct mt_space){
		.pid = pid,
		.serial = serial,
		.refs = 1,
		.begin_ns = begin_ns,
		.changed_ns = begin_ns,
		.layout.bytes = bytes,
	};
	*bytes += SPACE_BYTES;
	return space;
}

struct mt_space *mt_space__ref(struct mt_space *space)
{
	space->refs++;
	return space;
}

static void drop_origin(struct mt_space *space)
{
	if (!space->origin)
		return;
	space->origin->lazy_forks--;
	mt_space__unref(g_steal_pointer(&space->origin));
}

void mt_space__unref(struct mt_space *space)
{
	if (--space->refs)
		return;
	drop_origin(space);
	mt_layout__clear(&space->layout);
	mt_object__unref(space->jit);
	g_clear_pointer(&space->program, g_ref_string_release);
	*space->layout.bytes -= SPACE_BYTES;
	g_free(space);
}

void mt_space__name_program(struct mt_space *space, const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	/* No file has a longer name, and the budget of the mappings leaves this one out. */
	if (path && !space->program && strlen(slash ? slash + 1 : path) <= NAME_MAX)
		space->program = g_ref_string_new_intern(slash ? slash + 1 : path);
}

void mt_space__add_gap(struct mt_space *space, __u64 from_ns, __u64 until_ns)
{
	space->gap_from_ns = space->has_gap ? MIN(space->gap_from_ns, from_ns) : from_ns;
	space->gap_until_ns = space->has_gap ? MAX(space->gap_until_ns, until_ns) : until_ns;
	space->has_gap = true;
}

void mt_space__inherit(struct mt_space *space, struct mt_space *parent)
{
	space->parent_pid = parent->pid;
	space->origin = mt_space__ref(parent->origin ?: parent);
	space->forked_ns = parent->origin ? parent->forked_ns : space->begin_ns;
	space->origin->lazy_forks++;
	if (parent->origin && parent->has_gap)
		mt_space__add_gap(space, 0, space->begin_ns);
}

void mt_space__unshare(struct mt_space *space)
{
	const struct mt_space *origin = space->origin;

	if (!origin)
		return;
	mt_space__name_program(space, origin->program);
	space->expects_heap = origin->expects_heap;
	space->has_buffer = origin->has_buffer;
	space->has_threads |= origin->has_threads;
	mt_layout__copy(&space->layout, &origin->layout, space->forked_ns);
	if (origin->has_gap && origin->gap_from_ns <= space->forked_ns)
		mt_space__add_gap(space, 0, space->begin_ns);
	drop_origin(space);
}

void mt_space__evict(struct mt_space *space)
{
	drop_origin(space);
	mt_layout__clear(&space->layout);
	mt_space__add_gap(space, 0, space->changed_ns);
}

/*
 * The kernel does not mark the stacks of threads, but thread libraries put a small inaccessible
 * guard right below each. Returns where the stack that starts at @mmap ends, or its start if none.
 */
static __u64 thread_stack_end(const struct mt_space *space, const struct mt_mmap *mmap)
{
	const struct mt_range *guard = mt_layout__find(&space->layout, mmap->start - 1);
	const struct mt_range *known = mt_layout__find(&space->layout, mmap->start);
	const struct mt_content *below = guard ? &guard->history[0] : NULL;
	__u64 end = mmap->start + mmap->length;

	if (mmap->prot != (PROT_READ | PROT_WRITE) || mmap->length < MIN_STACK_BYTES || !below ||
	    !below->object || below->object->kind != MT_OBJECT_ANON || below->prot ||
	    mmap->start - guard->start > MAX_GUARD_BYTES)
		return mmap->start;
	/* The kernel may have merged the stack with whatever lies above. */
	if (known && known->history[0].object &&
	    (known == guard || known->history[0].object->kind == MT_OBJECT_STACK))
		return MIN(end, known->end);
	return mmap->start + MIN(mmap->length, USUAL_STACK_BYTES);
}

static bool ends_program(const struct mt_space *space, const struct mt_range *range)
{
	if (range->history[0].object && range->history[0].object->kind == MT_OBJECT_ANON)
		range = mt_layout__beside(&space->layout, range, -1);
	return range && range->history[0].object && space->program &&
	       g_str_has_suffix(range->history[0].object->name, space->program);
}

/*
 * The kernel reports the first piece of the heap as anonymous memory. /proc knows better while the
 * process lives. Otherwise it is told by its place, at a random distance above the program.
 */
static bool begins_heap(const struct mt_space *space, bool live, const struct mt_mmap *mmap)
{
	const struct mt_range *below = mt_layout__below(&space->layout, mmap->start);
	__u64 start;
	bool likely;

	if (!space->expects_heap || space->has_gap || mmap->prot != (PROT_READ | PROT_WRITE))
		return false;
	likely = below && below->end < mmap->start && mmap->start - below->end <= MAX_HEAP_GAP &&
		 ends_program(space, below);
	if (below && !likely)
		return false;
	/* Other mappings come in a crowd. */
	if (likely && mt_layout__below(&space->layout, mmap->start + MAX_HEAP_GAP) == below)
		return true;
	start = live && (!kill(space->pid, 0) || errno != ESRCH) ?
			mt_opener__heap_start(space->pid) :
			0;
	return start ? start == mmap->start : likely;
}

/* Not the zeroed globals that follow the data of a program or library. */
static bool is_buffer(const struct mt_space *space, const struct mt_mmap *mmap)
{
	const struct mt_range *below = mt_layout__find(&space->layout, mmap->start - 1);
	const struct mt_content *content = below ? &below->history[0] : NULL;

	return mmap->length >= MIN_BUFFER_BYTES && mmap->prot & PROT_WRITE &&
	       !(content && content->object && content->object->kind == MT_OBJECT_FILE &&
		 content->prot & PROT_WRITE && !content->shared);
}

struct mt_mapper mt_space__mapper(const struct mt_space *space, __u64 start, __u64 end,
				  __u64 time_ns)
{
	return (struct mt_mapper){
		space->pid, space->parent_pid, space->serial, space->begin_ns, start, end, time_ns
	};
}

static struct mt_mapper mapper_for(const struct mt_space *space, const struct mt_mmap *mmap,
				   __u64 time_ns, enum mt_overlay overlay)
{
	struct mt_mapper mapper =
		mt_space__mapper(space, mmap->start, mmap->start + mmap->length, time_ns);

	mapper.is_unsampled = space->image && overlay == MT_OVER_UNKNOWN;
	return mapper;
}

static void put(struct mt_space *space, struct mt_objects *objects, const struct mt_mmap *mmap,
		__u64 time_ns, __u64 since_ns, enum mt_overlay overlay)
{
	struct mt_mapper mapper = mapper_for(space, mmap, time_ns, overlay);
	struct mt_content content = {
		.since_ns = since_ns,
		.object = mt_objects__mapped(objects, mmap,
					     space->pid == MT_NO_TASK ? NULL : &mapper),
		.prot = mmap->prot,
		.shared = mmap->flags & MAP_SHARED,
	};
	enum mt_object_kind kind = content.object->kind;
	bool grows = kind == MT_OBJECT_HEAP || kind == MT_OBJECT_STACK;
	/* With no record missing, a range that was never mapped cannot have held anything else. */
	__u64 fresh_ns = space->has_gap && !grows ? since_ns : 0, start = mmap->start;

	if (kind == MT_OBJECT_FILE || kind == MT_OBJECT_KERNEL)
		content.base = start - mmap->file_offset;
	else if (kind == MT_OBJECT_VDSO || kind == MT_OBJECT_SPECIAL)
		content.base = start;
	if (kind == MT_OBJECT_ANON && (start = thread_stack_end(space, mmap)) > mmap->start) {
		struct mt_content stack = content;

		stack.object = mt_objects__named(objects, MT_OBJECT_STACK, "[thread stack]");
		mt_layout__put(&space->layout, mmap->start, start, &stack, fresh_ns, overlay);
		mt_object__unref(stack.object);
	}
	space->has_buffer |= kind == MT_OBJECT_ANON && start < mmap->start + mmap->length &&
			     is_buffer(space, mmap);
	mt_layout__put(&space->layout, start, mmap->start + mmap->length, &content, fresh_ns,
		       overlay);
	if (kind == MT_OBJECT_HEAP || (kind == MT_OBJECT_VDSO && overlay == MT_OVER_ALL))
		space->expects_heap = kind == MT_OBJECT_VDSO;
	/* The first code that an exec maps is the program's own. */
	if (kind == MT_OBJECT_FILE && mmap->prot & PROT_EXEC && !space->has_gap && !space->image)
		mt_space__name_program(space, content.object->name);
	if (kind == MT_OBJECT_ANON && mmap->prot & PROT_EXEC && !space->jit)
		space->jit = mt_objects__jit(objects, &mapper);
	mt_object__unref(content.object);
}

static bool holds_other_code(const struct mt_space *space, const struct mt_mmap *mmap)
{
	const struct mt_range *range = mt_layout__below(&space->layout, mmap->start + mmap->length);

	for (; range && range->end > mmap->start;
	     range = mt_layout__beside(&space->layout, range, -1)) {
		const struct mt_content *held = &range->history[0];

		if (held->object && held->object->kind == MT_OBJECT_FILE &&
		    held->prot & PROT_EXEC && held->object->inode != mmap->inode)
			return true;
	}
	return false;
}

bool mt_space__mmap(struct mt_space *space, struct mt_objects *objects, __u64 time_ns,
		    const struct mt_mmap *mmap)
{
	struct mt_mmap named = *mmap;
	bool replaces;

	mt_space__unshare(space);
	replaces = holds_other_code(space, mmap);
	if (g_str_equal(mmap->name, "//anon") &&
	    begins_heap(space, mt_objects__live(objects), mmap))
		named.name = "[heap]";
	put(space, objects, &named, time_ns, time_ns, MT_OVER_ALL);
	space->changed_ns = MAX(space->changed_ns, time_ns);
	return replaces;
}

void mt_space__sampled_in(struct mt_space *space, struct mt_objects *objects, __u64 time_ns,
			  const struct mt_mmap *mmap)
{
	if (mmap->name)
		put(space, objects, mmap, time_ns, time_ns, MT_OVER_ALL);
	else
		mt_layout__put(&space->layout, mmap->start, mmap->start + mmap->length,
			       &(struct mt_content){ .since_ns = time_ns }, 0, MT_OVER_ALL);
	space->changed_ns = MAX(space->changed_ns, time_ns);
}

static bool is_still_mapped(const struct mt_range *range, void *maps)
{
	const struct mt_mmap *entry = mt_maps__find(maps, range->start);
	const struct mt_content *content = &range->history[0];

	if (!entry || !content->object || range->end > entry->start + entry->length ||
	    entry->inode != content->object->inode)
		return false;
	if (content->object->kind != MT_OBJECT_FILE)
		return *entry->name ? g_str_equal(entry->name, content->object->name) :
				      content->object->kind == MT_OBJECT_ANON;
	return entry->major == content->object->major && entry->minor == content->object->minor &&
	       entry->start - entry->file_offset == content->base;
}

void mt_space__find_moves(struct mt_space *space, struct mt_objects *objects,
			  const struct mt_maps *maps, __u64 since_ns)
{
	/* A record that is newer than the reading may be right where they differ. */
	if (space->image || space->has_gap || space->changed_ns > space->read_ns)
		return;
	for (unsigned int i = 0; i < maps->entries->len; i++) {
		const struct mt_mmap *entry = &g_array_index(maps->entries, struct mt_mmap, i);
		__u64 end = entry->start + entry->length;
		const struct mt_range *range;
		bool moved = false;

		while (!entry->inode && end > entry->start &&
		       (range = mt_layout__below(&space->layout, end)) &&
		       range->end > entry->start) {
			const struct mt_object *held = range->history[0].object;
			__u64 start = MAX(range->start, entry->start);

			if (held && held->inode) {
				mt_layout__put(&space->layout, start, MIN(range->end, end),
					       &(struct mt_content){ .since_ns = since_ns }, 0,
					       MT_OVER_ALL);
				moved = true;
			}
			end = start;
		}
		if (moved)
			put(space, objects, entry, space->read_ns, space->read_ns, MT_OVER_UNKNOWN);
	}
}

void mt_space__reconcile(struct mt_space *space, struct mt_objects *objects,
			 const struct mt_maps *maps)
{
	__u64 since_ns = 0;

	mt_space__unshare(space);
	if (space->has_gap) {
		g_clear_pointer(&space->program, g_ref_string_release);
		mt_space__name_program(space, maps->entries->len ? maps->program : NULL);
		mt_layout__invalidate(&space->layout, space->gap_from_ns, space->gap_until_ns,
				      is_still_mapped, (void *)maps);
		since_ns = space->gap_until_ns;
	}
	for (unsigned int i = 0; i < maps->entries->len; i++)
		put(space, objects, &g_array_index(maps->entries, struct mt_mmap, i),
		    space->read_ns, since_ns, MT_OVER_UNKNOWN);
	space->has_gap = false;
}
