// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <glib.h>
#include "base/replace.h"

#define PRIVATE_MODE 0600
#define MAX_LINKS    40

/* Closes @fd, removes @path if there is one, and keeps errno. */
static int give_up(int fd, const char *path)
{
	int saved_errno = errno;

	if (path)
		unlink(path);
	if (fd >= 0)
		close(fd);
	errno = saved_errno;
	return -1;
}

static int write_all(int fd, const char *bytes, size_t size)
{
	for (ssize_t put; size; bytes += put, size -= put)
		if ((put = TEMP_FAILURE_RETRY(write(fd, bytes, size))) < 0)
			return -1;
	return 0;
}

static char *name_beside(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);

	return g_build_filename(directory, ".memtrace-XXXXXX", NULL);
}

int mt_replace__check(const char *path)
{
	g_autofree char *beside = name_beside(path);
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT && *path) {
		fd = g_mkstemp_full(beside, O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
		if (fd >= 0)
			unlink(beside);
	}
	return fd < 0 ? -1 : close(fd);
}

/* @like is the file whose owner and mode to take over, or NULL. */
static int write_and_rename(const char *path, const void *bytes, size_t size, mode_t mode,
			    const struct stat *like)
{
	g_autofree char *beside = name_beside(path);
	int fd = g_mkstemp_full(beside, O_WRONLY | O_CLOEXEC, like ? PRIVATE_MODE : mode);

	if (fd < 0)
		return -1;
	if ((like &&
	     (fchown(fd, like->st_uid, like->st_gid) || fchmod(fd, like->st_mode & ACCESSPERMS))) ||
	    write_all(fd, bytes, size) || fsync(fd) || rename(beside, path))
		return give_up(fd, beside);
	return fd;
}

/* The room is reserved before the first old byte is touched. */
static int overwrite(int fd, const void *bytes, size_t size, bool private)
{
	if (private && fchmod(fd, PRIVATE_MODE))
		return give_up(fd, NULL);
	if (size && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) && errno != EOPNOTSUPP)
		return give_up(fd, NULL);
	return write_all(fd, bytes, size) || ftruncate(fd, size) || fsync(fd) ? give_up(fd, NULL) :
										fd;
}

int mt_replace__write(const char *path, const void *bytes, size_t size, bool private)
{
	mode_t mode = private ? PRIVATE_MODE : 0666;
	bool is_link = g_file_test(path, G_FILE_TEST_IS_SYMLINK);
	/* The kernel follows a link, so that its rules for those in shared directories hold. */
	int fd, old = open(path, O_WRONLY | O_CLOEXEC | (is_link ? O_CREAT : 0), mode);
	g_autofree char *opened = NULL, *target = NULL;
	struct stat status;

	if (old < 0 && errno == ENOENT && !is_link)
		return write_and_rename(path, bytes, size, mode, NULL);
	if (old < 0 || fstat(old, &status))
		return give_up(old, NULL);
	opened = g_strdup_printf("/proc/self/fd/%d", old);
	target = is_link ? g_file_read_link(opened, NULL) : g_strdup(path);
	if (!target)
		return give_up(old, NULL);
	fd = write_and_rename(target, bytes, size, mode, private ? NULL : &status);
	/* The name cannot be taken over: it is a mount point, or the directory is not ours. */
	if (fd < 0 && (errno == EBUSY || errno == EACCES || errno == EPERM || errno == EROFS))
		return overwrite(old, bytes, size, private);
	give_up(old, NULL);
	return fd;
}

/* An absolute path without links, unless its directory is missing. */
static char *resolve(const char *path, int links_left)
{
	g_autofree char *parent = g_path_get_dirname(path), *name = g_path_get_basename(path);
	g_autofree char *directory = realpath(parent, NULL), *link = g_file_read_link(path, NULL);
	g_autofree char *whole =
		directory ? g_canonicalize_filename(link ?: name, directory) : g_strdup(path);

	return link && links_left ? resolve(whole, links_left - 1) : g_steal_pointer(&whole);
}

bool mt_replace__is_same(const char *path, const char *other)
{
	g_autofree char *one = resolve(path, MAX_LINKS), *two = resolve(other, MAX_LINKS);
	struct stat a, b;

	if (!stat(path, &a) && !stat(other, &b))
		return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
	return g_str_equal(one, two);
}

int mt_replace__append(int fd, const void *bytes, size_t size)
{
	off_t end = lseek(fd, 0, SEEK_END);
	int saved_errno;

	if (!write_all(fd, bytes, size))
		return 0;
	saved_errno = errno;
	if (!ftruncate(fd, end))
		errno = saved_errno;
	return -1;
}
