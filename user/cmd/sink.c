// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include "base/error.h"
#include "cmd/sink.h"

static int cannot_write(const struct mt_sink *sink)
{
	return mt_fail(MT_EXIT_FAILURE, "cannot write the report to %s: %m%s",
		       sink->path ?: "stdout",
		       errno == EPIPE ? "" : "; choose another place with -o");
}

int mt_sink__open(struct mt_sink *sink, const struct mt_options *options)
{
	const char *no_colour = getenv("NO_COLOR");
	int fd;

	*sink = (struct mt_sink){ options->format, options->output,
				  .output.series = options->interval_ns };
	if (sink->path) {
		fd = open(sink->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		sink->created = fd >= 0;
		if (fd < 0 && errno == EEXIST)
			fd = open(sink->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	} else {
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	}
	if (fd < 0 || !(sink->output.file = fdopen(fd, "w")))
		return cannot_write(sink);
	if (sink->format->binary && isatty(fd))
		return mt_fail(MT_EXIT_USAGE, "--format %s is not text; give a file with -o",
			       sink->format->name);
	sink->output.colour =
		isatty(fd) && !(no_colour && *no_colour) && g_strcmp0(getenv("TERM"), "dumb") != 0;
	return 0;
}

int mt_sink__print(struct mt_sink *sink, const struct mt_report *report)
{
	FILE *file = sink->output.file;
	int err;

	mt_progress_clear();
	/* EINVAL: it is a device or a pipe, with nothing to empty. */
	if (sink->path && !sink->output.printed && ftruncate(fileno(file), 0) && errno != EINVAL)
		return cannot_write(sink);
	err = sink->format->print(report, &sink->output);
	if (err)
		return err;
	sink->output.printed++;
	return fflush(file) || ferror(file) ? cannot_write(sink) : 0;
}

void mt_sink__close(struct mt_sink *sink)
{
	if (sink->output.file)
		fclose(sink->output.file);
	if (sink->created && !sink->output.printed)
		unlink(sink->path);
}
