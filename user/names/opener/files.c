// SPDX-License-Identifier: GPL-2.0
/* The opener's handles, and the requests about their files. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <linux/fs.h>
#include "names/helper.h"
#include "names/opener/find.h"
#include "names/opener/server.h"

struct mt_handle {
	__u64 id;
	struct mt_found found;
	struct mt_stamp stamp;
	__u64 since_ns;
	struct mt_map_owner owner;
};

/* Over the members of all handles. Nothing that may hang is done under it. */
static GMutex lock;
static GHashTable *handles;

static void clear_found(const struct mt_found *found)
{
	if (found->path_fd >= 0)
		close(found->path_fd);
	mt_root__unref(found->root);
}

static void clear_handle(void *handle)
{
	clear_found(&((struct mt_handle *)handle)->found);
}

void mt_handle__unref(struct mt_handle *handle)
{
	if (handle)
		g_atomic_rc_box_release_full(handle, clear_handle);
}

struct mt_handle *mt_handle__get(__u64 id, bool create)
{
	struct mt_handle *handle;

	handles = handles ?:
			    g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
						  (GDestroyNotify)mt_handle__unref);
	handle = g_hash_table_lookup(handles, &id);
	if (!handle && create) {
		handle = g_atomic_rc_box_new0(struct mt_handle);
		*handle = (struct mt_handle){ .id = id, .found.path_fd = -1 };
		g_hash_table_insert(handles, &handle->id, handle);
	}
	return handle ? g_atomic_rc_box_acquire(handle) : NULL;
}

struct mt_handle *mt_handle__remove(__u64 id)
{
	struct mt_handle *handle = mt_handle__get(id, false);

	g_hash_table_remove(handles, &id);
	return handle;
}

void mt_handles__close_all(void)
{
	g_clear_pointer(&handles, g_hash_table_unref);
}

/* With a descriptor and a reference of its own. */
static struct mt_handle copy_of(const struct mt_handle *handle)
{
	struct mt_handle copy;

	g_mutex_lock(&lock);
	copy = *handle;
	copy.found.path_fd = fcntl(handle->found.path_fd, F_DUPFD_CLOEXEC, 0);
	mt_root__ref(copy.found.root);
	g_mutex_unlock(&lock);
	return copy;
}

static struct mt_root *root_for(const struct mt_job *job)
{
	struct mt_root *root;

	if (!job->root_handle)
		return mt_root__of(job->request.pid) ?: mt_root__of(job->request.parent_pid);
	g_mutex_lock(&lock);
	root = mt_root__ref(job->root_handle->found.root);
	g_mutex_unlock(&lock);
	return root;
}

/* It may be written late, or anew. One that was removed still counts. */
static void find_perf_map(const struct mt_opener_request *request, struct mt_handle *file)
{
	int path_fd;

	/* That of a recording is known by its number alone. */
	if (request->inode)
		file->owner = (struct mt_map_owner){ request->inode, geteuid() };
	else if (!file->owner.pid && !file->found.root &&
		 (file->found.root = mt_root__of(request->pid)))
		file->owner = mt_find__map_owner(request->pid);
	path_fd = file->owner.pid && request->id ?
			  mt_find__perf_map(&file->owner, file->found.root) :
			  -1;
	if (path_fd < 0)
		return;
	if (file->found.path_fd >= 0)
		close(file->found.path_fd);
	file->found.path_fd = path_fd;
}

static void find(const struct mt_job *job, struct mt_handle *file)
{
	const struct mt_opener_request *request = &job->request;
	struct mt_found *found = &file->found;

	if (request->kind == MT_FILE_PERF_MAP)
		return find_perf_map(request, file);
	if (found->path_fd >= 0)
		return;
	mt_root__unref(found->root);
	found->root = root_for(job);
	if (request->kind == MT_FILE_BY_INODE)
		mt_find__by_inode(request, found);
	else if (request->kind == MT_FILE_BY_PATH)
		found->path_fd = mt_root__find(found->root, request->data);
	else
		found->path_fd = mt_find__vdso();
}

static struct mt_stamp stamp_of(const struct statx *about)
{
	return (struct mt_stamp){ about->stx_ino, about->stx_size, mt_statx_ns(about->stx_mtime) };
}

