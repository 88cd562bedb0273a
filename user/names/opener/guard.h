/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps more threads from following one that hangs in a file system, or on a process's locks. */
#ifndef MT_OPENER_GUARD_H
#define MT_OPENER_GUARD_H

#include <stdbool.h>
#include <glib.h>

typedef struct mt_guard MtGuard;

/* The text names what may hang. NULL if another thread has been in there for long. */
struct mt_guard *mt_guard__enter(const char *format, ...) G_GNUC_PRINTF(1, 2);
void mt_guard__leave(struct mt_guard *guard);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtGuard, mt_guard__leave)

#define mt_guard__process(pid) mt_guard__enter("process %u", pid)

/* Whether this thread was turned away since the last call. */
bool mt_guard__was_refused(void);

#endif
