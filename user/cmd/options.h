/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. */
#ifndef MT_OPTIONS_H
#define MT_OPTIONS_H

#include "capture/capture.h"
#include "format/format.h"
#include "profile/history/reader.h"
#include "view/view.h"

/* A command refuses, by name, an option of a kind that it does not take. */
enum mt_option_kind {
	MT_TAKES_DURATION = 1 << 0,
	MT_TAKES_INTERVAL = 1 << 1,
	MT_TAKES_TARGET = 1 << 2,
	MT_TAKES_SOURCE = 1 << 3, /* and its rate */
	MT_TAKES_TYPE = 1 << 4,
	MT_TAKES_COMMAND = 1 << 5,
	MT_TAKES_BY = 1 << 6,
	MT_TAKES_TOP = 1 << 7,
	MT_TAKES_OUTPUT = 1 << 8, /* and its format */
	MT_TAKES_SAVE = 1 << 12,
	MT_TAKES_GATES = 1 << 13,
	MT_TAKES_SERVER = 1 << 14,
	MT_TAKES_INPUT = 1 << 15,
	MT_TAKES_RANGE = 1 << 16,
	MT_TAKES_DOCTOR = 1 << 20,
};

#define MT_TAKES_SAMPLING                                                            \
	(MT_TAKES_DURATION | MT_TAKES_INTERVAL | MT_TAKES_TARGET | MT_TAKES_SOURCE | \
	 MT_TAKES_TYPE | MT_TAKES_COMMAND)

struct mt_options {
	const struct mt_command *command;
	const struct mt_view *view; /* for the command that reports */
	GPtrArray *operands;	    /* the words after the command's name */
	char **workload;	    /* what follows --, or NULL */
	GPtrArray *given;	    /* the options that were used */

	__u64 duration_ns, interval_ns; /* or 0 */
	struct mt_capture_options capture;
	struct mt_request request;
	const struct mt_format *format;
	const char *output; /* or NULL for stdout */
	const char *sysroot, *dump, *bug_report;
	bool verify;
	GPtrArray *inputs;     /* the paths of -i, or NULL */
	const char *save;      /* or NULL */
	GPtrArray *gates;      /* the texts of --fail-on, or NULL */
	__u64 operations[2];   /* of --ops, or zeros */
	struct mt_range range; /* of a history */
	__u64 at_ns;	       /* or 0 */

	/* For serve; NULL or 0 for its defaults. */
	const char *listen;
	unsigned int max_cgroups;
	__u64 expiry_ns;
	const char *history;
	__u64 period_ns, history_bytes;
};

int mt_options__parse(struct mt_options *options, int argc, char **argv);
void mt_options__clear(struct mt_options *options);
/* Fails if an option of one of @kinds was given: "--pid makes no sense with @what". */
int mt_options__refuse(const struct mt_options *options, unsigned int kinds, const char *what);
/* No tallies yet, but what the options say about gathering. Unref its tallies. */
struct mt_needs mt_options__needs(const struct mt_options *options);

#endif
