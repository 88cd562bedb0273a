// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "base/replace.h"
#include "cmd/sink.h"

static int cannot_write(const struct mt_sink *sink)
{
	return mt_fail(MT_EXIT_FAILURE, "cannot write the report to %s: %m%s",
		       sink->path ?: "stdout",
		       errno == EPIPE ? "" : "; choose another place with -o");
}

/* A file that is named by its descriptor has a holder, who would not see one that replaced it. */
static bool is_stream(const char *path)
{
	struct stat status;

	return g_regex_match_simple("^/(dev/(fd/|std(out|err)$)|proc/)", path, G_REGEX_RAW, 0) ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode));
}

static bool shares_reader_with_stderr(int fd)
{
	struct stat one, other;

	return !fstat(fd, &one) && !fstat(STDERR_FILENO, &other) && !S_ISREG(one.st_mode) &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

int mt_sink__open(struct mt_sink *sink, const struct mt_options *options)
{
	const char *no_colour = getenv("NO_COLOR");
	struct winsize size = {};
	int fd;

	*sink = (struct mt_sink){ options->format, options->output, .own_spool.fd = -1,
				  .spool = &sink->own_spool,
				  .output.series = options->interval_ns };
	sink->replaces = sink->path && !is_stream(sink->path);
	if (sink->replaces)
		return mt_replace__check(sink->path) ? cannot_write(sink) : 0;
	fd = sink->path ? open(sink->path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC) :
			  fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (fd < 0)
		return cannot_write(sink);
	sink->own_spool.fd = fd;
	/* Else a message could land inside a line that a slow reader has taken half of. */
	if (shares_reader_with_stderr(fd))
		sink->spool = mt_diagnostics();
	if (sink->format->binary && isatty(fd))
		return mt_fail(MT_EXIT_USAGE, "--format %s is not text; give a file with -o",
			       sink->format->name);
	sink->output.colour =
		isatty(fd) && !(no_colour && *no_colour) && g_strcmp0(getenv("TERM"), "dumb") != 0;
	ioctl(fd, TIOCGWINSZ, &size);
	sink->output.columns = size.ws_col;
	return 0;
}

ssize_t mt_sink__push(struct mt_sink *sink, int timeout_ms)
{
	ssize_t put = mt_spool__push(sink->spool, timeout_ms);

	return put < 0 ? cannot_write(sink) : put;
}

static int put(struct mt_sink *sink, const char *bytes, size_t size)
{
	int *fd = &sink->own_spool.fd;
	ssize_t pushed;

	if (sink->replaces && *fd >= 0)
		return mt_replace__append(*fd, bytes, size) ? cannot_write(sink) : 0;
	if (sink->replaces) {
		*fd = mt_replace__write(sink->path, bytes, size, false);
		return *fd < 0 ? cannot_write(sink) : 0;
	}
	mt_progress_clear();
	mt_spool__add(sink->spool, bytes, size);
	pushed = mt_sink__push(sink, 0);
	return MIN(pushed, 0);
}

int mt_sink__add(struct mt_sink *sink, const struct mt_report *report)
{
	g_autofree char *bytes = NULL;
	size_t size;
	int err;

	sink->output.file = open_memstream(&bytes, &size);
	if (!sink->output.file)
		return cannot_write(sink);
	err = sink->format->print(report, &sink->output);
	if (ferror(sink->output.file) && !err)
		err = cannot_write(sink);
	fclose(g_steal_pointer(&sink->output.file));
	sink->output.printed++;
	return err ?: put(sink, bytes, size);
}

int mt_sink__print(struct mt_sink *sink, const struct mt_report *report)
{
	ssize_t result = mt_sink__add(sink, report);

	while (result >= 0 && mt_spool__backlog(sink->spool))
		result = mt_sink__push(sink, -1);
	return MIN(result, 0);
}

void mt_sink__close(struct mt_sink *sink)
{
	if (sink->format && sink->own_spool.fd >= 0)
		close(sink->own_spool.fd);
	mt_spool__clear(&sink->own_spool);
}
