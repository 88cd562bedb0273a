// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <linux/fs.h>
#include "base/file.h"
#include "base/util.h"
#include "names/build_id.h"
#include "names/helper.h"
#include "names/object.h"
#include "names/root.h"

#define MAX_OPEN_FILES 1024

struct mt_objects {
	bool live;
	GHashTable *all;       /* the objects that a new mapping can refer to */
	GHashTable *build_ids; /* by name */
	GPtrArray *roots;
	GQueue open; /* those with a descriptor, last used first */
	__u64 serial;
	__u64 recorded_by_ns;
	size_t bytes;
};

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

struct mt_objects *mt_objects__new(bool live)
{
	struct mt_objects *objects = g_new0(struct mt_objects, 1);

	objects->live = live;
	objects->all = g_hash_table_new(hash_object, objects_equal);
	objects->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	objects->roots = g_ptr_array_new();
	return objects;
}

void mt_objects__free(struct mt_objects *objects)
{
	g_hash_table_unref(objects->all);
	g_hash_table_unref(objects->build_ids);
	g_ptr_array_unref(objects->roots);
	g_free(objects);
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

static struct mt_object *create(struct mt_objects *objects, const struct mt_object *like)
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
		.fd = -1,
		.recent.data = object,
	};
	objects->bytes += sizeof(*object) + strlen(object->name);
	return object;
}

static struct mt_object *intern(struct mt_objects *objects, const struct mt_object *like)
{
	struct mt_object *object = g_hash_table_lookup(objects->all, like);

	if (object)
		return mt_object__ref(object);
	object = create(objects, like);
	g_hash_table_add(objects->all, object);
	return object;
}

static void close_file(struct mt_object *object)
{
	if (object->fd < 0)
		return;
	if (object->recent.data)
		g_queue_unlink(&object->owner->open, &object->recent);
	close(object->fd);
	object->fd = -1;
}

struct mt_object *mt_object__ref(struct mt_object *object)
{
	if (object)
		object->refs++;
	return object;
}

void mt_object__unref(struct mt_object *object)
{
	if (!object || --object->refs)
		return;
	if (g_hash_table_lookup(object->owner->all, object) == object)
		g_hash_table_remove(object->owner->all, object);
	object->owner->bytes -= sizeof(*object) + strlen(object->name);
	if (object->symbols)
		object->free_symbols(object->symbols);
	close_file(object);
	mt_root__unref(object->root);
	g_free(object->name);
	g_free(object->build_id);
	g_free(object);
}

static __u64 in_ns(struct timespec time)
{
	return time.tv_sec * MT_NS_PER_S + time.tv_nsec;
}

/* The wall-clock time of a monotonic one, to compare with those of files. */
static __u64 wall_clock_ns(__u64 time_ns)
{
	return g_get_real_time() * 1000 - (mt_now_ns() - time_ns);
}

static bool is_unchanged(const struct mt_object *object, int fd)
{
	struct stat about;

	return !fstat(fd, &about) && (__u64)about.st_size == object->size &&
	       in_ns(about.st_mtim) == object->mtime_ns;
}

/* Closes the file that has waited longest, but spares for a while those that have no path. */
static void close_one(struct mt_objects *objects)
{
	GList *link = objects->open.tail;
	struct stat about;

	for (int spared = 0; spared < 16; spared++) {
		if (fstat(((struct mt_object *)link->data)->fd, &about) || about.st_nlink)
			break;
		g_queue_unlink(&objects->open, link);
		g_queue_push_head_link(&objects->open, link);
		link = objects->open.tail;
	}
	close_file(link->data);
}

static void hold(struct mt_object *object, int fd)
{
	struct mt_objects *objects = object->owner;
	struct rlimit limit;

	close_file(object);
	getrlimit(RLIMIT_NOFILE, &limit);
	if (objects->open.length >= CLAMP(limit.rlim_cur / 4, 8, MAX_OPEN_FILES))
		close_one(objects);
	object->fd = fd;
	g_queue_push_head_link(&objects->open, &object->recent);
}

static void adopt(struct mt_object *object, int fd)
{
	struct stat about = {};

	fstat(fd, &about);
	object->size = about.st_size;
	object->mtime_ns = in_ns(about.st_mtim);
	object->opened = true;
	hold(object, fd);
}

