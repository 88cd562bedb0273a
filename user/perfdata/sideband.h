/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records about tasks, mappings and cgroups. perf writes each CPU's records in a batch, so they
 * wait here until they can be applied in time order.
 */
#ifndef MT_PERFDATA_SIDEBAND_H
#define MT_PERFDATA_SIDEBAND_H

#include "gather/gather.h"
#include "perfdata/filter.h"
#include "perfdata/threads.h"

struct mt_sideband {
	const struct mt_header *header;
	struct mt_gather *gather;
	struct mt_filter *filter; /* or NULL */
	struct mt_threads *threads;
	GSequence *queue;
	size_t queued_bytes;
	__u64 added;
	__u64 due_ns;	  /* the time of the first in the queue, or all ones */
	__u64 applied;	  /* since the last time that anything was forgotten */
	__u64 name_bytes; /* of cgroups and build-ids, which are never forgotten */
	bool is_64_bit;	  /* the recorded kernel, if its mapping has a build-id */
	int failure;
};

/* Takes @filter. */
void mt_sideband__init(struct mt_sideband *sideband, const struct mt_header *header,
		       struct mt_gather *gather, struct mt_filter *filter);
void mt_sideband__clear(struct mt_sideband *sideband);

/* Whether the report has a use for records of this type. */
bool mt_sideband__wants(const struct mt_sideband *sideband, __u32 type);
/* Queues a record for its own time, or for @time_ns unless that is 0. */
void mt_sideband__add(struct mt_sideband *sideband, const struct mt_record *record, __u64 time_ns);
/* Applies the queued records up to and including that time. */
void mt_sideband__advance(struct mt_sideband *sideband, __u64 time_ns);
/* No sample will be earlier. */
void mt_sideband__forget(struct mt_sideband *sideband, __u64 before_ns);

#endif
