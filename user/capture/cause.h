/* SPDX-License-Identifier: GPL-2.0 */
/* Why the kernel refused to let us sample, and what would help. */
#ifndef MT_CAUSE_H
#define MT_CAUSE_H

#include <glib.h>

/* Fails with MT_EXIT_CANNOT_SAMPLE: what failed, the likely cause of @error, and the next step. */
int mt_cause__fail(int error, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
