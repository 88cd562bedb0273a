// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "profile/frame.h"

/* Templates make names of many kilobytes, which every stack through them would repeat. */
#define LONG_NAME 60
#define MAX_NAME  200

/* Not so in operator<, nor in Rust's <T as Trait>::f. */
static gboolean takes_arguments(const GString *name)
{
	return name->len &&
	       (g_ascii_isalnum(name->str[name->len - 1]) || name->str[name->len - 1] == '_') &&
	       !g_str_has_suffix(name->str, "operator");
}

static GString *without_template_arguments(const char *name)
{
	GString *brief = g_string_new(NULL);

	for (unsigned int depth = 0; *name; name++) {
		if (depth) {
			depth += (*name == '<') - (*name == '>' && name[-1] != '-');
		} else if (*name == '<' && takes_arguments(brief)) {
			g_string_append(brief, "<...>");
			depth = 1;
		} else {
			g_string_append_c(brief, *name);
		}
	}
	return brief;
}

char *mt_frame__name(const char *name)
{
	GString *frame;

	name = name && *name ? name : MT_FRAME_UNKNOWN;
	frame = strlen(name) > LONG_NAME ? without_template_arguments(name) : g_string_new(name);
	/* The end is what tells the methods of one class apart. */
	if (frame->len > MAX_NAME)
		g_string_overwrite(g_string_erase(frame, 0, frame->len - MAX_NAME), 0, "...");
	return g_strdelimit(g_string_free(frame, FALSE), MT_FRAME_SEPARATOR, ':');
}
