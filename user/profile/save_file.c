// SPDX-License-Identifier: GPL-2.0
/* Which files a profile may replace, and how it does. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "base/replace.h"
#include "profile/saved.h"

/* An empty file holds nothing to lose, and is what mktemp gives a script. */
static int refuse_other_contents(const char *path)
{
	char magic[sizeof(MT_SAVED_MAGIC) - 1];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, magic, sizeof(magic));
	int err = 0;

	if (got < 0)
		err = mt_fail(MT_EXIT_FAILURE, "cannot save to %s: %m; give another name", path);
	else if (memcmp(magic, MT_SAVED_MAGIC, got) != 0)
		err = mt_fail(MT_EXIT_FAILURE,
			      "cannot save to %s: it holds something other than a profile; give "
			      "another name, or remove it",
			      path);
	if (fd >= 0)
		close(fd);
	return err;
}

int mt_profile__check_path(const char *path)
{
	struct stat status;
	bool exists = !lstat(path, &status);

	if (!*path || !strcmp(path, "-") || (exists && !S_ISREG(status.st_mode)))
		return mt_fail(
			MT_EXIT_FAILURE,
			"cannot save to '%s': it is not a regular file; give the name of one",
			path);
	if (mt_replace__check(path))
		return mt_fail(MT_EXIT_FAILURE,
			       "cannot save to %s: %m; choose a place that you can write to", path);
	return exists ? refuse_other_contents(path) : 0;
}

int mt_profile__write_file(const char *path, const void *bytes, size_t size)
{
	int fd = mt_profile__check_path(path);

	if (fd)
		return fd;
	fd = mt_replace__write(path, bytes, size, true);
	if (fd < 0)
		return mt_fail(MT_EXIT_FAILURE, "cannot save to %s: %m", path);
	close(fd);
	return 0;
}
