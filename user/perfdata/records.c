// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "perfdata/records.h"

/* Twice the largest record, and small enough to stay in the CPU's cache. */
#define WINDOW_SIZE (128 << 10)

/* Real recordings shrink 5 to 50 times, and up to 500 times with dumps of unchanging stacks. */
#define MAX_INFLATION  2000
#define FREE_INFLATION (64 << 20)

/* More would not stay in a cache, so that it is as quick to read them again. */
#define MAX_HANDED 64

struct handed_window {
	struct mt_window window;
	__u64 offset;
};

static void open_window(struct mt_window *window)
{
	window->bytes = window->at = window->end = g_malloc(WINDOW_SIZE);
}

/* Moves what is unread to the front, and returns the room behind it. */
static size_t make_room(struct mt_window *window)
{
	size_t left = window->end - window->at;

	memmove(window->bytes, window->at, left);
	window->at = window->bytes;
	window->end = window->bytes + left;
	return WINDOW_SIZE - left;
}

void mt_records__init(struct mt_records *records, struct mt_input *input, __u64 start, __u64 limit,
		      bool big_endian)
{
	*records = (struct mt_records){
		.window = &records->file,
		.big_endian = big_endian,
		.input = input,
		.file_end = start,
		.limit = limit,
	};
	open_window(&records->file);
}

void mt_records__clear(struct mt_records *records)
{
	for (struct handed_window *handed; (handed = g_queue_pop_head(&records->handed));
	     g_free(handed))
		g_free(handed->window.bytes);
	g_queue_clear_full(&records->spare, g_free);
	g_free(records->file.bytes);
	g_free(records->inflated.bytes);
	ZSTD_freeDStream(records->zstd);
}

__u64 mt_records__offset(const struct mt_records *records)
{
	return records->file_end - (records->file.end - records->file.at);
}

static void fail(struct mt_records *records, int failure)
{
	records->failure = failure;
	records->ending = MT_ENDING_DAMAGED;
}

/* Goes on in other bytes, with what is unread. */
static void hand_over(struct mt_records *records)
{
	struct mt_records *follower = records->follower;
	struct mt_window old = records->file;
	struct handed_window handed = { old, records->file_end - (old.end - old.bytes) };
	__u8 *bytes;

	if (!follower || follower->handed.length == MAX_HANDED || old.at == old.bytes)
		return;
	g_queue_push_tail(&follower->handed, g_memdup2(&handed, sizeof(handed)));
	bytes = g_queue_pop_head(&follower->spare) ?: g_malloc(WINDOW_SIZE);
	records->file =
		(struct mt_window){ bytes, bytes, mempcpy(bytes, old.at, old.end - old.at) };
}

/* Whether it had one that reaches further than its own. */
static bool take_over(struct mt_records *records)
{
	__u64 offset = mt_records__offset(records);
	const struct handed_window *first;

	while ((first = g_queue_peek_head(&records->handed)) && first->offset <= offset) {
		g_autofree struct handed_window *handed = g_queue_pop_head(&records->handed);
		__u64 end = handed->offset + (handed->window.end - handed->window.bytes);
		bool is_further = end > records->file_end;

		g_queue_push_head(&records->spare,
				  is_further ? records->file.bytes : handed->window.bytes);
		if (!is_further)
			continue;
		records->file = handed->window;
		records->file.at = records->file.bytes + (offset - handed->offset);
		records->file_end = end;
		return true;
	}
	return false;
}

static size_t make_room_in_file(struct mt_records *records)
{
	hand_over(records);
	return make_room(&records->file);
}

static void read_more(struct mt_records *records)
{
	size_t room = make_room_in_file(records);
	ssize_t got = mt_input__read(records->input, records->file_end, records->file.end,
				     MIN(room, records->limit - records->file_end));
	bool whole = records->file.at == records->file.end &&
		     records->inflated.at == records->inflated.end;

	if (got < 0) {
		fail(records, got);
	} else if (got) {
		records->file.end += got;
		records->file_end += got;
	} else if (records->file_end > records->input->size) {
		records->ending = MT_ENDING_CUT;
	} else if (records->file_end == records->limit) {
		records->ending = whole ? MT_ENDING_CLEAN : MT_ENDING_DAMAGED;
	} else {
		records->ending =
			whole && records->limit == MT_TO_THE_END ? MT_ENDING_CLEAN : MT_ENDING_CUT;
	}
}

/* All compressed records are one zstd stream, and a record inside may straddle two of them. */
static void inflate_more(struct mt_records *records)
{
	size_t room = make_room(&records->inflated);
	ZSTD_outBuffer out = { records->inflated.end, room };

	if (ZSTD_isError(ZSTD_decompressStream(records->zstd, &out, &records->compressed))) {
		records->ending = MT_ENDING_DAMAGED;
		return;
	}
	records->inflated.end += out.pos;
	records->inflated_total += out.pos;
	if (!out.pos && records->compressed.pos == records->compressed.size)
		records->window = &records->file;
	if (records->inflated_total > FREE_INFLATION + mt_records__offset(records) * MAX_INFLATION)
		fail(records, mt_fail(MT_EXIT_FAILURE,
				      "%s unpacks to more than %d times its size, which is the "
				      "limit; record without -z",
				      records->input->name, MAX_INFLATION));
}

static void begin_inflating(struct mt_records *records, struct mt_record *record)
{
	struct mt_cursor data = record->body;

	if (record->type == MT_RECORD_COMPRESSED2)
		data = mt_cursor__part(&record->body, mt_cursor__u64(&record->body));
	if (data.overrun || records->window == &records->inflated) {
		records->ending = MT_ENDING_DAMAGED;
		return;
	}
	if (!records->zstd) {
		records->zstd = ZSTD_createDStream();
		open_window(&records->inflated);
	}
	records->compressed = (ZSTD_inBuffer){ data.at, mt_cursor__left(&data) };
	records->window = &records->inflated;
}

/* Two kinds of record are followed by data that their size leaves out. */
static void skip_payload(struct mt_records *records, const struct mt_record *record)
{
	struct mt_cursor body = record->body;
	__u64 size =
		record->type == MT_RECORD_AUXTRACE ? mt_cursor__u64(&body) : mt_cursor__u32(&body);

	records->payload = mt_records__offset(records);
	if (records->window != &records->file || size > records->limit - records->payload) {
		records->ending = MT_ENDING_DAMAGED;
	} else if (size <= (size_t)(records->file.end - records->file.at)) {
		records->file.at += size;
	} else {
		records->file.at = records->file.end = records->file.bytes;
		records->file_end = records->payload + size;
	}
}

static bool has_impossible_size(const struct mt_window *window, bool big_endian)
{
	return window->end - window->at >= (ssize_t)MT_RECORD_HEADER &&
	       mt_load(window->at + offsetof(struct perf_event_header, size), 2, big_endian) <
		       MT_RECORD_HEADER;
}

bool mt_records__next(struct mt_records *records, struct mt_record *record)
{
	while (!records->ending) {
		if (!mt_window__record(records->window, records->big_endian, record)) {
			if (has_impossible_size(records->window, records->big_endian))
				records->ending = MT_ENDING_DAMAGED;
			else if (records->window != &records->file)
				inflate_more(records);
			else if (!take_over(records))
				read_more(records);
		} else if (record->type == MT_RECORD_COMPRESSED ||
			   record->type == MT_RECORD_COMPRESSED2) {
			begin_inflating(records, record);
		} else {
			if (record->type == MT_RECORD_AUXTRACE ||
			    record->type == MT_RECORD_TRACING_DATA)
				skip_payload(records, record);
			return !records->ending;
		}
	}
	return false;
}
