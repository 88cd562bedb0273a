// SPDX-License-Identifier: GPL-2.0
/* Turns sample records into samples for the shared accounting. This is the hot loop of a replay. */
#include "gather/pending.h"
#include "perfdata/deferred.h"
#include "perfdata/replay.h"
#include "perfdata/sample.h"
#include "stack.h"

#define HOT static inline __attribute__((always_inline))

static const __u8 marks_of_mode[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
	[PERF_RECORD_MISC_KERNEL] = MT_MARK_KERNEL,
	[PERF_RECORD_MISC_HYPERVISOR] = MT_MARK_KERNEL,
	[PERF_RECORD_MISC_GUEST_KERNEL] = MT_MARK_GUEST | MT_MARK_KERNEL,
	[PERF_RECORD_MISC_GUEST_USER] = MT_MARK_GUEST,
};

/* Or NULL. */
HOT struct mt_attr *attr_of(struct mt_replay *replay, const struct mt_cursor *body, bool big_endian)
{
	__typeof__(*replay->ids) *cached;
	__u64 id;

	if (replay->id_offset < 0)
		return replay->header.attrs->pdata[0];
	if (G_UNLIKELY(mt_cursor__left(body) < replay->id_offset + sizeof(id)))
		return NULL;
	id = mt_load(body->at + replay->id_offset, sizeof(id), big_endian);
	cached = &replay->ids[id % MT_ID_CACHE];
	if (G_UNLIKELY(cached->id != id) || G_UNLIKELY(!cached->attr)) {
		cached->id = id;
		cached->attr = mt_header__attr(&replay->header, id);
	}
	return cached->attr;
}

struct view {
	const struct mt_attr *attr;
	struct mt_sample_parts parts;
	bool big_endian;
};

/* @size bytes from byte @skip of a word on. */
HOT __u64 piece(const struct view *view, enum mt_word word, size_t skip, size_t size,
		__u64 otherwise)
{
	const __u8 *base = word < MT_WORD_WEIGHT    ? view->parts.head :
			   word < MT_WORD_PHYS_ADDR ? view->parts.middle :
						      view->parts.tail;
	int offset = view->attr->offsets[word];

	return G_UNLIKELY(offset < 0) ? otherwise :
					mt_load(base + offset + skip, size, view->big_endian);
}

HOT __u64 whole(const struct view *view, enum mt_word word, __u64 otherwise)
{
	return piece(view, word, 0, sizeof(__u64), otherwise);
}

