// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include "base/memory.h"
#include "base/util.h"
#include "names/opener.h"
#include "names/space.h"
#include "names/tasks.h"
#include "sample.h"

/* A recording gets more, because what is dropped from it cannot be read again. */
#define LIVE_BYTES	(12 << 20)
#define LIVE_CODE_BYTES (6 << 20) /* where only code is followed */
#define RECORDED_BYTES	(256 << 20)
/* A process is read again at most after this many times as long as the last reading took. */
#define REREAD_FACTOR 50
/* How long a file of data is believed to be still mapped. */
#define CONFIRM_NS	   MT_NS_PER_S
#define CONFIRM_LIBRARY_NS (4 * MT_NS_PER_S)
/* How long threads may go unseen after the first has ended, before the process counts as gone. */
#define LINGER_NS MT_NS_PER_S
/* Where samples tell of the mappings: how often a process that has none is looked for. */
#define PROBE_NS (400 * MT_NS_PER_MS)
/* The other mappings of a younger one are not worth a reading, unless it generates code. */
#define YOUNG_NS MT_NS_PER_S
/* Another thread's sample may be so much older than the one that told of their process. */
#define SKEW_NS (100 * 1000)

struct mt_tasks {
	bool live;
	struct mt_tasks_feed feed;
	GHashTable *spaces; /* the newest of each pid */
	struct mt_objects *objects;
	__u64 serial;
	__u64 complete_ns; /* since then, a process that we do not know has had no record */
	size_t bytes, max_bytes;
};

static void drop_spaces(void *newest)
{
	for (struct mt_space *space = newest, *earlier; space; space = earlier) {
		earlier = g_steal_pointer(&space->earlier);
		mt_space__unref(space);
	}
}

static struct mt_space *newest(const struct mt_tasks *tasks, __u32 pid)
{
	return g_hash_table_lookup(tasks->spaces, GUINT_TO_POINTER(pid));
}

static void probe(struct mt_space *space)
{
	space->probed_ns = mt_now_ns();
	if (!space->end_ns && kill(space->pid, 0) && errno == ESRCH)
		space->end_ns = space->probed_ns;
}

static bool was_alive(void *tasks, const struct mt_mapper *mapper, __u64 time_ns)
{
	struct mt_space *space = newest(tasks, mapper->pid);

	while (space && space->serial != mapper->space)
		space = space->earlier;
	if (space && space->image && !space->probed_ns)
		probe(space);
	return space && (!space->end_ns || space->end_ns > time_ns);
}

struct mt_tasks *mt_tasks__new(bool live)
{
	struct mt_tasks *tasks = g_new0(struct mt_tasks, 1);

	tasks->live = live;
	tasks->feed.has_data = true;
	tasks->spaces = g_hash_table_new_full(NULL, NULL, NULL, drop_spaces);
	tasks->objects = mt_objects__new(live, was_alive, tasks);
	tasks->max_bytes = live ? LIVE_BYTES : RECORDED_BYTES;
	return tasks;
}

void mt_tasks__free(struct mt_tasks *tasks)
{
	if (!tasks)
		return;

	g_hash_table_unref(tasks->spaces);
	mt_objects__free(tasks->objects);
	g_free(tasks);
}

struct mt_objects *mt_tasks__objects(struct mt_tasks *tasks)
{
	return tasks->objects;
}

void mt_tasks__follow(struct mt_tasks *tasks, const struct mt_tasks_feed *feed)
{
	tasks->feed = *feed;
	tasks->max_bytes = feed->has_data ? LIVE_BYTES : LIVE_CODE_BYTES;
}

void mt_tasks__catch_up(struct mt_tasks *tasks)
{
	if (tasks->feed.catch_up)
		tasks->feed.catch_up(tasks->feed.context);
}

static size_t bytes_used(const struct mt_tasks *tasks)
{
	return tasks->bytes + mt_objects__bytes(tasks->objects);
}

/* Those never sampled come first, and of those the ones that have long been quiet. */
static int compare_for_eviction(const void *a, const void *b)
{
	const struct mt_space *one = *(struct mt_space **)a, *other = *(struct mt_space **)b;

	if (one->used_ns != other->used_ns)
		return one->used_ns < other->used_ns ? -1 : 1;
	return (one->changed_ns > other->changed_ns) - (one->changed_ns < other->changed_ns);
}

