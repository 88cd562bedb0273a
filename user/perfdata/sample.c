// SPDX-License-Identifier: GPL-2.0
#include "perfdata/sample.h"

/* Newer than the oldest headers that memtrace is built with. */
#define BRANCH_COUNTERS (1 << 19)

#define UNREAD MT_NR_WORDS
#define WORD   sizeof(__u64)

#define VARYING_FIELDS                                                                           \
	(PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR)

/* The fields of one word each, in the order of a sample. */
static const struct {
	__u64 bits;
	enum mt_word word;
} fixed_fields[] = {
	{ PERF_SAMPLE_IDENTIFIER, MT_WORD_ID },
	{ PERF_SAMPLE_IP, MT_WORD_IP },
	{ PERF_SAMPLE_TID, MT_WORD_TID },
	{ PERF_SAMPLE_TIME, MT_WORD_TIME },
	{ PERF_SAMPLE_ADDR, MT_WORD_ADDR },
	{ PERF_SAMPLE_ID, MT_WORD_ID },
	{ PERF_SAMPLE_STREAM_ID, UNREAD },
	{ PERF_SAMPLE_CPU, MT_WORD_CPU },
	{ PERF_SAMPLE_PERIOD, MT_WORD_PERIOD },
	{ PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, MT_WORD_WEIGHT },
	{ PERF_SAMPLE_DATA_SRC, MT_WORD_DATA_SRC },
	{ PERF_SAMPLE_TRANSACTION, UNREAD },
	{ PERF_SAMPLE_PHYS_ADDR, MT_WORD_PHYS_ADDR },
	{ PERF_SAMPLE_CGROUP, MT_WORD_CGROUP },
	{ PERF_SAMPLE_DATA_PAGE_SIZE, MT_WORD_PAGE_SIZE },
};

void mt_attr__lay_out(struct mt_attr *attr)
{
	unsigned int size = 0;

	memset(attr->offsets, -1, sizeof(attr->offsets));
	for (size_t i = 0; i < G_N_ELEMENTS(fixed_fields); i++) {
		enum mt_word word = fixed_fields[i].word;

		if (word == MT_WORD_WEIGHT)
			attr->head_size = size;
		if (word == MT_WORD_PHYS_ADDR)
			attr->middle_size = size - attr->head_size;
		if (!(attr->perf.sample_type & fixed_fields[i].bits))
			continue;
		if (word != UNREAD && attr->offsets[word] < 0)
			attr->offsets[word] = size;
		size += WORD;
	}
	attr->fixed_size = size;
	attr->varies = attr->perf.sample_type & VARYING_FIELDS;
}

static void skip_counts(struct mt_cursor *body, __u64 format)
{
	__u64 events = format & PERF_FORMAT_GROUP ? mt_cursor__u64(body) : 1;
	unsigned int times = __builtin_popcountll(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	unsigned int each = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	mt_cursor__take(body, times, WORD);
	mt_cursor__take(body, events, each * WORD);
}

static void skip_branches(struct mt_cursor *body, __u64 type)
{
	__u64 branches = mt_cursor__u64(body);

	if (type & PERF_SAMPLE_BRANCH_HW_INDEX)
		mt_cursor__u64(body);
	mt_cursor__take(body, branches,
			sizeof(struct perf_branch_entry) + (type & BRANCH_COUNTERS ? WORD : 0));
}

static void skip_registers(struct mt_cursor *body, __u64 mask)
{
	if (mt_cursor__u64(body) != PERF_SAMPLE_REGS_ABI_NONE)
		mt_cursor__take(body, __builtin_popcountll(mask), WORD);
}

static void skip_stack(struct mt_cursor *body)
{
	__u64 size = mt_cursor__u64(body);

	mt_cursor__take(body, size, 1);
	if (size)
		mt_cursor__u64(body);
}

bool mt_attr__find_parts(const struct mt_attr *attr, struct mt_cursor body,
			 struct mt_sample_parts *parts)
{
	const struct perf_event_attr *perf = &attr->perf;
	const __u8 *middle, *tail;

	parts->head = mt_cursor__take(&body, attr->head_size, 1);
	if (perf->sample_type & PERF_SAMPLE_READ)
		skip_counts(&body, perf->read_format);
	if (perf->sample_type & PERF_SAMPLE_CALLCHAIN) {
		__u64 depth = mt_cursor__u64(&body);

		parts->chain = mt_cursor__part(&body, MIN(depth, G_MAXUINT32) * WORD);
	}
	if (perf->sample_type & PERF_SAMPLE_RAW)
		mt_cursor__take(&body, mt_cursor__u32(&body), 1);
	if (perf->sample_type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&body, perf->branch_sample_type);
	if (perf->sample_type & PERF_SAMPLE_REGS_USER)
		skip_registers(&body, perf->sample_regs_user);
	if (perf->sample_type & PERF_SAMPLE_STACK_USER)
		skip_stack(&body);
	middle = mt_cursor__take(&body, attr->middle_size, 1);
	if (perf->sample_type & PERF_SAMPLE_REGS_INTR)
		skip_registers(&body, perf->sample_regs_intr);
	tail = mt_cursor__take(&body, attr->fixed_size - attr->head_size - attr->middle_size, 1);
	if (body.overrun)
		return false;
	parts->middle = middle - attr->head_size;
	parts->tail = tail - attr->head_size - attr->middle_size;
	return true;
}

/* Takes the last word off @body if the event has @field. */
static struct mt_cursor take_last(struct mt_cursor *body, const struct mt_attr *attr, __u64 field)
{
	size_t size = attr->perf.sample_type & field && mt_cursor__left(body) >= WORD ? WORD : 0;

	body->end -= size;
	return mt_cursor(body->end, size, body->big_endian);
}

static const struct mt_attr *find_attr(const struct mt_header *header, struct mt_cursor body)
{
	const struct mt_attr *first = header->attrs->pdata[0];
	struct mt_cursor id = take_last(&body, first, PERF_SAMPLE_IDENTIFIER);

	if (!mt_cursor__left(&id)) {
		take_last(&body, first, PERF_SAMPLE_CPU);
		take_last(&body, first, PERF_SAMPLE_STREAM_ID);
		id = take_last(&body, first, PERF_SAMPLE_ID);
	}
	return mt_header__attr(header, mt_cursor__u64(&id)) ?: first;
}

struct mt_sample_id mt_header__take_sample_id(const struct mt_header *header,
					      struct mt_cursor *body)
{
	struct mt_sample_id id = { header->attrs->pdata[0], 0, MT_NO_TASK, MT_NO_TASK, MT_NO_CPU };
	struct mt_cursor word;

	if (!id.attr->perf.sample_id_all)
		return id;
	id.attr = find_attr(header, *body);
	take_last(body, id.attr, PERF_SAMPLE_IDENTIFIER);
	word = take_last(body, id.attr, PERF_SAMPLE_CPU);
	if (mt_cursor__left(&word))
		id.cpu = mt_cursor__u32(&word);
	take_last(body, id.attr, PERF_SAMPLE_STREAM_ID);
	take_last(body, id.attr, PERF_SAMPLE_ID);
	word = take_last(body, id.attr, PERF_SAMPLE_TIME);
	id.time_ns = mt_cursor__u64(&word);
	if (id.time_ns == ~0ULL)
		id.time_ns = 0;
	word = take_last(body, id.attr, PERF_SAMPLE_TID);
	if (mt_cursor__left(&word)) {
		id.pid = mt_cursor__u32(&word);
		id.tid = mt_cursor__u32(&word);
	}
	return id;
}
