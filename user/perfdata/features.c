// SPDX-License-Identifier: GPL-2.0
/* The optional parts of the header, which describe the recorded machine. */
#include <stdlib.h>
#include "base/parse.h"
#include "perfdata/header.h"

#define MAX_NODES  1024
#define MAX_RANGES 16384 /* of physical memory, in all nodes */
#define MAX_PMUS   65536
#define MAX_TEXT   32768

static json_t *take_json_string(struct mt_cursor *data)
{
	g_autofree char *raw = mt_cursor__string(data);
	g_autofree char *text = g_utf8_make_valid(raw, MIN(strlen(raw), MAX_TEXT));

	return json_string(g_strstrip(text));
}

/* Takes @value, and keeps it only if its feature was whole. */
static void set_fact(struct mt_header *header, const struct mt_cursor *data, const char *name,
		     json_t *value)
{
	if (!data->overrun)
		json_object_set(header->facts, name, value);
	json_decref(value);
}

static void read_build_ids(struct mt_header *header, struct mt_cursor *data)
{
	if (!header->build_ids)
		header->build_ids =
			g_byte_array_append(g_byte_array_new(), data->at, mt_cursor__left(data));
}

static void read_host(struct mt_header *header, struct mt_cursor *data)
{
	g_autofree char *name = mt_cursor__string(data);

	header->origin.host = mt_origin__text(name);
}

static void read_command(struct mt_header *header, struct mt_cursor *data)
{
	g_autoptr(GString) line = g_string_new(NULL);

	for (__u32 left = mt_cursor__u32(data);
	     left && !data->overrun && line->len < MT_MAX_ORIGIN_BYTES; left--) {
		g_autofree char *word = mt_cursor__string(data);

		g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
	}
	header->origin.command = mt_origin__text(line->str);
}

static void read_release(struct mt_header *header, struct mt_cursor *data)
{
	g_free(header->release);
	header->release = mt_cursor__string(data);
}

static void read_arch(struct mt_header *header, struct mt_cursor *data)
{
	set_fact(header, data, "arch", take_json_string(data));
}

static void read_cpu_counts(struct mt_header *header, struct mt_cursor *data)
{
	__u32 available = mt_cursor__u32(data), online = mt_cursor__u32(data);

	/* Old versions of perf wrote them the other way round. */
	header->cpus_online = MIN(available, online) ?: MT_UNKNOWN;
}

static void read_cpu_name(struct mt_header *header, struct mt_cursor *data)
{
	set_fact(header, data, "cpu", take_json_string(data));
}

static void read_cpuid(struct mt_header *header, struct mt_cursor *data)
{
	g_free(header->cpuid);
	header->cpuid = mt_cursor__string(data);
}

/* The events come in the order of the attrs. */
static void read_event_names(struct mt_header *header, struct mt_cursor *data)
{
	__u32 events = mt_cursor__u32(data), attr_size = mt_cursor__u32(data);

	if (events != header->attrs->len)
		return;
	mt_for_each(struct mt_attr, attr, header->attrs) {
		__u32 ids;

		mt_cursor__take(data, 1, attr_size);
		ids = mt_cursor__u32(data);
		g_free(attr->name);
		attr->name = mt_cursor__string(data);
		mt_cursor__take(data, ids, sizeof(__u64));
	}
}

static void read_nodes(struct mt_header *header, struct mt_cursor *data)
{
	__u32 count = mt_cursor__u32(data);
	json_t *nodes = json_array();

	data->overrun |= count > MAX_NODES;
	while (count-- && !data->overrun) {
		json_int_t node = mt_cursor__u32(data), bytes = mt_cursor__u64(data) << 10;

		mt_cursor__u64(data);
		json_array_append_new(nodes, json_pack("{sI so sI}", "node", node, "cpus",
						       take_json_string(data), "bytes", bytes));
	}
	set_fact(header, data, "nodes", nodes);
}

static void read_pmu_names(struct mt_header *header, struct mt_cursor *data)
{
	for (__u32 count = mt_cursor__u32(data);
	     count && !data->overrun && g_hash_table_size(header->pmus) < MAX_PMUS; count--) {
		__u32 type = mt_cursor__u32(data);

		g_hash_table_insert(header->pmus, GUINT_TO_POINTER(type), mt_cursor__string(data));
	}
}