/* Gives up layouts first, and then whole processes. */
static void make_room(struct mt_tasks *tasks)
{
	const size_t goal = MIN(tasks->max_bytes, bytes_used(tasks)) / 4 * 3;
	g_autoptr(GPtrArray) spaces = NULL;
	GHashTableIter iter;
	void *value;

	if (bytes_used(tasks) <= tasks->max_bytes &&
	    mt_memory__has_room(MT_SHARE_MAPPINGS, bytes_used(tasks)))
		return;
	spaces = g_ptr_array_new();
	g_hash_table_iter_init(&iter, tasks->spaces);
	while (g_hash_table_iter_next(&iter, NULL, &value))
		g_ptr_array_add(spaces, value);
	g_ptr_array_sort(spaces, compare_for_eviction);
	mt_for_each(struct mt_space, space, spaces) {
		if (bytes_used(tasks) <= goal)
			return;
		drop_spaces(g_steal_pointer(&space->earlier));
		mt_space__evict(space);
	}
	mt_for_each(struct mt_space, space, spaces) {
		if (bytes_used(tasks) <= goal / 2)
			return;
		tasks->complete_ns = MAX(tasks->complete_ns, MAX(space->changed_ns, space->end_ns));
		g_hash_table_remove(tasks->spaces, GUINT_TO_POINTER(space->pid));
	}
}

static struct mt_space *begin_space(struct mt_tasks *tasks, __u32 pid, __u64 time_ns)
{
	struct mt_space *space = mt_space__new(pid, ++tasks->serial, time_ns, &tasks->bytes);

	space->earlier = newest(tasks, pid);
	if (space->earlier) {
		space->parent_pid = space->earlier->parent_pid;
		space->earlier->end_ns = time_ns;
		g_hash_table_steal(tasks->spaces, GUINT_TO_POINTER(pid));
	}
	g_hash_table_insert(tasks->spaces, GUINT_TO_POINTER(pid), space);
	return space;
}

/* The newest space of @pid; if there is none, one for a process that began before we looked. */
static struct mt_space *current(struct mt_tasks *tasks, __u32 pid)
{
	struct mt_space *space = newest(tasks, pid);

	if (space)
		return space;
	space = begin_space(tasks, pid, 0);
	if (tasks->live)
		mt_space__add_gap(space, 0, tasks->complete_ns);
	return space;
}

void mt_tasks__fork(struct mt_tasks *tasks, __u64 time_ns, __u32 pid, __u32 parent_pid)
{
	struct mt_space *parent;

	make_room(tasks);
	parent = current(tasks, parent_pid);
	if (pid == parent_pid)
		parent->has_threads = true;
	else
		mt_space__inherit(begin_space(tasks, pid, time_ns), parent);
}

void mt_tasks__exec(struct mt_tasks *tasks, __u64 time_ns, __u32 pid)
{
	make_room(tasks);
	begin_space(tasks, pid, time_ns);
}

void mt_tasks__exit(struct mt_tasks *tasks, __u64 time_ns, __u32 pid)
{
	struct mt_space *space = newest(tasks, pid);

	if (space)
		space->end_ns = time_ns;
}

bool mt_tasks__mmap(struct mt_tasks *tasks, __u64 time_ns, __u32 pid, const struct mt_mmap *mmap)
{
	struct mt_mmap clipped = *mmap;

	clipped.length = MIN(mmap->length, G_MAXUINT64 - mmap->start);
	if (!clipped.length)
		return false;
	make_room(tasks);
	return mt_space__mmap(current(tasks, pid), tasks->objects, time_ns, &clipped);
}

static struct mt_space *sampled_space(struct mt_tasks *tasks,
				      const struct mt_sampled_process *process)
{
	struct mt_space *space;

	make_room(tasks);
	space = newest(tasks, process->pid);
	if (!space || space->image != process->image)
		space = begin_space(tasks, process->pid,
				    process->time_ns - (space && space->image ? 0 : SKEW_NS));
	space->image = process->image;
	space->started_ns = process->started_ns;
	space->parent_pid = process->parent_pid == MT_NO_TASK ? 0 : process->parent_pid;
	space->has_threads |= process->has_threads;
	return space;
}

void mt_tasks__sampled(struct mt_tasks *tasks, const struct mt_sampled_process *process,
		       const char *program)
{
	mt_space__name_program(sampled_space(tasks, process), program);
}

