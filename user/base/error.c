// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include "base/error.h"
#include "base/spool.h"
#include "base/text.h"

#define MESSAGE_MAX 2048
#define BACKLOG_MAX (1 << 20)

bool mt_verbose;
static char last_error[MESSAGE_MAX];
static bool progress_shown;
static struct mt_spool diagnostics = { STDERR_FILENO };

int mt_fail(enum mt_exit status, const char *format, ...)
{
	char message[MESSAGE_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	g_strlcpy(last_error, message, sizeof(last_error));
	return -(int)status;
}

const char *mt_error(void)
{
	return last_error;
}

static void put(const char *text)
{
	int saved_errno = errno;

	if (mt_spool__backlog(&diagnostics) < BACKLOG_MAX)
		mt_spool__add(&diagnostics, text, strlen(text));
	mt_spool__push(&diagnostics, 0);
	errno = saved_errno;
}

struct mt_spool *mt_diagnostics(void)
{
	return &diagnostics;
}

G_GNUC_PRINTF(2, 0) static void say(const char *end, const char *format, va_list args)
{
	g_autofree char *text = NULL, *line = NULL;
	char message[MESSAGE_MAX];

	vsnprintf(message, sizeof(message), format, args);
	text = mt_text__printable(message);
	mt_progress_clear();
	line = g_strconcat("memtrace: ", text, end, NULL);
	put(line);
}

void mt_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("\n", format, args);
	va_end(args);
}

void mt_debug(const char *format, ...)
{
	va_list args;

	if (!mt_verbose)
		return;
	va_start(args, format);
	say("\n", format, args);
	va_end(args);
}

void mt_progress(const char *format, ...)
{
	va_list args;

	if (!isatty(STDERR_FILENO) || mt_spool__backlog(&diagnostics))
		return;
	va_start(args, format);
	say("", format, args);
	va_end(args);
	progress_shown = true;
}

void mt_progress_clear(void)
{
	if (progress_shown)
		put("\r\033[K");
	progress_shown = false;
}
