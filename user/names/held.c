// SPDX-License-Identifier: GPL-2.0
/*
 * The files behind objects, which only the opener touches. It holds one as soon as we hear of
 * it, because a short-lived process takes its files with it, but opens it only once it is sampled.
 */
#include <errno.h>
#include <sys/resource.h>
#include "base/allowance.h"
#include "names/objects.h"
#include "names/opener.h"

#define MAX_HELD 1024
/* How long an unused file may keep a mount busy. It doubles each time that the file comes back. */
#define LINGER_NS     (300 * MT_NS_PER_MS)
#define MAX_DOUBLINGS 4
/* munmap() leaves no record, so a few files are looked for in their processes at each sweep. */
#define CHECKS_A_SWEEP 4
#define MAX_CHECK_NS   (10 * MT_NS_PER_S)

static __u64 wall_clock_offset(void)
{
	return g_get_real_time() * 1000 - mt_now_ns();
}

static struct mt_opener_request *begin(enum mt_opener_op op, const struct mt_object *object)
{
	struct mt_opener_request *request = mt_opener__begin(op, object->name);
	const struct mt_file *file = &object->file;
	const struct mt_mapper *mapper = &file->mapper;

	request->kind = file->kind;
	request->handle = file->handle;
	request->root_handle = file->root_handle;
	request->inode = object->inode;
	request->major = object->major;
	request->minor = object->minor;
	request->pid = mapper->pid;
	request->parent_pid = mapper->parent_pid;
	request->start = mapper->start;
	request->end = mapper->end;
	request->began_ns = mapper->began_ns ? mapper->began_ns + wall_clock_offset() : 0;
	/* Once it is known, its stamp decides. */
	request->unchanged_ns =
		file->stamp.inode ? G_MAXUINT64 : mapper->time_ns + wall_clock_offset();
	if (file->kind == MT_FILE_BY_INODE)
		request->stamp = file->stamp;
	return request;
}

void mt_object__release(struct mt_object *object)
{
	if (!object->file.link.data)
		return;
	g_queue_unlink(&object->owner->held, &object->file.link);
	object->file.link.data = NULL;
	mt_opener__post(begin(MT_OPENER_RELEASE, object));
}

/* Of the files that have waited longest, one that was never sampled if there is any. */
static void evict(struct mt_objects *objects)
{
	struct mt_object *victim = objects->held.tail->data;
	const GList *link = objects->held.tail;

	for (int tries = 0; link && tries < 16; tries++, link = link->prev)
		if (!((struct mt_object *)link->data)->image) {
			victim = link->data;
			break;
		}
	if (victim->image)
		objects->image_ops->close(victim->image);
	mt_object__release(victim);
}

/* Comes before each request that makes the opener hold the file. */
static void use(struct mt_object *object)
{
	static __u64 last_handle;
	struct mt_objects *objects = object->owner;
	struct mt_file *file = &object->file;
	struct rlimit limit;

	if (file->link.data) {
		g_queue_unlink(&objects->held, &file->link);
	} else {
		getrlimit(RLIMIT_NOFILE, &limit);
		if (objects->held.length >= CLAMP(limit.rlim_cur / 4, 8, MAX_HELD))
			evict(objects);
		file->handle = file->handle ?: ++last_handle;
		file->link.data = object;
	}
	g_queue_push_head_link(&objects->held, &file->link);
	file->used_ns = mt_now_ns();
}

static void forget_failures(struct mt_objects *objects)
{
	for (__u64 handle; (handle = mt_opener__next_failure());)
		for (const GList *link = objects->held.head; link; link = link->next) {
			struct mt_object *object = link->data;

			if (object->file.handle == handle) {
				object->file.error = object->file.error ?: ENOENT;
				break;
			}
		}
}

/* A look at the file takes a round trip, which one that is known to be unchanged does not need. */
static void note_mapping(struct mt_file *file, __u64 content)
{
	if (!content || content != file->content || file->error || !file->link.data)
		file->mapped_ns = mt_now_ns();
	file->content = content;
}