static void describe(struct mt_job *job, struct mt_handle *file, const struct statx *about)
{
	const char *path = job->request.data;
	struct mt_opener_reply *reply = &job->reply;
	__u64 changed_ns = mt_statx_ns(about->stx_ctime);

	/* A link or a removal changes that time too, but hardly the content under a running
	 * process. */
	if (!file->stamp.inode && file->found.is_mapped)
		changed_ns = MIN(changed_ns, job->request.began_ns);
	if (!mt_stamp__equal(file->stamp, stamp_of(about)))
		file->since_ns = changed_ns;
	reply->stamp = file->stamp = stamp_of(about);
	reply->since_ns = file->since_ns;
	reply->major = about->stx_dev_major;
	reply->minor = about->stx_dev_minor;
	reply->root_length = mt_root__inside(file->found.root, path) - path;
	reply->pins_mount |= mt_is_on_other_mount(about);
}

/* Finds the job's file, if the handle does not have it yet. Returns an O_PATH descriptor, or -1. */
static int reach(struct mt_job *job, struct statx *about)
{
	struct mt_handle file = copy_of(job->handle);
	struct mt_found unused;
	int path_fd = -1;

	find(job, &file);
	job->reply.pins_mount = file.found.root && mt_is_on_other_mount(&file.found.root->about);
	if (mt_path_fd__stat(file.found.path_fd, about) && S_ISREG(about->stx_mode)) {
		describe(job, &file, about);
		path_fd = fcntl(file.found.path_fd, F_DUPFD_CLOEXEC, 0);
	}
	unused = file.found;
	g_mutex_lock(&lock);
	/* Another thread may have had more luck. */
	if (path_fd >= 0 || (file.owner.pid && !job->handle->owner.pid)) {
		unused = job->handle->found;
		*job->handle = file;
	}
	g_mutex_unlock(&lock);
	clear_found(&unused);
	return path_fd;
}

bool mt_job__stat(struct mt_job *job)
{
	struct statx about;
	int path_fd = reach(job, &about);

	/* For a map that may be written later, the root is what matters. */
	return path_fd >= 0 ? !close(path_fd) :
			      !job->request.id && job->request.kind == MT_FILE_PERF_MAP;
}

bool mt_job__is_mapped(struct mt_job *job)
{
	int path_fd = mt_job__stat(job) ? mt_find__in_process(&job->request) : -1;

	return path_fd >= 0 && !close(path_fd);
}

/* Opens the job's file for @use. */
static bool with_file(struct mt_job *job, bool (*use)(const struct mt_job *job, int fd))
{
	struct statx about;
	int path_fd = reach(job, &about);
	g_autoptr(MtGuard) guard = path_fd >= 0 ? mt_guard__device(&about) : NULL;
	int fd = guard ? mt_path_fd__open(path_fd) : -1;
	bool done = fd >= 0 && use(job, fd);

	if (fd >= 0)
		close(fd);
	if (path_fd >= 0)
		close(path_fd);
	return done;
}

static bool is_recorded(const struct mt_job *job, int fd)
{
	const struct mt_opener_request *request = &job->request;
	long generation = 0;

	/* Not every file system has generations. */
	return mt_find__is_same(request, fd, request->unchanged_ns) &&
	       (!request->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
		(__u32)generation == request->generation);
}

bool mt_job__is_recorded(struct mt_job *job)
{
	return with_file(job, is_recorded);
}

static bool send_file(const struct mt_job *job, int fd)
{
	const struct mt_opener_request *request = &job->request;
	size_t path_size = strlen(request->data) + 1;
	struct statx about;

	/* If reading hangs, it had better be here: the helper would take its other files with it.
	 */
	return pread(fd, &(char){ 0 }, 1, 0) >= 0 && mt_path_fd__stat(fd, &about) &&
	       (!request->stamp.inode || mt_stamp__equal(request->stamp, stamp_of(&about))) &&
	       mt_send_fds(job->socket, request->data + path_size, request->size - path_size, &fd,
			   1);
}

bool mt_job__send_file(struct mt_job *job)
{
	return with_file(job, send_file);
}
