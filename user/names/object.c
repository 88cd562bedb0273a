// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/mman.h>
#include "names/build_id.h"
#include "names/objects.h"
#include "names/opener.h"

static guint hash_object(const void *data)
{
	const struct mt_object *object = data;

	return g_str_hash(object->name) + object->inode;
}

bool mt_object__same_file(const struct mt_object *a, const struct mt_object *b)
{
	return a->kind == b->kind && a->inode == b->inode && a->major == b->major &&
	       a->minor == b->minor && !strcmp(a->name, b->name);
}

static gboolean objects_equal(const void *one, const void *other)
{
	const struct mt_object *a = one, *b = other;

	return mt_object__same_file(a, b) && a->generation == b->generation &&
	       !g_strcmp0(a->build_id, b->build_id);
}

struct mt_objects *mt_objects__new(bool live, mt_was_alive_fn *was_alive, void *context)
{
	struct mt_objects *objects = g_new0(struct mt_objects, 1);

	objects->live = live;
	objects->all = g_hash_table_new(hash_object, objects_equal);
	objects->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	objects->was_alive = was_alive;
	objects->context = context;
	return objects;
}

void mt_objects__free(struct mt_objects *objects)
{
	g_hash_table_unref(objects->all);
	g_hash_table_unref(objects->build_ids);
	mt_opener__stop();
	g_free(objects);
}

void mt_objects__set_image_ops(struct mt_objects *objects, const struct mt_image_ops *ops)
{
	objects->image_ops = ops;
}

bool mt_objects__live(const struct mt_objects *objects)
{
	return objects->live;
}

size_t mt_objects__bytes(const struct mt_objects *objects)
{
	return objects->bytes;
}

void mt_objects__set_build_id(struct mt_objects *objects, const char *name, const __u8 *id,
			      unsigned int len)
{
	const char *earlier = g_hash_table_lookup(objects->build_ids, name);
	char *text = mt_build_id__text(id, len);

	/* Two files had that name, and nothing says which was mapped where: match neither. */
	if (earlier && !mt_build_id__equal(earlier, text))
		*text = '\0';
	g_hash_table_insert(objects->build_ids, g_strdup(name), text);
}

const char *mt_objects__build_id(const struct mt_objects *objects, const char *name)
{
	return g_hash_table_lookup(objects->build_ids, name);
}

void mt_objects__set_recorded_by(struct mt_objects *objects, __u64 wall_ns)
{
	objects->recorded_by_ns = wall_ns;
}

const char *mt_object__build_id(const struct mt_object *object)
{
	return object->build_id ?: mt_objects__build_id(object->owner, object->name);
}

struct mt_object *mt_objects__create(struct mt_objects *objects, const struct mt_object *like)
{
	struct mt_object *object = g_new(struct mt_object, 1);

	*object = (struct mt_object){
		.kind = like->kind,
		.name = g_strdup(like->name),
		.serial = ++objects->serial,
		.inode = like->inode,
		.major = like->major,
		.minor = like->minor,
		.generation = like->generation,
		.build_id = g_strdup(like->build_id),
		.owner = objects,
		.refs = 1,
	};
	objects->bytes += sizeof(*object) + strlen(object->name);
	return object;
}

static struct mt_object *intern(struct mt_objects *objects, const struct mt_object *like)
{
	struct mt_object *object = g_hash_table_lookup(objects->all, like);

	if (object)
		return mt_object__ref(object);
	object = mt_objects__create(objects, like);
	g_hash_table_add(objects->all, object);
	return object;
}

struct mt_object *mt_object__ref(struct mt_object *object)
{
	if (object)
		object->refs++;
	return object;
}

static void destroy(struct mt_object *object)
{
	if (g_hash_table_lookup(object->owner->all, object) == object)
		g_hash_table_remove(object->owner->all, object);
	object->owner->bytes -= sizeof(*object) + strlen(object->name);
	if (object->image)
		object->owner->image_ops->free(object->image);
	mt_object__release(object);
	mt_object__unref(object->file.unreadable);
	g_free(object->name);
	g_free(object->build_id);
	g_free(object);
}

void mt_object__unref(struct mt_object *object)
{
	for (struct mt_object *successor; object && !--object->refs; object = successor) {
		successor = object->file.successor;
		destroy(object);
	}
}

struct mt_object *mt_objects__own_vdso(struct mt_objects *objects)
{
	struct mt_object *object =
		mt_objects__create(objects, &(struct mt_object){ .name = "[vdso]" });

	object->file.kind = MT_FILE_VDSO;
	return object;
}

static enum mt_object_kind kind_of(const char *name, bool shared)
{
	if (!*name || !strcmp(name, "//anon") || g_str_has_prefix(name, "[anon:"))
		return MT_OBJECT_ANON;
	if (!shared && (!strcmp(name, "/dev/zero") || !strcmp(name, "/anon_hugepage")))
		return MT_OBJECT_ANON;
	if (!strcmp(name, "[heap]"))
		return MT_OBJECT_HEAP;
	if (g_str_has_prefix(name, "[stack"))
		return MT_OBJECT_STACK;
	if (!strcmp(name, "[vdso]"))
		return MT_OBJECT_VDSO;
	return *name == '/' || shared ? MT_OBJECT_FILE : MT_OBJECT_SPECIAL;
}

struct mt_object *mt_objects__named(struct mt_objects *objects, enum mt_object_kind kind,
				    const char *name)
{
	return intern(objects, &(struct mt_object){ .kind = kind, .name = (char *)name });
}

struct mt_object *mt_objects__mapped(struct mt_objects *objects, const struct mt_mmap *mmap,
				     const struct mt_mapper *mapper)
{
	g_autofree char *name = g_strdup(mmap->name), *build_id = NULL;
	struct mt_object like = { .name = name }, *object;

	if (g_str_has_suffix(name, MT_DELETED))
		name[strlen(name) - strlen(MT_DELETED)] = '\0';
	if (mmap->build_id && mmap->build_id_len)
		build_id = mt_build_id__text(mmap->build_id, mmap->build_id_len);
	like.build_id = build_id;
	like.kind = mapper ? kind_of(name, mmap->flags & MAP_SHARED) : MT_OBJECT_KERNEL;
	/* Records never carry the names that programs give to anonymous memory. */
	if (like.kind == MT_OBJECT_ANON)
		return mt_objects__named(objects, like.kind, "[anon]");
	/* A 32-bit process has another vDSO than ours. */
	if (like.kind == MT_OBJECT_VDSO && mmap->start <= G_MAXUINT32)
		return mt_objects__named(objects, MT_OBJECT_SPECIAL, "[vdso32]");
	if (like.kind != MT_OBJECT_FILE)
		return intern(objects, &like);

	like.inode = mmap->inode;
	like.major = mmap->major;
	like.minor = mmap->minor;
	like.generation = objects->live ? 0 : mmap->generation;
	object = intern(objects, &like);
	if (objects->live && mmap->prot & PROT_EXEC && !mapper->is_unsampled)
		mt_object__hold(object, mapper, mmap->content);
	return object;
}

struct mt_object *mt_objects__jit(struct mt_objects *objects, const struct mt_mapper *mapper)
{
	g_autofree char *name = g_strdup_printf("/tmp/perf-%u.map", mapper->pid);
	struct mt_object *object = mt_objects__create(
		objects, &(struct mt_object){ .kind = MT_OBJECT_JIT,
					      .name = name,
					      .inode = objects->live ? 0 : mapper->pid });

	object->file.kind = MT_FILE_PERF_MAP;
	if (objects->live)
		mt_object__hold(object, mapper, 0);
	return object;
}
