/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of sample records, and of the identifying words that end the kernel's other records.
 */
#ifndef MT_PERFDATA_SAMPLE_H
#define MT_PERFDATA_SAMPLE_H

#include "perfdata/header.h"

/* Sets the offsets and sizes from the attr's sample_type. */
void mt_attr__lay_out(struct mt_attr *attr);

/* Where the words of one sample are: word w is at its part's base plus the attr's offsets[w]. */
struct mt_sample_parts {
	const __u8 *head, *middle, *tail;
	struct mt_cursor chain; /* the call chain's addresses, innermost first */
};

/* For an attr that varies. Returns false if the record is too short. */
bool mt_attr__find_parts(const struct mt_attr *attr, struct mt_cursor body,
			 struct mt_sample_parts *parts);

struct mt_sample_id {
	const struct mt_attr *attr;
	__u64 time_ns; /* 0 if the record has none */
	__u32 pid, tid, cpu;
};

/* Takes the identifying words off the end of a record that is no sample. */
struct mt_sample_id mt_header__take_sample_id(const struct mt_header *header,
					      struct mt_cursor *body);

#endif