void mt_object__hold(struct mt_object *object, const struct mt_mapper *mapper, __u64 content)
{
	struct mt_file *file = &object->file;
	bool is_held;

	if (file->link.data && !file->stamp.inode)
		forget_failures(object->owner);
	is_held = file->link.data && !file->error && (!file->content || content == file->content);
	note_mapping(file, content);
	use(object);
	if (is_held)
		return;
	file->mapper = *mapper;
	file->error = 0;
	mt_opener__post(begin(MT_OPENER_HOLD, object));
}

const struct mt_opener_reply *mt_object__stat(struct mt_object *object)
{
	const struct mt_opener_reply *reply;

	use(object);
	reply = mt_opener__call(begin(MT_OPENER_STAT, object), -1);
	object->file.error = reply->error;
	object->file.pins_no_mount = !reply->pins_mount && reply->error != ETIMEDOUT;
	if (!reply->error)
		object->file.root_length = reply->root_length;
	return reply;
}

/* The file has another content now, so new mappings get another object. It takes the handle. */
static struct mt_object *succeed(struct mt_object *old)
{
	struct mt_object *object = mt_objects__create(old->owner, old);

	g_queue_unlink(&old->owner->held, &old->file.link);
	object->file = old->file;
	object->file.link.data = object;
	object->file.unreadable = NULL;
	g_queue_push_head_link(&old->owner->held, &object->file.link);
	old->file.link.data = NULL;
	old->file.handle = 0;
	old->file.successor = object;
	if (old->image)
		old->owner->image_ops->close(old->image);
	g_hash_table_add(old->owner->all, object);
	return object;
}

static struct mt_object *check_content(struct mt_object *object)
{
	__u64 now_ns = mt_now_ns(), offset = wall_clock_offset(), since_ns;
	const struct mt_opener_reply *reply = mt_object__stat(object);

	since_ns = reply->since_ns - MIN(reply->since_ns, offset);
	object->file.tried_ns = now_ns;
	if (reply->error)
		return object;
	if (mt_stamp__equal(object->file.stamp, reply->stamp))
		since_ns = MIN(since_ns, object->file.since_ns);
	else if (object->file.stamp.inode)
		object = succeed(object);
	object->file.stamp = reply->stamp;
	object->file.since_ns = since_ns;
	object->file.checked_ns = now_ns;
	return object;
}

static struct mt_object *unreadable_twin(struct mt_object *object)
{
	struct mt_file *file = &object->file;

	file->unreadable = file->unreadable ?: mt_objects__create(object->owner, object);
	file->unreadable->file.is_unreadable = true;
	file->unreadable->file.error = file->error ?: ENOENT;
	return file->unreadable;
}

struct mt_object *mt_object__as_sampled(struct mt_object *object, const struct mt_mapper *mapper,
					__u64 first_ns, __u64 last_ns)
{
	struct mt_objects *objects = object->owner;
	struct mt_file *file;

	while (object->file.successor && last_ns > object->file.checked_ns)
		object = object->file.successor;
	file = &object->file;
	file->used_ns = MAX(file->used_ns, last_ns);
	if (file->mapper.space != mapper->space &&
	    !objects->was_alive(objects->context, &file->mapper, G_MAXUINT64) &&
	    objects->was_alive(objects->context, mapper, G_MAXUINT64)) {
		file->mapper = *mapper;
		note_mapping(file, file->content);
	}
	/* It may have been rewritten between two processes. A failure is retried now and then. */
	if (!file->successor && (file->tried_ns <= file->mapped_ns ?
					 last_ns > file->checked_ns || !file->stamp.inode :
					 file->error && last_ns > file->tried_ns + MT_NS_PER_S))
		object = check_content(object);
	file = &object->file;
	if (!file->stamp.inode || first_ns < file->since_ns ||
	    (file->error && last_ns > file->checked_ns && file->mapped_ns > file->checked_ns))
		return unreadable_twin(object);
	return object;
}

