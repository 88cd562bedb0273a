// SPDX-License-Identifier: GPL-2.0
/* From the map in a JavaScript object's first word to its constructor and its properties. */
#include "names/runtime/v8.h"

#define WORD		     sizeof(__u64)
#define MAX_TRANSITIONS	     1024
#define MAX_DICTIONARY_SLOTS 512
/* The kinds of constructors and of hash tables follow the plain function and the plain array. */
#define FUNCTION_TYPES	   17
#define HASH_TABLE_TYPES   11
#define ORDERED_MAP_TYPE   7
#define ORDERED_SET_TYPE   8
#define NEW_TARGET_IS_BASE 1

struct descriptor {
	__u64 key, details, value;
};

static __u64 map_number(struct mt_v8 *v8, __u64 map, __u64 offset, size_t size)
{
	return mt_remote__number(v8->remote, map - MT_V8_TAG + offset, size);
}

static bool descriptor_at(struct mt_v8 *v8, __u64 map, __u64 index, struct descriptor *descriptor)
{
	const struct mt_v8_layout *at = &v8->at;
	__u64 array = mt_v8__field(v8, map, at->map_descriptors) - MT_V8_TAG + at->descriptors_data;

	return index < (map_number(v8, map, at->map_bits3, 4) & at->descriptors_mask) >>
		       at->descriptors_shift % 32 &&
	       mt_remote__read(v8->remote, array + index * sizeof(*descriptor), descriptor,
			       sizeof(*descriptor));
}

/* The word of the object that holds the property, counting on into its array of more; or -1. */
static __s64 word_of(struct mt_v8 *v8, __u64 map, const struct descriptor *descriptor)
{
	const struct mt_v8_layout *at = &v8->at;
	__u32 details = mt_v8__small(descriptor->details);

	if (details & at->property_in_descriptor)
		return -1;
	return map_number(v8, map, at->map_first_property, 1) +
	       ((details & at->property_index_mask) >> at->property_index_shift % 32);
}

static bool is_constructor_key(struct mt_v8 *v8, __u64 key)
{
	g_autofree char *text = mt_v8__string(v8, key);

	return !g_strcmp0(text, "constructor");
}

/* The property "constructor" of a prototype, or 0. */
static __u64 constructor_in(struct mt_v8 *v8, __u64 prototype)
{
	__u64 more = mt_v8__field(v8, prototype, v8->at.object_properties);
	__u64 map = mt_v8__field(v8, prototype, 0),
	      words = map_number(v8, map, v8->at.map_words, 1);
	struct descriptor descriptor;

	if (map_number(v8, map, v8->at.map_bits3, 4) >> v8->at.dictionary_shift % 32 & 1) {
		for (__u64 i = 0; i < MAX_DICTIONARY_SLOTS && v8->remote->reads_left; i++)
			if (is_constructor_key(v8, mt_v8__element(v8, more, i)))
				return mt_v8__element(v8, more, i + 1);
		return 0;
	}
	for (__u64 i = 0; descriptor_at(v8, map, i, &descriptor); i++) {
		__s64 word = word_of(v8, map, &descriptor);

		if (!is_constructor_key(v8, descriptor.key))
			continue;
		if (word < 0)
			return descriptor.value;
		return (__u64)word < words ?
			       mt_v8__field(v8, prototype, word * WORD) :
			       mt_v8__field(v8, more, v8->at.array_data + (word - words) * WORD);
	}
	return 0;
}

/* Each map leads to the one that it grew from, and the first to the constructor of the base. */
static char *constructor_name(struct mt_v8 *v8, __u64 map)
{
	const struct mt_v8_layout *at = &v8->at;
	__u64 constructor = map;

	if (!(map_number(v8, map, at->map_bits2, 1) & NEW_TARGET_IS_BASE))
		constructor = constructor_in(v8, mt_v8__field(v8, map, at->map_prototype));
	for (int i = 0; i < MAX_TRANSITIONS && mt_v8__is(v8, constructor, at->type_map); i++)
		constructor = mt_v8__field(v8, constructor, at->map_constructor);
	if (mt_v8__type_of(v8, constructor) - at->type_function >= FUNCTION_TYPES)
		return NULL;
	return mt_v8__function_name(v8, mt_v8__field(v8, constructor, at->function_shared));
}

static char *property_at(struct mt_v8 *v8, __u64 map, __u64 word)
{
	struct descriptor descriptor;

	for (__u64 i = 0; descriptor_at(v8, map, i, &descriptor); i++)
		if (word_of(v8, map, &descriptor) == (__s64)word) {
			g_autofree char *key = mt_v8__string(v8, descriptor.key);

			return key ? g_strconcat(".", key, NULL) : NULL;
		}
	return NULL;
}

/* What holds the elements of an object has no way back to it. */
static const char *storage_name(const struct mt_v8_layout *at, __u64 type)
{
	if (type == at->type_array || type == at->type_double_array)
		return "Array";
	if (type == at->type_array + ORDERED_MAP_TYPE)
		return "Map";
	if (type == at->type_array + ORDERED_SET_TYPE)
		return "Set";
	if (type - at->type_array <= HASH_TABLE_TYPES)
		return "(dictionary)";
	return type == at->type_property_array ? "(properties)" : NULL;
}

void mt_v8__object(void *state, const struct mt_candidate *candidate, __u64 address,
		   struct mt_object_name *name)
{
	struct mt_v8 *v8 = state;
	const struct mt_v8_layout *at = &v8->at;
	__u64 map = candidate->header[0], offset = address - candidate->start;
	__u64 length = (__u32)mt_v8__small(candidate->header[1]), size;
	__s64 type = mt_v8__type_in(v8, map);
	const char *storage = storage_name(at, type);

	if (type < 0)
		return;
	size = map_number(v8, map, at->map_words, 1) * WORD;
	if (storage)
		size = at->array_data +
		       ((__u64)type == at->type_property_array ? length & 0x3ff : length) * WORD;
	else if (!size && (__u64)type < at->first_non_string)
		size = at->string_data + length * (type & 8 ? 1 : 2);
	if (offset >= size)
		return;
	if ((__u64)type >= at->type_object)
		name->type = constructor_name(v8, map);
	else
		name->type = g_strdup((__u64)type < at->first_non_string ? "String" :
				      (__u64)type == at->type_number	 ? "Number" :
									   storage);
	name->is_array = storage;
	if (!name->type)
		return;
	if (offset < (storage ? at->array_data : WORD))
		name->member = g_strdup(".(header)");
	else if (storage)
		name->member = g_strdup("[]");
	/* The keys of a plain object may be the program's data, as from JSON. */
	else if ((__u64)type >= at->type_object && !g_str_equal(name->type, "Object"))
		name->member = property_at(v8, map, offset / WORD);
}
