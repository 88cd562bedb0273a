// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "perfdata/files.h"
#include "perfdata/perfdata.h"

#define PIPE_HEADER_SIZE   16
#define OLD_HEADER_SIZE	   72 /* without the bitmap of features */
#define FILE_HEADER_SIZE   104
#define FEATURE_HOSTNAME   3
#define FEATURE_DIR_FORMAT 24
#define AUXTRACE_ARM_SPE   4

struct section {
	__u64 offset, size;
};

bool mt_perfdata__has_magic(const char magic[8])
{
	return !memcmp(magic, "PERFILE2", 8) || !memcmp(magic, "2ELIFREP", 8);
}

static int damaged(const struct mt_header *header, const char *what)
{
	return mt_fail(MT_EXIT_FAILURE, "%s is damaged: %s; record it again", header->name, what);
}

static int cut_short(const struct mt_header *header)
{
	return mt_fail(
		MT_EXIT_FAILURE,
		"%s is cut off inside its header, before any sample; copy or record it again",
		header->name);
}

static struct section take_section(struct mt_cursor *cursor)
{
	struct section section;

	section.offset = mt_cursor__u64(cursor);
	section.size = mt_cursor__u64(cursor);
	return section;
}

/* Points @cursor at the section, read into @buffer. Sets overrun if the file lacks some of it. */
static int load(const struct mt_header *header, struct mt_input *input, struct section section,
		GByteArray *buffer, struct mt_cursor *cursor)
{
	ssize_t got;

	*cursor = mt_cursor("", 0, header->big_endian);
	if (section.size > MT_MAX_FEATURE)
		return mt_fail(MT_EXIT_FAILURE,
			       "%s claims %llu bytes for a part of its header, and the limit is %d "
			       "MiB; it is probably damaged",
			       header->name, section.size, MT_MAX_FEATURE >> 20);
	g_byte_array_set_size(buffer, section.size + 1);
	got = mt_input__read(input, section.offset, buffer->data, section.size);
	if (got < 0)
		return got;
	*cursor = mt_cursor(buffer->data, got, header->big_endian);
	cursor->overrun = (size_t)got < section.size;
	return 0;
}

static int read_attrs(struct mt_header *header, struct mt_input *input, struct section section,
		      __u64 entry_size)
{
	g_autoptr(GByteArray) table = g_byte_array_new(), list = g_byte_array_new();
	struct mt_cursor entries, attr, ids;
	int err;

	if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(section) || section.size % entry_size)
		return damaged(header, "its table of events has an impossible size");
	err = load(header, input, section, table, &entries);
	while (!err && !entries.overrun && mt_cursor__left(&entries)) {
		attr = mt_cursor__part(&entries, entry_size - sizeof(section));
		err = mt_header__add_attr(header, &attr)			      ?:
			      load(header, input, take_section(&entries), list, &ids) ?:
			      ids.overrun ? cut_short(header) :
					    mt_header__add_ids(header, &ids);
	}
	return err ?: entries.overrun ? cut_short(header) : 0;
}

/* The bitmap is made of the recorder's longs, whose size the file does not give. */
static __u64 take_feature_bits(struct mt_cursor *cursor)
{
	__u64 bits = mt_cursor__u64(cursor), halves_swapped = bits << 32 | bits >> 32;

	return cursor->big_endian && !(__u32)bits && (halves_swapped & 1 << FEATURE_HOSTNAME) ?
		       halves_swapped :
		       bits;
}

static int read_features(struct mt_header *header, struct mt_input *input, __u64 bits)
{
	g_autoptr(GByteArray) table = g_byte_array_new(), buffer = g_byte_array_new();
	struct section where = { header->limit, __builtin_popcountll(bits) * sizeof(where) };
	struct mt_cursor sections, data;
	int err = load(header, input, where, table, &sections);

	for (; !err && bits; bits &= bits - 1) {
		unsigned int feature = __builtin_ctzll(bits);

		where = take_section(&sections);
		header->is_split |= feature == FEATURE_DIR_FORMAT;
		/* Of the others only the last byte, to notice a file that is cut off. */
		if (!mt_header__wants_feature(feature) && where.size)
			where = (struct section){ where.offset + where.size - 1, 1 };
		err = load(header, input, where, buffer, &data);
		if (sections.overrun || data.overrun)
			header->lacks_features = true;
		else if (!err)
			mt_header__feature(header, feature, &data);
	}
	return err;
}