bool mt_object__send(struct mt_object *object, int socket, const void *message, size_t size)
{
	struct mt_opener_request *request;

	if (object->file.is_unreadable || object->file.successor)
		return false;
	use(object);
	request = begin(MT_OPENER_SEND_FILE, object);
	mt_opener__add(request, message, size);
	object->file.error = mt_opener__call(request, socket)->error;
	return !object->file.error;
}

bool mt_object__is_recorded_as(struct mt_object *file, const struct mt_object *recorded)
{
	struct mt_opener_request *request;

	use(file);
	request = begin(MT_OPENER_IS_RECORDED, file);
	request->inode = recorded->inode;
	request->major = recorded->major;
	request->minor = recorded->minor;
	request->generation = recorded->generation;
	request->unchanged_ns = recorded->owner->recorded_by_ns;
	return !mt_opener__call(request, -1)->error;
}

struct mt_object *mt_objects__file(struct mt_objects *objects, struct mt_object *beside,
				   const char *path)
{
	struct mt_object *object =
		mt_objects__create(objects, &(struct mt_object){ .name = (char *)path });
	const struct mt_opener_reply *reply;

	/* It may have been released, and its root with it. */
	if (beside && !beside->file.link.data)
		mt_object__stat(beside);
	object->file.kind = MT_FILE_BY_PATH;
	object->file.root_handle = beside ? beside->file.root_handle ?: beside->file.handle : 0;
	reply = mt_object__stat(object);
	if (reply->error) {
		mt_object__unref(object);
		return NULL;
	}
	object->file.kind = MT_FILE_BY_INODE;
	object->file.stamp = reply->stamp;
	object->inode = reply->stamp.inode;
	object->major = reply->major;
	object->minor = reply->minor;
	return object;
}

static bool is_still_mapped(struct mt_object *object, __u64 now_ns, int *checks)
{
	struct mt_file *file = &object->file;
	__u64 known_ns = MAX(file->confirmed_ns, file->used_ns);
	const struct mt_opener_reply *reply;

	if (file->pins_no_mount || file->kind != MT_FILE_BY_INODE || *checks <= 0 ||
	    now_ns - known_ns < MIN(known_ns - file->used_ns + MT_NS_PER_S, MAX_CHECK_NS))
		return true;
	--*checks;
	file->confirmed_ns = now_ns;
	reply = mt_opener__call(begin(MT_OPENER_IS_MAPPED, object), -1);
	file->pins_no_mount = !reply->error && !reply->pins_mount;
	return reply->error != ENOENT;
}

void mt_objects__release_unused(struct mt_objects *objects, __u64 before_ns)
{
	g_autoptr(GPtrArray) idle =
		g_ptr_array_new_with_free_func((GDestroyNotify)mt_object__unref);
	__u64 now_ns = mt_now_ns();
	int checks = CHECKS_A_SWEEP;

	forget_failures(objects);
	/* Debug files have no process, and go with their image. */
	for (const GList *link = objects->held.head; link; link = link->next) {
		struct mt_object *object = link->data;
		const struct mt_file *file = &object->file;

		if (file->mapper.space && !(file->pins_no_mount && object->image) &&
		    file->used_ns + (LINGER_NS << MIN(file->releases, MAX_DOUBLINGS)) < now_ns)
			g_ptr_array_add(idle, mt_object__ref(object));
	}
	mt_for_each(struct mt_object, object, idle) {
		if (objects->was_alive(objects->context, &object->file.mapper, before_ns) &&
		    is_still_mapped(object, now_ns, &checks))
			continue;
		if (object->image) {
			if (!mt_allowance__is_spent())
				objects->image_ops->read_ahead(object->image);
			else if (object->file.used_ns + MT_MAX_POSTPONED_NS > now_ns)
				continue;
			objects->image_ops->close(object->image);
			object->file.releases++;
		}
		mt_object__release(object);
		/* Its number may go to another process. */
		object->file.mapper.pid = object->file.mapper.parent_pid = 0;
		object->file.mapper.space = 0;
	}
}