void mt_tasks__sampled_in(struct mt_tasks *tasks, const struct mt_sampled_process *process,
			  const struct mt_mmap *mmap, bool is_program)
{
	struct mt_space *space = mt_space__ref(sampled_space(tasks, process));

	if (is_program) {
		space->program_start = mmap->start;
		space->program_inode = mmap->inode;
	}
	mt_space__sampled_in(space, tasks->objects, process->time_ns, mmap);
	mt_space__unref(space);
}

void mt_tasks__build_id(struct mt_tasks *tasks, const char *name, const __u8 *id, unsigned int len)
{
	mt_objects__set_build_id(tasks->objects, name, id, len);
}

void mt_tasks__recorded_by(struct mt_tasks *tasks, __u64 wall_ns)
{
	mt_objects__set_recorded_by(tasks->objects, wall_ns);
}

void mt_tasks__lost(struct mt_tasks *tasks, __u64 from_ns, __u64 until_ns)
{
	GHashTableIter iter;
	void *value;

	tasks->complete_ns = MAX(tasks->complete_ns, until_ns);
	g_hash_table_iter_init(&iter, tasks->spaces);
	while (g_hash_table_iter_next(&iter, NULL, &value))
		for (struct mt_space *space = value; space; space = space->earlier) {
			if (space->begin_ns <= until_ns)
				mt_space__add_gap(space, from_ns, until_ns);
			if (space->begin_ns < from_ns)
				break;
		}
}

static void doubt(void *pid, void *value, void *times)
{
	struct mt_space *space = value;

	if (!space->end_ns)
		mt_space__add_gap(space, ((__u64 *)times)[0], ((__u64 *)times)[1]);
}

void mt_tasks__doubt(struct mt_tasks *tasks, __u32 pid, __u64 from_ns, __u64 until_ns)
{
	struct mt_space *space = newest(tasks, pid);
	__u64 times[] = { from_ns, until_ns };

	if (pid == MT_NO_TASK)
		g_hash_table_foreach(tasks->spaces, doubt, times);
	else if (space && space->begin_ns + CONFIRM_NS < until_ns)
		doubt(NULL, space, times);
	/* A young one is likely to be gone before a reading pays. */
	else if (space)
		space->next_read_ns = space->begin_ns + CONFIRM_NS;
}

/* Whether it may have ended with no record of that. */
static bool is_due_for_probe(const struct mt_space *space, __u64 before_ns)
{
	return space->image ? MAX(space->used_ns, space->probed_ns + PROBE_NS) < before_ns :
			      space->has_gap;
}

static bool is_over(const struct mt_tasks *tasks, struct mt_space *space, __u64 before_ns)
{
	if (tasks->live && is_due_for_probe(space, before_ns))
		probe(space);
	return space->end_ns && before_ns > LINGER_NS &&
	       MAX(space->end_ns, MAX(space->used_ns, space->changed_ns)) < before_ns - LINGER_NS;
}

void mt_tasks__forget(struct mt_tasks *tasks, __u64 before_ns)
{
	GHashTableIter iter;
	void *value;

	if (tasks->live)
		mt_objects__release_unused(tasks->objects, before_ns);
	g_hash_table_iter_init(&iter, tasks->spaces);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		if (is_over(tasks, value, before_ns)) {
			g_hash_table_iter_remove(&iter);
			continue;
		}
		for (struct mt_space *space = value; space; space = space->earlier) {
			if (space->begin_ns <= before_ns)
				drop_spaces(g_steal_pointer(&space->earlier));
			if (!space->lazy_forks)
				mt_layout__forget(&space->layout, before_ns);
		}
	}
}

static bool has_threads(__u32 pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
	struct stat about;

	/* A link for each, beside the directory's own two. */
	return !stat(path, &about) && about.st_nlink > 3;
}

/* Where only samples tell of an exec, the reading must show that there was none. */
static bool is_same_program(const struct mt_space *space, const struct mt_maps *maps)
{
	const struct mt_mmap *entry = mt_maps__find(maps, space->program_start);

	return !space->image || (entry && entry->inode == space->program_inode);
}

