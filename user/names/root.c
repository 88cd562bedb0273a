// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include "names/root.h"

#define MAX_ROOTS 256

struct mt_root *mt_root__of(GPtrArray *known, __u32 pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/root", pid);
	int fd = open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct mt_root *root;
	struct statx about;

	if (fd < 0)
		return NULL;
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &about)) {
		close(fd);
		return NULL;
	}
	for (unsigned int i = 0; i < known->len; i++) {
		root = known->pdata[i];
		if (root->device == makedev(about.stx_dev_major, about.stx_dev_minor) &&
		    root->inode == about.stx_ino && root->mount == about.stx_mnt_id) {
			close(fd);
			return mt_root__ref(root);
		}
	}
	if (known->len >= MAX_ROOTS) {
		close(fd);
		return NULL;
	}
	root = g_new(struct mt_root, 1);
	*root = (struct mt_root){
		.fd = fd,
		.prefix = g_file_read_link(link, NULL) ?: g_strdup("/"),
		.device = makedev(about.stx_dev_major, about.stx_dev_minor),
		.inode = about.stx_ino,
		.mount = about.stx_mnt_id,
		.refs = 1,
		.known = known,
	};
	g_ptr_array_add(known, root);
	return root;
}

struct mt_root *mt_root__ref(struct mt_root *root)
{
	if (root)
		root->refs++;
	return root;
}

void mt_root__unref(struct mt_root *root)
{
	if (!root || --root->refs)
		return;
	g_ptr_array_remove_fast(root->known, root);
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

/* The kernel's own files look regular, but reading one may block or have effects. */
static gboolean is_plain_file(int fd)
{
	struct statfs filesystem;
	struct stat about;

	if (fstat(fd, &about) || !S_ISREG(about.st_mode) || fstatfs(fd, &filesystem))
		return FALSE;
	return filesystem.f_type != PROC_SUPER_MAGIC && filesystem.f_type != SYSFS_MAGIC &&
	       filesystem.f_type != DEBUGFS_MAGIC && filesystem.f_type != TRACEFS_MAGIC;
}

/* Takes an O_PATH descriptor, which had no effect on the file, and opens what it points to. */
static int open_if_plain(int handle)
{
	char path[32];
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	/* Without O_NONBLOCK, the owner of a lease could make us wait. */
	if (is_plain_file(handle))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(handle);
	return fd;
}

int mt_root__open(const struct mt_root *root, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_NO_MAGICLINKS | (root ? RESOLVE_IN_ROOT : 0),
	};

	return open_if_plain(
		syscall(SYS_openat2, root ? root->fd : AT_FDCWD, path, &how, sizeof(how)));
}

int mt_open_proc_link(const char *format, ...)
{
	g_autofree char *path = NULL;
	va_list args;

	va_start(args, format);
	path = g_strdup_vprintf(format, args);
	va_end(args);
	return open_if_plain(open(path, O_PATH | O_CLOEXEC));
}
