/* SPDX-License-Identifier: GPL-2.0 */
/* Where reports go: stdout, or the file of -o. */
#ifndef MT_SINK_H
#define MT_SINK_H

#include "base/spool.h"
#include "cmd/options.h"

struct mt_sink {
	const struct mt_format *format;
	const char *path;
	bool replaces; /* it is a regular file, which the first report replaces */
	struct mt_spool own_spool;
	struct mt_spool *spool; /* that, or the one of the diagnostics */
	struct mt_output output;
};

/* Finds out now whether the file can be written, but leaves its contents until the first report. */
int mt_sink__open(struct mt_sink *sink, const struct mt_options *options);
/* Waits for the reader. */
int mt_sink__print(struct mt_sink *sink, const struct mt_report *report);
/* Does not: what it has yet to take stays in the spool, for mt_sink__push(). */
int mt_sink__add(struct mt_sink *sink, const struct mt_report *report);
/* As mt_spool__push(), but with a failure in place of -1. */
ssize_t mt_sink__push(struct mt_sink *sink, int timeout_ms);
/* Also for one that failed to open, or is all zeros. */
void mt_sink__close(struct mt_sink *sink);

typedef struct mt_sink MtSink;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MtSink, mt_sink__close)

#endif
