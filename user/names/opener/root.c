// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include "names/opener/guard.h"
#include "names/opener/root.h"

#define MAX_ROOTS 256
/* Paths that agree in this many directories are taken to hang together. */
#define GUARDED_DEPTH 3

static GMutex lock;
static GQueue known;

static bool stat_cached(int directory, const char *path, struct statx *about)
{
	return !statx(directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
		      STATX_BASIC_STATS | STATX_MNT_ID, about);
}

bool mt_path_fd__stat(int path_fd, struct statx *about)
{
	return path_fd >= 0 && stat_cached(path_fd, "", about);
}

bool mt_is_on_other_mount(const struct statx *about)
{
	struct statx ours;

	return !stat_cached(AT_FDCWD, "/", &ours) || ours.stx_mnt_id != about->stx_mnt_id;
}

static int compare_roots(const void *a, const void *b)
{
	const struct statx *one = &((const struct mt_root *)a)->about;
	const struct statx *other = &((const struct mt_root *)b)->about;

	return one->stx_ino != other->stx_ino || one->stx_mnt_id != other->stx_mnt_id ||
	       one->stx_dev_minor != other->stx_dev_minor;
}

struct mt_root *mt_root__of(__u32 pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/root", pid);
	g_autoptr(MtGuard) guard = pid ? mt_guard__process(pid) : NULL;
	struct mt_root like = { .fd = guard ? open(link, O_PATH | O_CLOEXEC) : -1, .refs = 1 };
	struct mt_root *root = NULL;
	const GList *found;

	if (mt_path_fd__stat(like.fd, &like.about)) {
		like.prefix = g_file_read_link(link, NULL) ?: g_strdup("/");
		g_mutex_lock(&lock);
		found = g_queue_find_custom(&known, &like, compare_roots);
		if (found) {
			root = found->data;
			root->refs++;
		} else if (known.length < MAX_ROOTS) {
			root = g_memdup2(&like, sizeof(like));
			g_queue_push_tail(&known, root);
			like = (struct mt_root){ .fd = -1 };
		}
		g_mutex_unlock(&lock);
	}
	if (like.fd >= 0)
		close(like.fd);
	g_free(like.prefix);
	return root;
}

GPtrArray *mt_roots__list(void)
{
	GPtrArray *roots = g_ptr_array_new_with_free_func((GDestroyNotify)mt_root__unref);

	g_mutex_lock(&lock);
	for (const GList *link = known.head; link; link = link->next) {
		((struct mt_root *)link->data)->refs++;
		g_ptr_array_add(roots, link->data);
	}
	g_mutex_unlock(&lock);
	return roots;
}

struct mt_root *mt_root__ref(struct mt_root *root)
{
	g_mutex_lock(&lock);
	if (root)
		root->refs++;
	g_mutex_unlock(&lock);
	return root;
}

void mt_root__unref(struct mt_root *root)
{
	bool was_last;

	g_mutex_lock(&lock);
	was_last = root && !--root->refs && g_queue_remove(&known, root);
	g_mutex_unlock(&lock);
	if (!was_last)
		return;
	close(root->fd);
	g_free(root->prefix);
	g_free(root);
}

const char *mt_root__inside(const struct mt_root *root, const char *path)
{
	if (root && g_str_has_prefix(path, root->prefix) && path[strlen(root->prefix)] == '/')
		return path + strlen(root->prefix);
	return path;
}

int mt_root__find(const struct mt_root *root, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_NO_MAGICLINKS | (root ? RESOLVE_IN_ROOT : 0),
	};
	g_autoptr(MtGuard) guard = NULL;
	const char *end = path;

	for (int depth = 0; *end && depth < GUARDED_DEPTH; depth++)
		end = strchrnul(end + 1, '/');
	guard = mt_guard__enter("%p %.*s", root, (int)(end - path), path);
	return guard ? syscall(SYS_openat2, root ? root->fd : AT_FDCWD, path, &how, sizeof(how)) :
		       -1;
}

/* The kernel's own files look regular, but reading one may block or have effects. */
static bool is_plain_file(int fd)
{
	struct statfs filesystem;
	struct stat about;

	if (fstat(fd, &about) || !S_ISREG(about.st_mode) || fstatfs(fd, &filesystem))
		return false;
	return filesystem.f_type != PROC_SUPER_MAGIC && filesystem.f_type != SYSFS_MAGIC &&
	       filesystem.f_type != DEBUGFS_MAGIC && filesystem.f_type != TRACEFS_MAGIC;
}

int mt_path_fd__open(int path_fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
	/* Without O_NONBLOCK, the owner of a lease could make us wait. */
	return is_plain_file(path_fd) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}
