// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "base/input.h"

#define RELEASE_STEP   (8 << 20)
#define CHECKSUM_BYTES (256 << 10)

static int begin_copy(struct mt_input *input)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *path = NULL;

	input->is_copy = TRUE;
	input->pipe = input->fd;
	input->fd = g_file_open_tmp("memtrace-XXXXXX", &path, &error);
	if (input->fd < 0)
		return mt_fail(MT_EXIT_FAILURE,
			       "cannot buffer %s: %s; set TMPDIR to a writable directory",
			       input->name, error->message);
	unlink(path);
	return 0;
}

int mt_input__open(const char *path, struct mt_input **result)
{
	g_autoptr(MtInput) input = g_new0(struct mt_input, 1);
	gboolean is_stdin = !strcmp(path, "-");
	g_autofree char *header = g_build_filename(path, "data", NULL);
	struct stat status;
	int err;

	input->is_in_directory = !is_stdin && g_file_test(header, G_FILE_TEST_IS_REGULAR);
	if (input->is_in_directory)
		path = header;
	input->name = g_strdup(is_stdin ? "standard input" : path);
	input->pipe = -1;
	input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			       open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input->fd < 0 || fstat(input->fd, &status))
		return mt_fail(MT_EXIT_FAILURE, "cannot open %s: %m%s", input->name,
			       errno == EACCES ? "; such files are private, so use sudo" : "");
	if (S_ISDIR(status.st_mode))
		return mt_fail(MT_EXIT_FAILURE,
			       "%s is a directory; give a perf.data file or a saved profile",
			       input->name);
	if (isatty(input->fd))
		return mt_fail(
			MT_EXIT_FAILURE,
			"%s is a terminal; give a file, or pipe in the output of perf record -o -",
			input->name);
	if (S_ISREG(status.st_mode))
		input->size = status.st_size;
	else if ((err = begin_copy(input)))
		return err;
	*result = g_steal_pointer(&input);
	return 0;
}

void mt_input__free(struct mt_input *input)
{
	if (!input)
		return;
	if (input->fd >= 0)
		close(input->fd);
	if (input->pipe >= 0)
		close(input->pipe);
	g_free(input->name);
	g_free(input);
}

static int copy_more(struct mt_input *input)
{
	char bytes[1 << 16];
	ssize_t got = TEMP_FAILURE_RETRY(read(input->pipe, bytes, sizeof(bytes)));

	if (got < 0)
		return mt_fail(MT_EXIT_FAILURE, "cannot read %s: %m", input->name);
	if (!got) {
		close(input->pipe);
		input->pipe = -1;
	}
	for (ssize_t done = 0, put; done < got; done += put) {
		put = write(input->fd, bytes + done, got - done);
		if (put < 0)
			return mt_fail(
				MT_EXIT_FAILURE,
				"cannot buffer %s in %s: %m; set TMPDIR to a directory with room",
				input->name, g_get_tmp_dir());
	}
	input->size += got;
	return 0;
}

ssize_t mt_input__read(struct mt_input *input, __u64 offset, void *bytes, size_t size)
{
	ssize_t got;
	int err;

	while (input->pipe >= 0 && (input->size < offset || input->size - offset < size))
		if ((err = copy_more(input)))
			return err;
	if (offset >= input->size)
		return 0;
	got = pread(input->fd, bytes, MIN(size, input->size - offset), offset);
	return got < 0 ? mt_fail(MT_EXIT_FAILURE, "cannot read %s: %m", input->name) : got;
}

int mt_input__checksum(struct mt_input *input, __u64 *checksum)
{
	g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
	g_autofree __u8 *start = g_malloc(CHECKSUM_BYTES);
	ssize_t got = mt_input__read(input, 0, start, CHECKSUM_BYTES);

	if (got < 0)
		return got;
	g_checksum_update(md5, start, got);
	g_checksum_get_digest(md5, start, &(gsize){ CHECKSUM_BYTES });
	memcpy(checksum, start, sizeof(*checksum));
	return 0;
}

void mt_input__release(struct mt_input *input, __u64 offset)
{
	if (!input->is_copy || offset < input->released + RELEASE_STEP)
		return;
	/* Where the file system cannot, the copy only takes more room. */
	fallocate(input->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, input->released,
		  offset - input->released);
	input->released = offset;
}
