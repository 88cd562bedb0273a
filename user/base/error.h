/* SPDX-License-Identifier: GPL-2.0 */
/* Failures and diagnostics. All of them go to stderr, as one line of harmless text. */
#ifndef MT_ERROR_H
#define MT_ERROR_H

#include <stdbool.h>
#include <glib.h>

enum mt_exit {
	MT_EXIT_OK,
	MT_EXIT_FAILURE,
	MT_EXIT_USAGE,
	MT_EXIT_CANNOT_SAMPLE,
	MT_EXIT_REGRESSION,
	MT_EXIT_UNDECIDED,
};

extern bool mt_verbose;

/*
 * Records what failed, why, and what to try; returns -@status. Nothing is printed until main()
 * gets the failure, so a caller may still recover. %m works, and mt_error() may be an argument.
 */
int mt_fail(enum mt_exit status, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The message of the last failure, or "". */
const char *mt_error(void);

void mt_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Only with -v. */
void mt_debug(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A line that rewrites itself, if stderr is a terminal. */
void mt_progress(const char *format, ...) G_GNUC_PRINTF(1, 2);
void mt_progress_clear(void);

/* None of these waits for stderr's reader. What it has yet to take is here. */
struct mt_spool *mt_diagnostics(void);

#endif
