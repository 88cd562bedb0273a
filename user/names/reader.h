/* SPDX-License-Identifier: GPL-2.0 */
/* Our end of the unprivileged child that parses ELF and DWARF. */
#ifndef MT_READER_H
#define MT_READER_H

#include <stdbool.h>
#include <glib.h>
#include "names/helper.h"
#include "names/request.h"

struct mt_reader {
	struct mt_helper child;
	__u64 cpu_ns;	/* spent on requests */
	bool was_asked; /* in this period */
	int spawn_error;
};

/* NULL if the child crashed or met a limit. The next request starts another. */
GVariant *mt_reader__ask(struct mt_reader *reader, const struct mt_request *request,
			 const int *fds);
/* Notes the child's peak. Ends it if it is idle, large or old: it holds on to files. */
void mt_reader__end_period(struct mt_reader *reader);

/* What all children have spent on replies, which is part of memtrace's overhead. */
extern __u64 mt_readers_cpu_ns;

/* The child's argv[0]. It is defined there, so that whatever links this links the child too. */
extern const char mt_reader_name[];

#endif