HOT void read_amounts(struct mt_replay *replay, const struct view *view, struct mt_sample *sample)
{
	const struct perf_event_attr *perf = &view->attr->perf;

	sample->period = whole(view, MT_WORD_PERIOD, perf->freq ? 1 : perf->sample_period);
	sample->weight = whole(view, MT_WORD_WEIGHT, 0);
	/* The rest of the struct is other latencies, or garbage. */
	if (perf->sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
		sample->weight = (__u32)sample->weight;
	sample->time_ns = whole(view, MT_WORD_TIME, 0);
	if (G_LIKELY(sample->time_ns + 1 > 1)) {
		replay->first_ns = MIN(replay->first_ns, sample->time_ns);
		replay->last_ns = MAX(replay->last_ns, sample->time_ns);
	}
	if (G_UNLIKELY(!replay->timed))
		sample->time_ns = replay->clock_ns = MAX(replay->clock_ns, sample->time_ns);
	if (G_UNLIKELY(sample->time_ns >= replay->sideband.due_ns))
		mt_sideband__advance(&replay->sideband, sample->time_ns);
}

/* More than is kept, so that a deeper stack is seen to be cut. */
#define MAX_CHAIN (2 * MT_MAX_FRAMES)

static size_t append_frames(__u64 *frames, size_t length, struct mt_cursor chain)
{
	while (length < MAX_CHAIN && mt_cursor__left(&chain))
		frames[length++] = mt_cursor__u64(&chain);
	return length;
}

static __u64 read_stack(struct mt_replay *replay, struct mt_cursor chain, const struct mt_key *key)
{
	__u64 frames[MAX_CHAIN];
	size_t length = append_frames(frames, 0, chain);

	if (length >= 2 && frames[length - 2] == MT_CONTEXT_DEFERRED) {
		if (!replay->deferred)
			replay->failure = mt_deferred__read(&replay->header, replay->input,
							    &replay->deferred);
		chain = mt_deferred__frames(replay->deferred, key->tid, frames[length - 1]);
		length = append_frames(frames, length - 1, chain);
	}
	return length ? mt_gather__stack(replay->gather, key->ip, frames, length) : 0;
}

HOT void read_key(struct mt_replay *replay, const struct view *view, unsigned int fields,
		  struct mt_sample *sample)
{
	struct mt_key *key = &sample->key;

	key->event = view->attr->event;
	key->data_src = whole(view, MT_WORD_DATA_SRC, MT_DATA_SRC_NA);
	key->cgroup = whole(view, MT_WORD_CGROUP, 0);
	if (!(fields & ~MT_FIELDS_SUMMARY))
		return;
	mt_threads__describe(replay->sideband.threads, sample->time_ns,
			     piece(view, MT_WORD_TID, 0, sizeof(__u32), MT_NO_TASK),
			     piece(view, MT_WORD_TID, sizeof(__u32), sizeof(__u32), MT_NO_TASK),
			     key);
	if (!(fields & ~(MT_FIELDS_SUMMARY | MT_FIELD_COMM)))
		return;
	key->cpu = MIN(piece(view, MT_WORD_CPU, 0, sizeof(__u32), MT_NO_CPU), MT_NO_CPU);
	key->ip = whole(view, MT_WORD_IP, 0);
	if (fields & MT_FIELD_STACK)
		key->stack = read_stack(replay, view->parts.chain, key);
	key->addr = whole(view, MT_WORD_ADDR, 0);
	key->phys_addr = whole(view, MT_WORD_PHYS_ADDR, 0);
	key->page_shift = g_bit_storage(whole(view, MT_WORD_PAGE_SIZE, 0) | 1) - 1;
}

HOT void feed_one(struct mt_replay *replay, const struct mt_record *record,
		  struct mt_sample *sample, bool big_endian, unsigned int fields)
{
	struct mt_attr *attr = attr_of(replay, &record->body, big_endian);
	const __u8 *body = record->body.at;
	struct view view = { attr, { body, body, body }, big_endian };

	if (G_UNLIKELY(!attr || mt_cursor__left(&record->body) < attr->fixed_size)) {
		replay->unreadable++;
		return;
	}
	if (G_UNLIKELY(attr->event < 0)) {
		attr->filtered++;
		return;
	}
	if (G_UNLIKELY(attr->varies)) {
		struct mt_sample_parts parts = {};

		if (!mt_attr__find_parts(
			    attr, mt_cursor(body, mt_cursor__left(&record->body), big_endian),
			    &parts)) {
			replay->unreadable++;
			return;
		}
		view.parts = parts;
	}
	sample->key.marks = marks_of_mode[record->misc & PERF_RECORD_MISC_CPUMODE_MASK];
	read_amounts(replay, &view, sample);
	read_key(replay, &view, fields ?: replay->fields, sample);
	if (fields)
		mt_pending__add(replay->pending, sample, fields);
	else
		mt_replay__account(replay, sample);
}

/* @fields are those of the key if they are a constant and there is no filter; else 0. */
HOT void feed_run(struct mt_replay *replay, struct mt_record record, struct mt_window *shared,
		  bool big_endian, unsigned int fields)
{
	struct mt_window window = *shared;
	struct mt_sample sample = {};

	do
		feed_one(replay, &record, &sample, big_endian, fields);
	while (mt_window__sample(&window, big_endian, &record));
	shared->at = window.at;
}

void mt_replay__feed(struct mt_replay *replay, const struct mt_record *first,
		     struct mt_window *window)
{
	/* A copy of the loop for each byte order, and for each of the summary's two keys. */
	if (replay->header.big_endian)
		feed_run(replay, *first, window, true, 0);
	else if (replay->fields == MT_FIELDS_SUMMARY)
		feed_run(replay, *first, window, false, MT_FIELDS_SUMMARY);
	else if (replay->fields == MT_FIELDS_BY_COMMAND)
		feed_run(replay, *first, window, false, MT_FIELDS_BY_COMMAND);
	else
		feed_run(replay, *first, window, false, 0);
}