/* On overlayfs and btrfs, stat() and mappings disagree about a file's numbers. So map it. */
static bool maps_as(const struct mt_object *object, int fd)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	const struct mt_mmap *entry;
	struct mt_maps maps;
	bool same;

	if (page == MAP_FAILED)
		return false;
	mt_maps__read(&maps, getpid(), true);
	entry = mt_maps__find(&maps, (unsigned long)page);
	same = entry && entry->inode == object->inode && entry->major == object->major &&
	       entry->minor == object->minor;
	mt_maps__clear(&maps);
	munmap(page, 1);
	return same;
}

/*
 * Whether @fd is the object's inode, and has not changed after @wall_ns. The numbers alone prove
 * little, because a new file often gets those of one just deleted.
 */
static bool is_same(const struct mt_object *object, int fd, __u64 wall_ns)
{
	struct stat about;

	if (fstat(fd, &about) || in_ns(about.st_ctim) > wall_ns)
		return false;
	if (about.st_ino == object->inode && about.st_dev == makedev(object->major, object->minor))
		return true;
	return !major(about.st_dev) && maps_as(object, fd);
}

static int if_same(const struct mt_object *object, int fd, __u64 wall_ns)
{
	if (fd < 0 || is_same(object, fd, wall_ns))
		return fd;
	close(fd);
	return -1;
}

static int open_in(const struct mt_object *object, const struct mt_root *root, __u64 wall_ns)
{
	return if_same(object, mt_root__open(root, mt_root__inside(root, object->name)), wall_ns);
}

/* Tries the process's own mapping, then the path under every root that it may have had. */
static int open_mapped(const struct mt_object *object, const struct mt_mmap *mmap,
		       const struct mt_mapper *mapper, struct mt_root **root)
{
	GPtrArray *roots = object->owner->roots;
	__u64 wall_ns = wall_clock_ns(mapper->time_ns);
	int fd = mt_open_proc_link("/proc/%u/map_files/%llx-%llx", mapper->pid, mmap->start,
				   mmap->start + mmap->length);

	*root = mt_root__of(roots, mapper->pid) ?: mt_root__of(roots, mapper->parent_pid);
	fd = if_same(object, fd, G_MAXUINT64);
	if (fd < 0)
		fd = if_same(object, mt_open_proc_link("/proc/%u/exe", mapper->pid), G_MAXUINT64);
	if (fd < 0)
		fd = open_in(object, *root, wall_ns);
	if (fd < 0 && *root)
		fd = open_in(object, NULL, wall_ns);
	for (unsigned int i = 0; fd < 0 && i < roots->len; i++) {
		struct mt_root *other = roots->pdata[i];

		fd = other == *root ? -1 : open_in(object, other, wall_ns);
		if (fd >= 0) {
			mt_root__ref(other);
			mt_root__unref(*root);
			*root = other;
		}
	}
	return fd;
}

/* Returns @object, or in its place a new one if the file may no longer be what it was. */
static struct mt_object *get_hold(struct mt_object *object, const struct mt_mmap *mmap,
				  const struct mt_mapper *mapper)
{
	struct mt_root *root;
	int fd;

	if (object->fd >= 0 && is_unchanged(object, object->fd))
		return object;
	fd = open_mapped(object, mmap, mapper, &root);
	if (object->opened ? fd < 0 || !is_unchanged(object, fd) : object->sought && fd >= 0) {
		struct mt_object *old = object;

		g_hash_table_remove(old->owner->all, old);
		object = intern(old->owner, old);
		mt_object__unref(old);
	}
	object->sought = true;
	mt_root__unref(object->root);
	object->root = root;
	if (fd >= 0)
		adopt(object, fd);
	return object;
}

/* A map counts if its process or root wrote it, and not before that process began. */
static void open_jit(struct mt_object *object)
{
	int fd = mt_root__open(object->root, object->name);
	struct stat about;

	if (fd < 0)
		return;
	if (fstat(fd, &about) || (about.st_uid && about.st_uid != object->uid) ||
	    in_ns(about.st_mtim) < object->mtime_ns)
		close(fd);
	else
		hold(object, fd);
}

