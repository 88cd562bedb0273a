/* SPDX-License-Identifier: GPL-2.0 */
/* The text of a stack label: the names of its frames, outermost first. */
#ifndef MT_FRAME_H
#define MT_FRAME_H

#include <glib.h>

#define MT_FRAME_SEPARATOR ";"
#define MT_FRAME_UNKNOWN   "[unknown]"
#define MT_FRAME_LOST	   "[callers lost]"
/* Templates make names of many kilobytes, which every stack through them would repeat. */
#define MT_FRAME_MAX_NAME 200

/* @name, which may be NULL, as one frame. The caller frees it. */
static inline char *mt_frame__name(const char *name)
{
	return g_strdelimit(g_strndup(name && *name ? name : MT_FRAME_UNKNOWN, MT_FRAME_MAX_NAME),
			    MT_FRAME_SEPARATOR, ':');
}

#endif