static int read_sections(struct mt_header *header, struct mt_input *input, struct mt_cursor *fixed)
{
	__u64 entry_size = mt_cursor__u64(fixed);
	struct section attrs = take_section(fixed), data = take_section(fixed);

	take_section(fixed);
	if (fixed->overrun)
		return cut_short(header);
	if (data.offset < OLD_HEADER_SIZE || data.offset > G_MAXINT64 || data.size > G_MAXINT64)
		return damaged(header, "its data has an impossible place or size");
	header->start = data.offset;
	header->unfinished = !data.size;
	if (data.size)
		header->limit = data.offset + data.size;
	return read_attrs(header, input, attrs, entry_size) ?:
		       data.size ? read_features(header, input, take_feature_bits(fixed)) :
				   0;
}

static int take_attr_record(struct mt_header *header, struct mt_cursor *body)
{
	struct mt_cursor peek = *body, attr;

	mt_cursor__u32(&peek);
	attr = mt_cursor__part(body, mt_cursor__u32(&peek) ?: PERF_ATTR_SIZE_VER0);
	if (mt_cursor__left(&attr) < PERF_ATTR_SIZE_VER0)
		return damaged(header, "one of its events has an impossible size");
	return mt_header__add_attr(header, &attr) ?: mt_header__add_ids(header, body);
}

static void take_auxtrace_info(struct mt_header *header, struct mt_cursor *body)
{
	if (mt_cursor__u32(body) != AUXTRACE_ARM_SPE || header->auxtrace_info)
		return;
	mt_cursor__u32(body);
	header->auxtrace_info = g_array_new(FALSE, FALSE, sizeof(__u64));
	while (mt_cursor__left(body)) {
		__u64 word = mt_cursor__u64(body);

		g_array_append_val(header->auxtrace_info, word);
	}
}

/* A pipe has its whole header in its first records, and a file has a little of it there. */
static int read_prologue(struct mt_header *header, struct mt_input *input, bool is_pipe)
{
	g_auto(MtRecords) records = {};
	struct mt_record record;
	int err = 0;

	mt_records__init(&records, input, header->start, header->limit, header->big_endian);
	while (!err && mt_records__next(&records, &record)) {
		if (record.type == PERF_RECORD_SAMPLE || record.type == MT_RECORD_AUXTRACE ||
		    record.type == MT_RECORD_FINISHED_INIT)
			break;
		if (record.type == MT_RECORD_AUXTRACE_INFO)
			take_auxtrace_info(header, &record.body);
		else if (is_pipe && record.type == MT_RECORD_ATTR)
			err = take_attr_record(header, &record.body);
		else if (is_pipe && record.type == MT_RECORD_FEATURE)
			mt_header__feature(header, mt_cursor__u64(&record.body), &record.body);
	}
	if (err || records.failure || header->attrs->len)
		return err ?: records.failure;
	return is_pipe && records.ending && records.ending != MT_ENDING_DAMAGED ?
		       cut_short(header) :
		       damaged(header, "it describes no event");
}

int mt_header__read(struct mt_header *header, struct mt_input *input)
{
	__u8 bytes[FILE_HEADER_SIZE];
	ssize_t got = mt_input__read(input, 0, bytes, sizeof(bytes));
	struct mt_cursor fixed;
	__u64 size;
	int err = 0;

	*header = (struct mt_header){
		.name = input->name,
		.start = PIPE_HEADER_SIZE,
		.limit = MT_TO_THE_END,
		.attrs = g_ptr_array_new(),
		.pmus = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.cpus_online = MT_UNKNOWN,
		.facts = json_object(),
	};
	if (got < PIPE_HEADER_SIZE)
		return got < 0 ? got : cut_short(header);
	header->big_endian = bytes[0] == '2';
	size = mt_load(bytes + 8, 8, header->big_endian);
	if (size != PIPE_HEADER_SIZE) {
		if (size < OLD_HEADER_SIZE || size > 4096)
			return damaged(header, "its header has an impossible size");
		fixed = mt_cursor(bytes, MIN(size, (size_t)got), header->big_endian);
		mt_cursor__take(&fixed, 1, PIPE_HEADER_SIZE);
		err = read_sections(header, input, &fixed) ?: mt_header__count_files(header, input);
	}
	return err							      ?:
		       read_prologue(header, input, size == PIPE_HEADER_SIZE) ?:
		       mt_header__index_ids(header);
}

void mt_header__clear(struct mt_header *header)
{
	mt_for_each(struct mt_attr, attr, header->attrs) {
		g_free(attr->name);
		g_free(attr);
	}
	g_ptr_array_unref(header->attrs);
	g_clear_pointer(&header->ids, g_array_unref);
	g_clear_pointer(&header->build_ids, g_byte_array_unref);
	g_clear_pointer(&header->auxtrace_info, g_array_unref);
	g_hash_table_unref(header->pmus);
	g_free(header->cpuid);
	g_free(header->release);
	json_decref(header->facts);
}
