/* SPDX-License-Identifier: GPL-2.0 */
/* Where reports go: stdout, or the file of -o. */
#ifndef MT_SINK_H
#define MT_SINK_H

#include "cmd/options.h"

struct mt_sink {
	const struct mt_format *format;
	const char *path;
	bool created;
	struct mt_output output;
};

/* Finds out now whether the file can be written, but leaves its contents until the first report. */
int mt_sink__open(struct mt_sink *sink, const struct mt_options *options);
int mt_sink__print(struct mt_sink *sink, const struct mt_report *report);
/* Also for one that failed to open, or is all zeros. */
void mt_sink__close(struct mt_sink *sink);

typedef struct mt_sink MtSink;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MtSink, mt_sink__close)

#endif
