/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the module for V8. Objects go by their tagged pointers, which are one past their start. */
#ifndef MT_V8_H
#define MT_V8_H

#include "names/runtime/managed.h"

#define MT_V8_TAG 1

/* clang-format off */
/* What Node exports as v8dbg_*. The type that ends a member's name differs between versions. */
#define MT_V8_LAYOUT(X) \
	X(tagged_size, "TaggedSize") \
	X(map_type, "class_Map__instance_type__*") \
	X(map_words, "class_Map__instance_size_in_words__*") \
	X(map_first_property, "class_Map__inobject_properties_start_*") \
	X(map_bits2, "class_Map__bit_field2__*") \
	X(map_bits3, "class_Map__bit_field3__*") \
	X(map_prototype, "class_Map__prototype__*") \
	X(map_constructor, "class_Map__constructor_or_back_pointer__*") \
	X(map_descriptors, "class_Map__instance_descriptors__*") \
	X(dictionary_shift, "bit_field3_is_dictionary_map_shift") \
	X(descriptors_mask, "bit_field3_number_of_own_descriptors_mask") \
	X(descriptors_shift, "bit_field3_number_of_own_descriptors_shift") \
	X(descriptors_data, "class_DescriptorArray__header_size__*") \
	X(property_index_mask, "prop_index_mask") \
	X(property_index_shift, "prop_index_shift") \
	X(property_in_descriptor, "prop_location_mask") \
	X(object_properties, "class_JSReceiver__raw_properties_or_hash__*") \
	X(function_shared, "class_JSFunction__shared__*") \
	X(shared_name, "class_SharedFunctionInfo__name_or_scope_info__*") \
	X(shared_script, "class_SharedFunctionInfo__script*") \
	X(script_name, "class_Script__name__*") \
	X(script_source, "class_Script__source__*") \
	X(scope_nr_locals, "scopeinfo_idx_ncontextlocals") \
	X(scope_locals, "scopeinfo_idx_first_vars") \
	X(stream_start, "class_InstructionStream__instruction_start__*") \
	X(deopt_literals, "DeoptimizationDataLiteralArrayIndex") \
	X(deopt_inlined, "DeoptimizationDataInliningPositionsIndex") \
	X(array_length, "class_FixedArrayBase__length__*") \
	X(array_data, "class_FixedArray__data__*") \
	X(string_length, "class_String__length__*") \
	X(string_data, "class_SeqOneByteString__chars__*") \
	X(first_non_string, "FirstNonstringType") \
	X(type_map, "type_Map__*") \
	X(type_object, "type_JSObject__*") \
	X(type_function, "type_JSFunction__*") \
	X(type_shared, "type_SharedFunctionInfo__*") \
	X(type_scope, "type_ScopeInfo__*") \
	X(type_script, "type_Script__*") \
	X(type_debug_info, "type_DebugInfo__*") \
	X(type_code, "type_Code__*") \
	X(type_stream, "type_InstructionStream__*") \
	X(type_number, "type_HeapNumber__*") \
	X(type_array, "type_FixedArray__*") \
	X(type_double_array, "type_FixedDoubleArray__*") \
	X(type_property_array, "type_PropertyArray__*") \
	X(stub_frame, "frametype_StubFrame") \
	X(internal_frame, "frametype_InternalFrame") \
	X(construct_frame, "frametype_ConstructFrame")
/* clang-format on */

#define MT_V8_MEMBER(member, name) __u64 member;

struct mt_v8_layout {
	MT_V8_LAYOUT(MT_V8_MEMBER)
};

/* What is not exported. */
struct mt_v8_version {
	int major, minor, node;
	__u64 code_deopt;	 /* the table of positions follows it */
	__u64 scope_start;	 /* where a scope has its position; 0 if after its names */
	bool flags_in_positions; /* the low bits of each step in that table are flags */
};

struct mt_v8 {
	struct mt_remote *remote;
	const struct mt_v8_version *version;
	struct mt_v8_layout at;
	GHashTable *line_ends; /* source string: GArray */
	__u64 not_code[64];    /* addresses at which no compiled function was found */
};

static inline __u64 mt_v8__field(struct mt_v8 *v8, __u64 object, __u64 offset)
{
	return mt_remote__word(v8->remote, object - MT_V8_TAG + offset);
}

/* The value of a small integer. */
static inline __s32 mt_v8__small(__u64 word)
{
	return word >> 32;
}

/* 0 if there is no such element. */
__u64 mt_v8__element(struct mt_v8 *v8, __u64 array, __u64 index);
/* The instance type that a map gives, or that an object has; -1 if it is none. */
__s64 mt_v8__type_in(struct mt_v8 *v8, __u64 map);
__s64 mt_v8__type_of(struct mt_v8 *v8, __u64 object);

static inline bool mt_v8__is(struct mt_v8 *v8, __u64 object, __u64 type)
{
	return mt_v8__type_of(v8, object) == (__s64)type;
}

struct mt_v8_text {
	__u64 address, length;
	unsigned int width; /* of a character */
};

/* Where the characters of a string are, if they are in one piece. */
bool mt_v8__text(struct mt_v8 *v8, __u64 string, struct mt_v8_text *text);
/* These two return NULL if there is none, or if it is empty. The caller frees it. */
char *mt_v8__string(struct mt_v8 *v8, __u64 string);
char *mt_v8__function_name(struct mt_v8 *v8, __u64 shared);

/* The hooks of struct mt_managed. */
void mt_v8__stack(void *state, const struct mt_query *query, const struct mt_snapshot *snapshot,
		  struct mt_managed_stack *stack);
void mt_v8__code(void *state, struct mt_walked_frame frame, struct mt_code_name *name);
void mt_v8__object(void *state, const struct mt_candidate *candidate, __u64 address,
		   struct mt_object_name *name);

#endif
