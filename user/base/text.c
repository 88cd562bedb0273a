// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include "base/text.h"

static gboolean moves_or_hides_text(gunichar c)
{
	GUnicodeType type = g_unichar_type(c);

	return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
	       type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *mt_text__printable(const char *bytes)
{
	g_autofree char *valid = g_utf8_make_valid(bytes, -1);
	GString *text = g_string_new(NULL);

	for (const char *p = valid; *p; p = g_utf8_next_char(p)) {
		gunichar c = g_utf8_get_char(p);

		if (moves_or_hides_text(c))
			g_string_append_printf(text, c < 0x100 ? "\\x%02x" : "\\u%04x", c);
		else
			g_string_append_unichar(text, c);
	}
	return g_string_free(text, FALSE);
}

char *mt_text__count(__u64 count)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%llu", (unsigned long long)count);
	for (gssize at = (gssize)text->len - 3; at > 0; at -= 3)
		g_string_insert_c(text, at, ',');
	return g_string_free(text, FALSE);
}

char *mt_text__bytes(__u64 bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double size = bytes;
	unsigned int unit = 0;

	for (; size >= 1024; size /= 1024)
		unit++;
	return g_strdup_printf("%.*f %s", size < 10 && size != (int)size, size, units[unit]);
}
