/* SPDX-License-Identifier: GPL-2.0 */
/* The records of a perf.data file one after another, compressed or not. */
#ifndef MT_PERFDATA_RECORDS_H
#define MT_PERFDATA_RECORDS_H

#include <linux/perf_event.h>
#include <zstd.h>
#include "base/cursor.h"
#include "base/input.h"

/* The records that older headers lack, and from 64 on those that perf adds to the kernel's. */
enum {
	MT_RECORD_CALLCHAIN_DEFERRED = 22,
	MT_RECORD_ATTR = 64,
	MT_RECORD_TRACING_DATA = 66,
	MT_RECORD_BUILD_ID = 67,
	MT_RECORD_FINISHED_ROUND = 68,
	MT_RECORD_AUXTRACE_INFO = 70,
	MT_RECORD_AUXTRACE = 71,
	MT_RECORD_TIME_CONV = 79,
	MT_RECORD_FEATURE = 80,
	MT_RECORD_COMPRESSED = 81,
	MT_RECORD_FINISHED_INIT = 82,
	MT_RECORD_COMPRESSED2 = 83,
};

#define MT_RECORD_HEADER sizeof(struct perf_event_header)
#define MT_TO_THE_END	 (~0ULL)

struct mt_record {
	__u32 type;
	__u16 misc;
	struct mt_cursor body; /* valid until the next record is read */
};

struct mt_window {
	__u8 *bytes, *at, *end;
};

enum mt_ending {
	MT_ENDING_NOT_YET,
	MT_ENDING_CLEAN,
	MT_ENDING_CUT,
	MT_ENDING_DAMAGED,
};

struct mt_records {
	struct mt_window *window; /* whichever of these two the next record is in */
	struct mt_window file, inflated;
	bool big_endian;
	struct mt_input *input;
	__u64 file_end; /* the offset of file.end */
	__u64 limit;
	__u64 payload; /* the offset of the data that follows the last AUXTRACE record */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer compressed;
	__u64 inflated_total;
	enum mt_ending ending;
	int failure;
	/* One that reads the same records later, and gets the windows that this one has left. */
	struct mt_records *follower;
	GQueue handed; /* those that it got; see records.c */
	GQueue spare;  /* the bytes of those that it has left in turn */
};

/* For the records from offset @start to @limit, which may be MT_TO_THE_END. */
void mt_records__init(struct mt_records *records, struct mt_input *input, __u64 start, __u64 limit,
		      bool big_endian);
void mt_records__clear(struct mt_records *records);

typedef struct mt_records MtRecords;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MtRecords, mt_records__clear)

/* How far the file has been read. */
__u64 mt_records__offset(const struct mt_records *records);

/* Takes the next record from @window if all of it is there. */
static inline bool mt_window__record(struct mt_window *window, bool big_endian,
				     struct mt_record *record)
{
	size_t left = window->end - window->at, size;

	if (left < MT_RECORD_HEADER)
		return false;
	size = mt_load(window->at + offsetof(struct perf_event_header, size), 2, big_endian);
	if (size < MT_RECORD_HEADER || size > left)
		return false;
	record->type = mt_load(window->at, 4, big_endian);
	record->misc =
		mt_load(window->at + offsetof(struct perf_event_header, misc), 2, big_endian);
	record->body =
		mt_cursor(window->at + MT_RECORD_HEADER, size - MT_RECORD_HEADER, big_endian);
	window->at += size;
	return true;
}

/* Returns false after the last record. Then ending and failure say why. */
bool mt_records__next(struct mt_records *records, struct mt_record *record);

/*
 * Nearly all records are samples, so loops over them work on a copy of *records->window that stays
 * in registers. This takes the next record from that copy if it is a sample.
 */
static inline bool mt_window__sample(struct mt_window *window, bool big_endian,
				     struct mt_record *record)
{
	if (window->end - window->at < (ssize_t)MT_RECORD_HEADER ||
	    mt_load(window->at, 4, big_endian) != PERF_RECORD_SAMPLE)
		return false;
	return mt_window__record(window, big_endian, record);
}

#endif
