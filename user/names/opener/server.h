/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the opener. Each request has a thread, which may hang for ever. */
#ifndef MT_OPENER_SERVER_H
#define MT_OPENER_SERVER_H

#include <glib.h>
#include "names/opener/protocol.h"

struct mt_handle;

struct mt_job {
	struct mt_handle *handle, *root_handle;
	int socket;   /* that came with the request, or -1 */
	int reply_fd; /* or -1 */
	struct mt_opener_reply reply;
	struct mt_opener_request request;
};

/* These three are for the thread that reads requests, in their order. */
struct mt_handle *mt_handle__get(__u64 id, bool create);
struct mt_handle *mt_handle__remove(__u64 id);
void mt_handles__close_all(void);
void mt_handle__unref(struct mt_handle *handle);

/* One for each enum mt_opener_op. Each returns whether it succeeded. */
bool mt_job__stat(struct mt_job *job);
bool mt_job__is_mapped(struct mt_job *job);
bool mt_job__is_recorded(struct mt_job *job);
bool mt_job__send_file(struct mt_job *job);
bool mt_job__send_memory(struct mt_job *job);
bool mt_job__maps(struct mt_job *job);
bool mt_job__heap_start(struct mt_job *job);
bool mt_job__word(struct mt_job *job);
bool mt_job__page_entry(struct mt_job *job);
bool mt_job__gauge(struct mt_job *job);
bool mt_job__nodes(struct mt_job *job);
bool mt_job__containers(struct mt_job *job);

#endif