static bool is_worth_reading(struct mt_space *space, __u64 now_ns)
{
	if (now_ns < space->blocked_until_ns)
		return false;
	if (!space->image)
		return !space->end_ns || space->has_gap || !kill(space->pid, 0) || errno != ESRCH;
	if (!space->program_start || (now_ns < space->started_ns + YOUNG_NS && !space->jit))
		return space->has_gap;
	probe(space);
	return !space->end_ns || space->has_gap;
}

/* The caller holds a reference: the records that arrive meanwhile may end or evict the space. */
static void read_proc(struct mt_tasks *tasks, struct mt_space *space)
{
	__u64 cpu_ns, last_read_ns = space->read_ns, now_ns = mt_now_ns();
	struct mt_maps maps;

	if (!is_worth_reading(space, now_ns))
		return;
	if (!mt_opener__maps(&maps, space->pid, tasks->feed.has_data, &cpu_ns)) {
		space->blocked_until_ns = mt_now_ns() + MT_NS_PER_S;
		return;
	}
	space->read_ns = now_ns;
	space->has_threads = space->has_threads || (space->has_gap && has_threads(space->pid));
	if (!space->has_gap)
		space->next_read_ns = now_ns + REREAD_FACTOR * cpu_ns;
	mt_tasks__catch_up(tasks);
	/* After an exec, or with the pid reused, what we read was another program. */
	if (newest(tasks, space->pid) != space || !is_same_program(space, &maps))
		g_array_set_size(maps.entries, 0);
	mt_space__find_moves(space, tasks->objects, &maps, last_read_ns);
	/* It may have changed after we read it, with no record. */
	if (space->has_gap && space->gap_until_ns > space->read_ns) {
		__u64 from_ns = space->gap_from_ns, until_ns = space->gap_until_ns;

		space->gap_until_ns = MAX(from_ns, space->read_ns);
		mt_space__reconcile(space, tasks->objects, &maps);
		mt_space__add_gap(space, space->read_ns, until_ns);
	} else {
		mt_space__reconcile(space, tasks->objects, &maps);
	}
	mt_maps__clear(&maps);
}

bool mt_tasks__preload(struct mt_tasks *tasks, __u32 pid)
{
	struct mt_space *space = mt_space__ref(current(tasks, pid));

	if (space->has_gap)
		read_proc(tasks, space);
	mt_space__unref(space);
	return bytes_used(tasks) < tasks->max_bytes / 3;
}

static struct mt_space *space_at(const struct mt_tasks *tasks, const struct mt_when *when)
{
	struct mt_space *space = newest(tasks, when->pid);

	while (space && space->begin_ns > when->last_ns)
		space = space->earlier;
	return space && space->begin_ns <= when->first_ns ? space : NULL;
}

static bool is_in_gap(const struct mt_space *space, __u64 time_ns)
{
	return space->has_gap && space->gap_from_ns <= time_ns;
}

static const struct mt_content *content_of(const struct mt_range *range, const struct mt_when *when)
{
	return range ? mt_range__content(range, when->first_ns, when->last_ns) : NULL;
}

/* A program has a handful of segments, but their history may have cut them into more ranges. */
#define MAX_STEPS 16

static const struct mt_range *code_beside(const struct mt_layout *layout,
					  const struct mt_range *range, const struct mt_when *when,
					  int direction)
{
	const struct mt_object *file = content_of(range, when)->object;

	for (int step = 0; step < MAX_STEPS; step++) {
		const struct mt_content *content = content_of(range, when);

		if (!content || !mt_object__same_file(content->object, file))
			return NULL;
		if (content->prot & PROT_EXEC)
			return range;
		range = mt_layout__beside(layout, range, direction);
	}
	return NULL;
}

/* The code among the neighbours of @range that map the same file, or NULL. */
static const struct mt_range *code_of_file(const struct mt_layout *layout,
					   const struct mt_range *range, const struct mt_when *when)
{
	return code_beside(layout, range, when, -1) ?: code_beside(layout, range, when, 1);
}

/*
 * mremap() and munmap() leave no record. So an address that we do not know is worth a look, and
 * now and then one in a file of data. Nothing is ever mapped at the lowest addresses.
 */
static bool needs_reread(const struct mt_space *space, const struct mt_when *when, __u64 address)
{
	const struct mt_range *range = mt_layout__find(&space->layout, address);
	const struct mt_content *content = content_of(range, when);

	if (!range)
		return address >= 4096;
	return !space->image && content && content->object->inode &&
	       space->read_ns + CONFIRM_NS < when->last_ns &&
	       !code_of_file(&space->layout, range, when);
}

