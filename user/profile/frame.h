/* SPDX-License-Identifier: GPL-2.0 */
/* The text of a stack label: the names of its frames, outermost first. */
#ifndef MT_FRAME_H
#define MT_FRAME_H

#include <glib.h>

#define MT_FRAME_SEPARATOR ";"
#define MT_FRAME_UNKNOWN   "[unknown]"
#define MT_FRAME_DEEPER	   "[more callers]"
#define MT_FRAME_LOST	   "[callers lost]"

/* @name, which may be NULL, as one frame. The caller frees it. */
char *mt_frame__name(const char *name);

#endif
