// SPDX-License-Identifier: GPL-2.0
/* The recorded events: their attrs, the layout of their samples, and the ids that stand for them.
 */
#include <stdlib.h>
#include "base/error.h"
#include "perfdata/header.h"
#include "perfdata/sample.h"

/* Where config3 and config4 are, which older headers lack. */
#define CONFIG3_OFFSET	    128
#define CONFIG4_OFFSET	    136
#define FLAGS_OFFSET	    (offsetof(struct perf_event_attr, read_format) + sizeof(__u64))
#define DEFER_CALLCHAIN_BIT 38

struct id_entry {
	__u64 id;
	struct mt_attr *attr;
};

/* A big-endian compiler fills each byte of a bit field from the top. */
static void mirror_bits(__u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		__u8 mirrored = 0;

		for (int bit = 0; bit < 8; bit++)
			mirrored |= (bytes[i] >> bit & 1) << (7 - bit);
		bytes[i] = mirrored;
	}
}

/* Only the members that memtrace reads. */
static void swap_attr(struct perf_event_attr *attr)
{
	__u64 *words[] = { &attr->config,	    &attr->sample_period,
			   &attr->sample_type,	    &attr->read_format,
			   &attr->config1,	    &attr->config2,
			   &attr->sample_regs_user, &attr->branch_sample_type,
			   &attr->sample_regs_intr };

	attr->type = __builtin_bswap32(attr->type);
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		*words[i] = __builtin_bswap64(*words[i]);
	mirror_bits((__u8 *)attr + FLAGS_OFFSET, sizeof(__u64));
}

bool mt_attr__defers_chains(const struct mt_attr *attr)
{
	const __u8 *flags = (const __u8 *)&attr->perf + FLAGS_OFFSET;

	return mt_load(flags, sizeof(__u64), false) >> DEFER_CALLCHAIN_BIT & 1;
}

int mt_header__add_attr(struct mt_header *header, struct mt_cursor *bytes)
{
	struct mt_attr *attr;

	if (header->attrs->len == MT_MAX_ATTRS)
		return mt_fail(MT_EXIT_FAILURE,
			       "%s has more than %d events, which is the limit; record fewer",
			       header->name, MT_MAX_ATTRS);
	attr = g_new0(struct mt_attr, 1);
	memcpy(&attr->perf, bytes->at, MIN(mt_cursor__left(bytes), sizeof(attr->perf)));
	for (size_t at = CONFIG3_OFFSET; at <= CONFIG4_OFFSET; at += sizeof(__u64))
		if (at + sizeof(__u64) <= mt_cursor__left(bytes))
			attr->later_configs |= mt_load(bytes->at + at, sizeof(__u64), false);
	if (header->big_endian)
		swap_attr(&attr->perf);
	mt_attr__lay_out(attr);
	g_ptr_array_add(header->attrs, attr);
	if (!header->ids)
		header->ids = g_array_new(FALSE, FALSE, sizeof(struct id_entry));
	return 0;
}

int mt_header__add_ids(struct mt_header *header, struct mt_cursor *ids)
{
	struct id_entry entry = { .attr = header->attrs->pdata[header->attrs->len - 1] };

	if (header->ids->len + mt_cursor__left(ids) / sizeof(entry.id) > MT_MAX_IDS)
		return mt_fail(MT_EXIT_FAILURE,
			       "%s has more than %d event ids, which is the limit; record with -a "
			       "instead of many threads",
			       header->name, MT_MAX_IDS);
	while (mt_cursor__left(ids) >= sizeof(entry.id)) {
		entry.id = mt_cursor__u64(ids);
		g_array_append_val(header->ids, entry);
	}
	return 0;
}

static int compare_ids(const void *a, const void *b)
{
	const struct id_entry *one = a, *other = b;

	return (one->id > other->id) - (one->id < other->id);
}

int mt_header__index_ids(struct mt_header *header)
{
	const struct mt_attr *first = header->attrs->pdata[0];

	g_array_sort(header->ids, compare_ids);
	mt_for_each(struct mt_attr, attr, header->attrs)
		if (attr != first && (attr->offsets[MT_WORD_ID] < 0 ||
				      attr->offsets[MT_WORD_ID] != first->offsets[MT_WORD_ID]))
			return mt_fail(MT_EXIT_FAILURE,
				       "%s has several events, but its samples do not say which "
				       "they belong to; record with --sample-identifier",
				       header->name);
	return 0;
}

struct mt_attr *mt_header__attr(const struct mt_header *header, __u64 id)
{
	const struct id_entry wanted = { id }, *found = NULL;

	if (header->ids->len)
		found = bsearch(&wanted, header->ids->data, header->ids->len, sizeof(wanted),
				compare_ids);
	if (found)
		return found->attr;
	/* The records that perf makes up itself have id 0, and the layout of the first event. */
	return !id || header->attrs->len == 1 ? header->attrs->pdata[0] : NULL;
}