int mt_object__fd(struct mt_object *object)
{
	if (object->fd < 0 && object->kind == MT_OBJECT_JIT && object->sought)
		open_jit(object);
	if (object->fd < 0 && object->opened) {
		int fd = open_in(object, object->root, G_MAXUINT64);

		if (fd >= 0)
			hold(object, fd);
	}
	if (object->fd < 0 || (object->opened && !is_unchanged(object, object->fd)))
		return -1;
	if (object->recent.data) {
		g_queue_unlink(&object->owner->open, &object->recent);
		g_queue_push_head_link(&object->owner->open, &object->recent);
	}
	return object->fd;
}

bool mt_object__send(struct mt_object *object, int socket, const void *message, size_t size)
{
	int fd = mt_object__fd(object);

	return fd >= 0 && mt_send_fds(socket, message, size, &fd, 1);
}

bool mt_object__is_recorded_as(struct mt_object *file, const struct mt_object *recorded)
{
	int fd = mt_object__fd(file);
	long generation = 0;

	if (fd < 0 || !is_same(recorded, fd, recorded->owner->recorded_by_ns))
		return false;
	/* Not every file system has generations. */
	return !recorded->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (__u32)generation == recorded->generation;
}

struct mt_object *mt_objects__file(struct mt_objects *objects, struct mt_root *root,
				   const char *path)
{
	int fd = mt_root__open(root, path);
	struct mt_object *object;
	struct stat about = {};

	if (fd < 0)
		return NULL;
	fstat(fd, &about);
	object = create(objects, &(struct mt_object){ .name = (char *)path,
						      .inode = about.st_ino,
						      .major = major(about.st_dev),
						      .minor = minor(about.st_dev) });
	object->root = mt_root__ref(root);
	adopt(object, fd);
	return object;
}

struct mt_object *mt_objects__own_vdso(struct mt_objects *objects)
{
	int fd = memfd_create("vdso", MFD_CLOEXEC);
	struct mt_object *object = NULL;
	const struct mt_mmap *entry;
	struct mt_maps maps;

	mt_maps__read(&maps, getpid(), false);
	entry = mt_maps__find(&maps, getauxval(AT_SYSINFO_EHDR));
	if (entry && write(fd, (void *)entry->start, entry->length) == (ssize_t)entry->length) {
		object = create(objects, &(struct mt_object){ .name = "[vdso]" });
		adopt(object, fd);
		/* It has no path to be opened by again, so it must never be closed early. */
		g_queue_unlink(&objects->open, &object->recent);
		object->recent.data = NULL;
	} else if (fd >= 0) {
		close(fd);
	}
	mt_maps__clear(&maps);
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
	return objects->live && mmap->prot & PROT_EXEC ? get_hold(object, mmap, mapper) : object;
}

static __u64 start_wall_ns(__u32 pid)
{
	struct timespec uptime;

	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return g_get_real_time() * 1000 - in_ns(uptime) +
	       mt_proc__stat(pid, MT_STAT_START_TIME) * (MT_NS_PER_S / sysconf(_SC_CLK_TCK));
}

struct mt_object *mt_objects__jit(struct mt_objects *objects, const struct mt_mapper *mapper)
{
	g_autofree char *status =
		objects->live ? mt_file__text("/proc/%u/status", mapper->pid) : NULL;
	g_autofree char *name = g_strdup_printf(
		"/tmp/perf-%u.map",
		status ? mt_proc__status_number(status, "\nNSpid:", -1) : mapper->pid);
	struct mt_object *object =
		create(objects, &(struct mt_object){ .kind = MT_OBJECT_JIT, .name = name });

	if (!objects->live) {
		object->uid = geteuid();
		object->sought = true;
	} else if (status) {
		object->root = mt_root__of(objects->roots, mapper->pid);
		object->uid = mt_proc__status_number(status, "\nUid:", 1);
		/* The clock of files lags by up to a tick. */
		object->mtime_ns = start_wall_ns(mapper->pid) - 20 * MT_NS_PER_MS;
		object->sought = object->root;
	}
	mt_object__fd(object);
	return object;
}