/* Every cache of the machine is listed, level by level. The first of each level is CPU 0's. */
static void read_caches(struct mt_header *header, struct mt_cursor *data)
{
	__u32 version = mt_cursor__u32(data), count = mt_cursor__u32(data), deepest = 0;
	json_t *caches = json_array();

	data->overrun |= version != 1;
	while (count-- && !data->overrun) {
		__u32 level = mt_cursor__u32(data), line_size = mt_cursor__u32(data);
		g_autofree char *type = NULL, *size = NULL;
		json_int_t bytes;

		mt_cursor__take(data, 2, sizeof(__u32));
		type = mt_cursor__string(data);
		size = mt_cursor__string(data);
		g_free(mt_cursor__string(data));
		if (level <= deepest || level > 8 || g_str_has_prefix(type, "Instruction"))
			continue;
		if (!deepest && mt_is_line_size(line_size))
			set_fact(header, data, "line_size", json_integer(line_size));
		deepest = level;
		bytes = g_ascii_strtoull(size, NULL, 10) << (strchr(size, 'M') ? 20 : 10);
		if (bytes > 0)
			json_array_append_new(caches,
					      json_pack("{si sI}", "level", level, "bytes", bytes));
	}
	set_fact(header, data, "caches", caches);
}

/* Turns a bitmap of memory blocks into ranges of addresses, at most *@room of them. */
static json_t *take_ranges(struct mt_cursor *data, __u64 block_size, unsigned int *room)
{
	__u64 blocks = mt_cursor__u64(data), word = 0, first = MT_UNKNOWN;
	json_t *ranges = json_array();

	for (__u64 block = 0; block <= blocks && !data->overrun; block++) {
		bool present;

		if (block % 64 == 0 && block < blocks)
			word = mt_cursor__u64(data);
		present = block < blocks && word >> block % 64 & 1;
		if (present && first == MT_UNKNOWN)
			first = block;
		if (present || first == MT_UNKNOWN)
			continue;
		json_array_append_new(ranges, json_pack("[II]", (json_int_t)(first * block_size),
							(json_int_t)(block * block_size)));
		first = MT_UNKNOWN;
		data->overrun |= !--*room;
	}
	return ranges;
}

static void read_memory_ranges(struct mt_header *header, struct mt_cursor *data)
{
	__u64 version = mt_cursor__u64(data), block_size = mt_cursor__u64(data);
	__u64 count = mt_cursor__u64(data);
	unsigned int room = MAX_RANGES;

	data->overrun |= version != 1 || count > MAX_NODES;
	while (count-- && !data->overrun) {
		json_int_t number = mt_cursor__u64(data);
		json_t *ranges, *node;
		size_t i;

		mt_cursor__u64(data);
		ranges = take_ranges(data, block_size, &room);
		json_array_foreach(json_object_get(header->facts, "nodes"), i, node)
			if (!data->overrun &&
			    json_integer_value(json_object_get(node, "node")) == number) {
				json_object_set(node, "ranges", ranges);
				break;
			}
		json_decref(ranges);
	}
}

static void read_core_types(struct mt_header *header, struct mt_cursor *data)
{
	__u32 count = mt_cursor__u32(data);
	json_t *types = json_object();

	data->overrun |= count > MT_MAX_EVENTS;
	while (count-- && !data->overrun) {
		json_t *name = take_json_string(data);

		json_object_set_new(types, json_string_value(name), take_json_string(data));
		json_decref(name);
	}
	set_fact(header, data, "core_types", types);
}

/* By perf's numbers for them. */
static void (*const readers[])(struct mt_header *header, struct mt_cursor *data) = {
	[2] = read_build_ids,	   [3] = read_host,	   [4] = read_release,
	[11] = read_command,	   [6] = read_arch,	   [7] = read_cpu_counts,
	[8] = read_cpu_name,	   [9] = read_cpuid,	   [12] = read_event_names,
	[14] = read_nodes,	   [16] = read_pmu_names,  [20] = read_caches,
	[22] = read_memory_ranges, [30] = read_core_types,
};

bool mt_header__wants_feature(__u64 feature)
{
	return feature < G_N_ELEMENTS(readers) && readers[feature];
}

void mt_header__feature(struct mt_header *header, __u64 feature, struct mt_cursor *data)
{
	if (mt_header__wants_feature(feature))
		readers[feature](header, data);
}
