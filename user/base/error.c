// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include "base/error.h"
#include "base/text.h"

#define MESSAGE_MAX 2048

bool mt_verbose;
static char last_error[MESSAGE_MAX];
static bool progress_shown;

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

G_GNUC_PRINTF(2, 0) static void say(const char *end, const char *format, va_list args)
{
	g_autofree char *text = NULL;
	char message[MESSAGE_MAX];

	vsnprintf(message, sizeof(message), format, args);
	text = mt_text__printable(message);
	mt_progress_clear();
	fprintf(stderr, "memtrace: %s%s", text, end);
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

	if (!isatty(STDERR_FILENO))
		return;
	va_start(args, format);
	say("", format, args);
	va_end(args);
	progress_shown = true;
}

void mt_progress_clear(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}
