/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Our end of the opener, the helper that does whatever a target could make hang: every call on its
 * file systems, and on the parts of /proc that take its locks. It starts with the first request.
 */
#ifndef MT_OPENER_H
#define MT_OPENER_H

#include <stddef.h>
#include "names/container.h"
#include "names/maps.h"
#include "names/opener/protocol.h"

/* For calls that can be put off or left out: after a burst, they get a tenth of the time. */
struct mt_patience {
	__u64 paid_ns; /* for waits, which may run ahead of the clock */
};

bool mt_patience__lasts(const struct mt_patience *patience);
/* For a wait that has just ended. */
void mt_patience__spend(struct mt_patience *patience, __u64 began_ns);

/*
 * A request with that op and with @text, if any, as its data. There is only one, so it must be
 * sent before the next call here.
 */
struct mt_opener_request *mt_opener__begin(enum mt_opener_op op, const char *text);
void mt_opener__add(struct mt_opener_request *request, const void *data, size_t size);
/* Sends it without waiting for the work. */
void mt_opener__post(struct mt_opener_request *request);
/* Sends it with @socket, unless that is -1. The reply is valid until the next call. */
const struct mt_opener_reply *mt_opener__call(struct mt_opener_request *request, int socket);
/* The handle of an MT_OPENER_HOLD that has failed, or 0. */
__u64 mt_opener__next_failure(void);
/* Both start it ahead of the first request. The first returns 0 or an errno; the second waits. */
int mt_opener__spawn(void);
void mt_opener__start(void);
/* Ends it, which releases all files. */
void mt_opener__stop(void);
/* What could not be read since the last call, as a sentence; or NULL. The caller frees it. */
char *mt_opener__take_note(void);

/* As mt_maps__read(), but the program is only a file name. False if the process is blocked. */
bool mt_opener__maps(struct mt_maps *maps, __u32 pid, bool with_data, __u64 *cpu_ns);
/* 0 if it is unknown. */
__u64 mt_opener__heap_start(__u32 pid);
/* An aligned word of ordinary memory that is present. */
bool mt_opener__word(__u32 pid, __u64 address, __u64 *word);
/* From /proc/PID/pagemap; 0 if it is unknown. */
__u64 mt_opener__page_entry(__u32 pid, __u64 address);
/* The one at @index in mt_locking_gauges, or NAN. */
double mt_opener__gauge(__u32 pid, unsigned int index);
/* The NUMA nodes of up to MT_MAX_PAGES addresses; negative where unknown. */
void mt_opener__nodes(__u32 pid, const __u64 *addresses, unsigned int count, int *nodes);
/* As mt_container__identify() on this machine, for as many as it returns: the first at least. */
unsigned int mt_opener__containers(struct mt_container *containers, const char *const *cgroup_paths,
				   unsigned int count);
/* Sends @message to a helper, with /proc/PID/mem, pagemap and maps, all read-only. */
bool mt_opener__send_memory(__u32 pid, int socket, const void *message, size_t size);

#endif
