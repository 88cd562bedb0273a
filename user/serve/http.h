/* SPDX-License-Identifier: GPL-2.0 */
/* An HTTP server that never blocks, and so can share its thread with sampling. */
#ifndef MT_HTTP_H
#define MT_HTTP_H

#include <stdbool.h>
#include "base/util.h"

struct mt_http;

struct mt_page {
	const char *path, *type;
	/* Appends the body, and returns the HTTP status. */
	unsigned int (*write)(void *context, GString *body);
	const char *header; /* optional: it is only for requests that have this one */
};

/* @where is ADDRESS:PORT; a part that is left out is the default. @pages ends with a NULL path. */
int mt_http__listen(const char *where, const struct mt_page *pages, void *context,
		    struct mt_http **result);
void mt_http__free(struct mt_http *http);

/* ADDRESS:PORT, in numbers. */
const char *mt_http__address(const struct mt_http *http);
/* Call mt_http__work() when the descriptor is readable, and at this time at the latest. */
int mt_http__fd(const struct mt_http *http);
__u64 mt_http__due_ns(const struct mt_http *http);
/* It does nothing while a page is being written. */
void mt_http__work(struct mt_http *http);

#endif