static void consult_proc(struct mt_tasks *tasks, struct mt_space *space, const struct mt_when *when,
			 __u64 address)
{
	if (space->origin && is_in_gap(space->origin, space->forked_ns)) {
		struct mt_space *origin = mt_space__ref(space->origin);

		read_proc(tasks, origin);
		mt_space__unref(origin);
	}
	mt_space__unshare(space);
	if (is_in_gap(space, when->last_ns) ||
	    (needs_reread(space, when, address) && space->read_ns < when->last_ns &&
	     mt_now_ns() >= space->next_read_ns))
		read_proc(tasks, space);
}

static void want(const struct mt_tasks *tasks, __u32 pid)
{
	if (tasks->feed.want && pid != MT_NO_TASK)
		tasks->feed.want(tasks->feed.context, pid);
}

/* The space in which to look @address up, with a layout that can be trusted; or NULL. */
static struct mt_space *prepare(struct mt_tasks *tasks, const struct mt_when *when, __u64 address)
{
	bool has_proc = tasks->live && when->pid && when->pid <= G_MAXINT32;
	struct mt_space *space;

	want(tasks, when->pid);
	make_room(tasks);
	if (has_proc)
		current(tasks, when->pid);
	space = space_at(tasks, when);
	if (!space)
		return NULL;
	space->used_ns = MAX(space->used_ns, when->last_ns);
	if (has_proc && (space->origin || space->has_gap || needs_reread(space, when, address))) {
		consult_proc(tasks, mt_space__ref(space), when, address);
		mt_space__unref(space);
		space = space_at(tasks, when);
		if (!space || is_in_gap(space, when->last_ns))
			return NULL;
	}
	mt_space__unshare(space);
	return space;
}

/* As it was mapped, which takes no look at the file. */
static bool describe_mapped(const struct mt_space *space, const struct mt_range *range,
			    const struct mt_when *when, struct mt_mapping *mapping)
{
	const struct mt_content *content = content_of(range, when);

	if (!content)
		return false;
	*mapping = (struct mt_mapping){
		.start = range->start,
		.end = range->end,
		.file_offset = range->start - content->base,
		.object = content->object,
		.space = space->serial,
		.prot = content->prot,
		.shared = content->shared,
	};
	return true;
}

static bool describe(const struct mt_space *space, const struct mt_range *range,
		     const struct mt_when *when, struct mt_mapping *mapping)
{
	if (!describe_mapped(space, range, when, mapping))
		return false;
	if (mt_objects__live(mapping->object->owner) && mapping->prot & PROT_EXEC &&
	    mapping->object->kind == MT_OBJECT_FILE) {
		struct mt_mapper mapper =
			mt_space__mapper(space, range->start, range->end, when->first_ns);

		mapping->object = mt_object__as_sampled(mapping->object, &mapper, when->first_ns,
							when->last_ns);
	}
	return true;
}

bool mt_tasks__find(struct mt_tasks *tasks, const struct mt_when *when, __u64 address,
		    struct mt_mapping *mapping)
{
	struct mt_space *space = prepare(tasks, when, address);

	return space && describe(space, mt_layout__find(&space->layout, address), when, mapping);
}

static bool is_library(const struct mt_space *space, const struct mt_range *range,
		       const struct mt_when *when)
{
	return code_of_file(&space->layout, range, when) &&
	       !(space->program &&
		 g_str_has_suffix(content_of(range, when)->object->name, space->program));
}

/* A recording cannot tell whether a file was unmapped, and a buffer moved into its place. */
static bool may_be_replaced(const struct mt_space *space, const struct mt_range *range,
			    const struct mt_when *when)
{
	const struct mt_content *content = content_of(range, when);

	return space->has_buffer && !content->shared && !code_of_file(&space->layout, range, when);
}

bool mt_tasks__find_data(struct mt_tasks *tasks, const struct mt_when *when, __u64 address,
			 struct mt_mapping *mapping)
{
	struct mt_space *space = prepare(tasks, when, address);
	const struct mt_range *range = space ? mt_layout__find(&space->layout, address) : NULL;

