// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include "base/file.h"

G_GNUC_PRINTF(1, 0) static char *read_text(const char *path_format, va_list args)
{
	g_autofree char *path = g_strdup_vprintf(path_format, args);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

char *mt_file__text(const char *path_format, ...)
{
	va_list args;
	char *text;

	va_start(args, path_format);
	text = read_text(path_format, args);
	va_end(args);
	return text;
}

long long mt_file__number(long long otherwise, const char *path_format, ...)
{
	g_autofree char *text = NULL;
	long long number;
	va_list args;
	char *end;

	va_start(args, path_format);
	text = read_text(path_format, args);
	va_end(args);
	if (!text)
		return otherwise;
	number = g_ascii_strtoll(text, &end, 10);
	return end == text ? otherwise : number;
}
