/* SPDX-License-Identifier: GPL-2.0 */
/* Our end of the unprivileged child that parses ELF and DWARF. */
#ifndef MT_READER_H
#define MT_READER_H

#include "names/helper.h"
#include "names/object.h"
#include "names/request.h"

struct mt_reader {
	struct mt_helper child;
	__u64 cpu_ns;	    /* spent on requests */
	bool was_asked;	    /* in this period */
	__u64 next_look_ns; /* at whether it must give back what it has borrowed */
	int spawn_error;
};

/* Before sampling begins. The first request would do that too. */
void mt_reader__start(struct mt_reader *reader);
/*
 * About @files, by role. Returns 0, or ENOENT if the main one cannot be opened, or ETIMEDOUT if
 * something hangs, or EIO if the child crashed or met a limit, or ENOMEM if that may have been the
 * bound on memory. The next request starts another.
 */
int mt_reader__ask(struct mt_reader *reader, struct mt_request *request,
		   struct mt_object *const files[MT_NR_FILES], GVariant **variant);
/* The largest heap that a child could have now. */
size_t mt_reader__most_bytes(const struct mt_reader *reader);
/* Ends a child that has borrowed memory, if others need it now. It may be awaited. */
void mt_reader__reclaim(struct mt_reader *reader);
/* Makes the child let go of the file and its debug files. */
void mt_reader__close(struct mt_reader *reader, const struct mt_object *file);
/* Notes the child's peak. Ends it if it is idle or old: it holds on to files. */
void mt_reader__end_period(struct mt_reader *reader);

/* The child's argv[0]. It is defined there, so that whatever links this links the child too. */
extern const char mt_reader_name[];

#endif