	/* Memory that no record announced has been moved there. */
	if (space && !range && address >= 4096)
		space->has_buffer = true;
	if (!space || !describe(space, range, when, mapping))
		return false;
	mapping->has_threads = space->has_threads;
	if (mapping->object->kind != MT_OBJECT_FILE)
		return true;
	if (!tasks->live)
		return !may_be_replaced(space, range, when);
	if (space->image ||
	    MAX(space->read_ns, space->begin_ns) + CONFIRM_LIBRARY_NS > when->last_ns ||
	    mt_now_ns() < space->next_read_ns || !is_library(space, range, when))
		return true;
	read_proc(tasks, mt_space__ref(space));
	mt_space__unref(space);
	return mt_tasks__find(tasks, when, address, mapping);
}

bool mt_tasks__find_code_near(struct mt_tasks *tasks, const struct mt_when *when, __u64 address,
			      struct mt_mapping *code)
{
	struct mt_space *space = prepare(tasks, when, address);
	const struct mt_range *range = space ? mt_layout__find(&space->layout, address) : NULL;

	/* Variables that start as zeros are in anonymous memory after the file. */
	for (int step = 0; step < MAX_STEPS; step++) {
		const struct mt_content *content = content_of(range, when);

		if (!content || content->shared)
			return false;
		if (content->object->kind == MT_OBJECT_FILE)
			return describe(space, code_of_file(&space->layout, range, when), when,
					code);
		range = mt_layout__beside(&space->layout, range, -1);
	}
	return false;
}

/* As prepare(), but also with the mappings that no sample has fallen in. */
static struct mt_space *prepare_whole(struct mt_tasks *tasks, const struct mt_when *when)
{
	struct mt_space *space = prepare(tasks, when, 0);

	if (!space || !space->image || space->read_ns)
		return space;
	read_proc(tasks, mt_space__ref(space));
	mt_space__unref(space);
	return space_at(tasks, when);
}

GArray *mt_tasks__code_mappings(struct mt_tasks *tasks, const struct mt_when *when)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(struct mt_mapping));
	const struct mt_space *space = prepare_whole(tasks, when);
	const struct mt_range *range = space ? mt_layout__below(&space->layout, G_MAXUINT64) : NULL;
	struct mt_mapping mapping;

	for (; range; range = mt_layout__beside(&space->layout, range, -1))
		if (describe_mapped(space, range, when, &mapping) && mapping.prot & PROT_EXEC &&
		    mapping.object->kind == MT_OBJECT_FILE)
			g_array_prepend_val(found, mapping);
	return found;
}

struct mt_object *mt_tasks__jit(struct mt_tasks *tasks, const struct mt_when *when)
{
	struct mt_space *space;

	want(tasks, when->pid);
	space = space_at(tasks, when);
	if (space && !space->jit && (!tasks->live || space == newest(tasks, when->pid))) {
		struct mt_mapper mapper = mt_space__mapper(space, 0, 0, when->first_ns);

		space->jit = mt_objects__jit(tasks->objects, &mapper);
	}
	return space ? space->jit : NULL;
}

const char *mt_tasks__program(struct mt_tasks *tasks, const struct mt_when *when)
{
	const struct mt_space *space = prepare(tasks, when, 0);

	return space ? space->program : NULL;
}

/* System V segments are numbered within each IPC namespace, so their key counts as well. */
static __u64 shared_id(const struct mt_object *object)
{
	__u64 id = (__u64)object->major << 20 | object->minor;

	if (!object->inode || g_str_has_prefix(object->name, "/SYSV"))
		id ^= (__u64)g_str_hash(object->name) << 32;
	id = (id * 0x9e3779b97f4a7c15ULL ^ object->inode) * 0x9e3779b97f4a7c15ULL;
	return id >> 2 | 1ULL << 62;
}

bool mt_tasks__memory(struct mt_tasks *tasks, const struct mt_when *when, __u64 address,
		      struct mt_memory *memory)
{
	struct mt_mapping mapping;

	if (mt_is_kernel_address(address))
		*memory = (struct mt_memory){ 0, address };
	else if (!mt_tasks__find(tasks, when, address, &mapping))
		return false;
	else if (mapping.shared && mapping.object->kind == MT_OBJECT_FILE)
		*memory = (struct mt_memory){ shared_id(mapping.object),
					      address - mapping.start + mapping.file_offset, true };
	else
		*memory = (struct mt_memory){ mapping.space, address };
	return true;
}
