// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <string.h>
#include "names/elf/templates.h"
#include "names/elf/types.h"

#define MAX_DEPTH      32
#define MAX_DIMENSIONS 8

/* With -fdebug-types-section, the definition is in a unit of its own. */
static void find_definition(Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &attribute), type);
}

bool mt_type__of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type))
		return false;
	find_definition(type);
	return true;
}

/* The tag of what is left without typedefs and qualifiers. */
static int peel(Dwarf_Die *type, Dwarf_Die *plain)
{
	*plain = *type;
	if (dwarf_peel_type(type, plain))
		return DW_TAG_unspecified_type;
	find_definition(plain);
	return dwarf_tag(plain);
}

static bool is_pointer(int tag)
{
	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

static bool is_record(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* False for what is not a pointer or reference, and for void. */
static bool pointee(Dwarf_Die *pointer, Dwarf_Die *type)
{
	Dwarf_Die plain;

	return is_pointer(peel(pointer, &plain)) && mt_type__of(&plain, type) &&
	       !dwarf_peel_type(type, &plain);
}

static __u64 number_of(Dwarf_Die *die, unsigned int name, __u64 otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? otherwise : number;
}

struct array {
	Dwarf_Die element;
	__u64 stride;
	__u64 count; /* of all dimensions together; 0 if it is left open */
	unsigned int dimensions;
	__u64 lengths[MAX_DIMENSIONS];
};

static bool read_array(Dwarf_Die *type, struct array *array)
{
	Dwarf_Die range;

	*array = (struct array){ .count = 1 };
	for (int end = dwarf_child(type, &range); !end; end = dwarf_siblingof(&range, &range)) {
		__u64 length = number_of(&range, DW_AT_count,
					 number_of(&range, DW_AT_upper_bound, -1) + 1);

		if (array->dimensions == MAX_DIMENSIONS ||
		    __builtin_mul_overflow(array->count, length, &array->count))
			return false;
		array->lengths[array->dimensions++] = length;
	}
	if (!array->dimensions || !mt_type__of(type, &array->element))
		return false;
	array->stride = mt_type__size(&array->element);
	return array->stride;
}

__u64 mt_type__size(Dwarf_Die *type)
{
	struct array array;
	Dwarf_Word size;
	Dwarf_Die plain;

	if (peel(type, &plain) == DW_TAG_array_type)
		return read_array(&plain, &array) ? array.count * array.stride : 0;
	return dwarf_aggregate_size(&plain, &size) ? 0 : size;
}

static bool is_long(const struct array *array)
{
	return !array->count || array->count > MT_MAX_NAMED_ELEMENTS;
}

/* Names such as value_type mean something only inside the library's class. */
static bool is_library_alias(Dwarf_Die *type, Dwarf_Die *record)
{
	const char *name = dwarf_diename(type) ?: "";

	return dwarf_tag(type) == DW_TAG_typedef && is_record(peel(type, record)) &&
	       dwarf_diename(record) &&
	       (g_str_has_prefix(name, "__") || g_str_equal(name, "value_type") ||
		g_str_equal(name, "element_type") || g_str_equal(name, "mapped_type") ||
		g_str_equal(name, "key_type"));
}

static void append_name(Dwarf_Die *type, GString *name, bool with_keyword, int depth)
{
	int tag = dwarf_tag(type);
	const char *own = dwarf_diename(type);
	struct array array;
	Dwarf_Die inner;

	if (is_library_alias(type, &inner))
		return append_name(&inner, name, with_keyword, depth);
	if (with_keyword && (tag == DW_TAG_structure_type || tag == DW_TAG_union_type))
		g_string_append(name, tag == DW_TAG_union_type ? "union " : "struct ");
	if (own || is_record(tag) || tag == DW_TAG_enumeration_type) {
		g_autofree char *brief = mt_template__shorten(own ?: "{...}", 1);

		g_string_append(name, brief);
		return;
	}
	if (tag == DW_TAG_subroutine_type)
		g_string_append(name, "function");
	else if (depth < MAX_DEPTH && mt_type__of(type, &inner))
		append_name(&inner, name, with_keyword, depth + 1);
	else
		g_string_append(name, "void");
	if (is_pointer(tag))
		g_string_append(name, g_str_has_suffix(name->str, "*") ? "*" : " *");
	if (tag == DW_TAG_array_type && read_array(type, &array))
		for (unsigned int i = 0; i < array.dimensions; i++)
			g_string_append_printf(name, "[%.0llu]", array.lengths[i]);
}

void mt_type__name(Dwarf_Die *type, GString *name)
{
	append_name(type, name, true, 0);
}

void mt_type__short_name(Dwarf_Die *type, GString *name)
{
	append_name(type, name, false, 0);
}

struct slot {
	Dwarf_Die die, type;
	__u64 start, end;
};

/* False for what takes no room of its own in the record, such as methods and static members. */
static bool read_slot(Dwarf_Die *die, struct slot *slot)
{
	__u64 bits = number_of(die, DW_AT_bit_size, 0), size;
	__u64 first_bit = number_of(die, DW_AT_data_bit_offset, -1);
	int tag = dwarf_tag(die);
	Dwarf_Die plain;

	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    dwarf_hasattr(die, DW_AT_declaration) || !mt_type__of(die, &slot->type))
		return false;
	slot->die = *die;
	if (first_bit != -1ULL) {
		slot->start = first_bit / 8;
		slot->end = (first_bit + bits + 7) / 8;
		return true;
	}
	/* A virtual base has an expression there, and no fixed offset. */
	slot->start = number_of(die, DW_AT_data_member_location,
				-dwarf_hasattr(die, DW_AT_data_member_location));
	size = mt_type__size(&slot->type);
	slot->end = !size && peel(&slot->type, &plain) == DW_TAG_array_type ? G_MAXUINT64 :
									      slot->start + size;
	return slot->start != -1ULL;
}

#define for_each_slot(slot, record)                                                  \
	for (Dwarf_Die child, *at = dwarf_child(record, &child) ? NULL : &child; at; \
	     at = dwarf_siblingof(&child, &child) ? NULL : &child)                   \
		if (read_slot(&child, &(slot)))

/* C++ gives an empty base or member a byte that it shares with a real one. */
static bool is_empty(Dwarf_Die *type, int depth)
{
	struct slot slot;
	Dwarf_Die plain;

	if (depth > MAX_DEPTH || !is_record(peel(type, &plain)) || mt_type__size(&plain) > 1)
		return false;
	for_each_slot(slot, &plain) if (!is_empty(&slot.type, depth + 1)) return false;
	return true;
}

static bool has_array(Dwarf_Die *type, int depth)
{
	struct slot slot;
	Dwarf_Die plain;
	int tag = peel(type, &plain);

	if (depth < MAX_DEPTH && is_record(tag))
		for_each_slot(slot, &plain) if (has_array(&slot.type, depth + 1)) return true;
	return tag == DW_TAG_array_type;
}

bool mt_type__has_array(Dwarf_Die *type)
{
	return has_array(type, 0);
}

static bool is_named(Dwarf_Die *die, const char *prefix)
{
	return g_str_has_prefix(dwarf_diename(die) ?: "", prefix);
}

/* The only member of std::atomic, std::array and their like is not one that people know. */
static bool is_wrapped(Dwarf_Die *record, struct slot *slot)
{
	static const char *const rust_wrappers[] = { "UnsafeCell<", "Cell<", "NonNull<", "Unique<",
						     "ManuallyDrop<" };

	for (size_t i = 0; i < G_N_ELEMENTS(rust_wrappers); i++)
		if (is_named(record, rust_wrappers[i]))
			return true;
	return is_named(&slot->die, "_M_storage") ||
	       (slot->end - slot->start == mt_type__size(record) &&
		(is_named(&slot->die, "_M_") || is_named(&slot->die, "__") ||
		 (is_named(record, "Atomic") && g_str_equal(dwarf_diename(&slot->die), "v"))));
}

static bool first_child(Dwarf_Die *parent, int tag, Dwarf_Die *child)
{
	for (int end = dwarf_child(parent, child); !end; end = dwarf_siblingof(child, child))
		if (dwarf_tag(child) == tag)
			return true;
	return false;
}

static bool first_type_argument(Dwarf_Die *record, Dwarf_Die *type)
{
	Dwarf_Die parameter;

	return first_child(record, DW_TAG_template_type_parameter, &parameter) &&
	       mt_type__of(&parameter, type);
}

/* Some types are only room for their argument: a node's element, or Rust's Option of a pointer. */
static bool enter_room(struct mt_member *member, Dwarf_Die *record)
{
	Dwarf_Die part, variant, field, type;

	if (is_named(record, "__aligned_buffer<") || is_named(record, "__aligned_membuf<"))
		return first_type_argument(record, &member->type);
	if (!is_named(record, "Option<") || !first_child(record, DW_TAG_variant_part, &part))
		return false;
	for (int end = dwarf_child(&part, &variant); !end;
	     end = dwarf_siblingof(&variant, &variant))
		if (first_child(&variant, DW_TAG_member, &field) && is_named(&field, "Some") &&
		    mt_type__of(&field, &type) && first_type_argument(&type, &type) &&
		    mt_type__size(&type) == mt_type__size(record)) {
			member->type = type;
			return true;
		}
	return false;
}

static bool enter_record(struct mt_member *member, Dwarf_Die *record)
{
	struct slot slot, found;
	unsigned int holders = 0;

	if (enter_room(member, record))
		return true;
	if (member->element && is_named(record, "RawVec<"))
		first_type_argument(record, member->element);
	for_each_slot(slot, record)
	{
		if (member->offset < slot.start || member->offset >= slot.end ||
		    is_empty(&slot.type, 0))
			continue;
		/* A member may sit in the padding at the end of a base class. */
		if (holders == 1 && dwarf_tag(&found.die) == DW_TAG_inheritance &&
		    slot.start > found.start)
			holders = 0;
		/* An array of no length marks a place, unless it is the last member. */
		if (holders == 1 && found.end == G_MAXUINT64)
			holders = 0;
		found = slot;
		holders++;
	}
	/* In a union, or among bit fields, nothing tells which one was meant. */
	if (holders != 1)
		return false;
	if (member->path && is_named(&found.die, "_M_nxt"))
		g_string_append(member->path, ".next");
	else if (member->path && dwarf_tag(&found.die) == DW_TAG_member &&
		 dwarf_diename(&found.die) && !is_wrapped(record, &found))
		g_string_append_printf(member->path, ".%s", dwarf_diename(&found.die));
	member->type = found.type;
	member->offset -= found.start;
	return true;
}

static bool enter_array(struct mt_member *member, Dwarf_Die *type)
{
	struct array array;
	__u64 index, step;
	bool any_index;

	if (!read_array(type, &array) ||
	    (array.count && member->offset / array.stride >= array.count))
		return false;
	any_index = member->any_index || is_long(&array);
	index = member->offset / array.stride;
	step = array.count;
	for (unsigned int i = 0; member->path && i < array.dimensions; i++) {
		step = array.lengths[i] ? step / array.lengths[i] : 0;
		if (any_index || !step) {
			g_string_append(member->path, "[]");
			continue;
		}
		g_string_append_printf(member->path, "[%llu]", index / step);
		index %= step;
	}
	member->stride = array.stride;
	member->type = array.element;
	member->offset %= array.stride;
	return true;
}

static bool holds_many_records(Dwarf_Die *type)
{
	struct array array;
	Dwarf_Die element;

	return read_array(type, &array) && is_long(&array) &&
	       is_record(peel(&array.element, &element));
}

void mt_member__descend(struct mt_member *member)
{
	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		Dwarf_Die plain;
		int tag = peel(&member->type, &plain);

		if (is_record(tag) && !member->record.addr) {
			member->record = member->type;
			member->record_offset = member->offset;
		}
		if (tag == DW_TAG_array_type ? !enter_array(member, &plain) :
					       !is_record(tag) || !enter_record(member, &plain))
			return;
		if (tag == DW_TAG_array_type &&
		    (!member->record.addr || holds_many_records(&plain))) {
			member->record = (Dwarf_Die){};
			member->is_in_array = true;
		}
	}
}

bool mt_type__for_each_member(Dwarf_Die *type,
			      void (*visit)(void *context, const char *name, Dwarf_Die *type,
					    __u64 start, __u64 size),
			      void *context)
{
	bool any = false;
	struct slot slot;
	Dwarf_Die plain;
	int tag = peel(type, &plain);

	if (!is_record(tag) || tag == DW_TAG_union_type)
		return false;
	for_each_slot(slot, &plain)
	{
		const char *name =
			dwarf_tag(&slot.die) == DW_TAG_member ? dwarf_diename(&slot.die) : NULL;

		if (is_empty(&slot.type, 0) || (name && is_wrapped(&plain, &slot)))
			continue;
		visit(context, name, &slot.type, slot.start,
		      slot.end == G_MAXUINT64 ? 0 : slot.end - slot.start);
		any = true;
	}
	return any;
}

bool mt_type__pointee_at(Dwarf_Die *holder, __u64 offset, Dwarf_Die *type)
{
	Dwarf_Die element = {};
	struct mt_member member = { *holder, offset, .element = &element };

	mt_member__descend(&member);
	if (member.offset || !pointee(&member.type, type))
		return false;
	/* A Vec keeps a pointer to bytes. */
	*type = element.addr ? element : *type;
	return true;
}

static bool static_address(Dwarf_Die *variable, Dwarf_Addr *address)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Op *ops;
	Dwarf_Block block;
	bool is_indexed;
	size_t count;

	if (!dwarf_attr(variable, DW_AT_location, &location) ||
	    dwarf_formblock(&location, &block) || !block.length)
		return false;
	/* Go writes it in a form that libdw does not take for an expression. */
	if (block.length == 1 + sizeof(*address) && block.data[0] == DW_OP_addr) {
		memcpy(address, block.data + 1, sizeof(*address));
		return true;
	}
	/* libdw keeps each expression that it parses, and most are of local variables. */
	is_indexed = block.data[0] == DW_OP_addrx || block.data[0] == DW_OP_GNU_addr_index;
	if ((!is_indexed && block.data[0] != DW_OP_addr) ||
	    dwarf_getlocation(&location, &ops, &count) || count != 1)
		return false;
	*address = ops[0].number;
	return !is_indexed || (!dwarf_getlocation_attr(&location, ops, &indexed) &&
			       !dwarf_formaddr(&indexed, address));
}

static void index_globals(struct mt_elf *file, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die, type;
	Dwarf_Addr address;

	for (int end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable && static_address(&die, &address) && address &&
		    mt_type__of(&die, &type))
			mt_spans__add(file->globals, address, address + mt_type__size(&type),
				      mt_elf__keep(file, &die));
		else if (depth < MAX_DEPTH &&
			 (tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
			  tag == DW_TAG_lexical_block || tag == DW_TAG_module))
			index_globals(file, &die, depth + 1);
	}
}

const struct mt_span *mt_type__global(struct mt_elf *file, __u64 address, Dwarf_Die *type)
{
	const struct mt_span *span;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (!mt_elf__dwarf(file))
		return NULL;
	if (!file->globals) {
		file->globals = mt_spans__new();
		while (!dwarf_get_units(file->dwarf, unit, &unit, NULL, NULL, &die, NULL))
			index_globals(file, &die, 0);
		mt_spans__sort(file->globals, NULL);
	}
	span = mt_spans__find(file->globals, address, NULL);
	return span && mt_type__of((Dwarf_Die *)span->item, type) ? span : NULL;
}

GVariant *mt_elf__reply_global(struct mt_elf *file, __u64 address)
{
	g_autoptr(GString) type = g_string_new(NULL);
	g_autoptr(GString) path = g_string_new(NULL);
	struct mt_member member = { .path = path };
	const struct mt_span *global = mt_type__global(file, address, &member.type);

	if (global) {
		const struct mt_span *symbol = mt_elf__variable(file, address, NULL);
		const char *own = dwarf_diename((Dwarf_Die *)global->item);
		/* The symbol has the namespace, and is what the key var shows. */
		g_autofree char *name = symbol && symbol->start == global->start ?
						mt_elf__demangle(symbol->item) :
						g_strdup(own ?: "");

		mt_type__name(&member.type, type);
		g_string_append(path, name);
		member.offset = address - global->start;
		mt_member__descend(&member);
	}
	return g_variant_new("(@ay@ay)", mt_elf__text(type->str), mt_elf__text(path->str));
}

#define MAX_ARRAYS 1024

struct listing {
	GVariantBuilder arrays;
	unsigned int count;
};

/* Of a long array only the first element is entered, because the others are folded onto it. */
static void list_long_arrays(struct listing *listing, Dwarf_Die *type, __u64 address, int depth)
{
	struct array array;
	struct slot slot;
	Dwarf_Die plain;
	int tag = peel(type, &plain);

	if (depth > MAX_DEPTH || listing->count == MAX_ARRAYS ||
	    mt_type__size(type) <= MT_MAX_NAMED_ELEMENTS)
		return;
	if (is_record(tag) && tag != DW_TAG_union_type)
		for_each_slot(slot, &plain)
			list_long_arrays(listing, &slot.type, address + slot.start, depth + 1);
	if (tag != DW_TAG_array_type || !read_array(&plain, &array))
		return;
	if (is_long(&array)) {
		g_variant_builder_add(&listing->arrays, "(ttt)", address,
				      array.count * array.stride, array.stride);
		listing->count++;
		array.count = 1;
	}
	for (__u64 i = 0; i < array.count; i++)
		list_long_arrays(listing, &array.element, address + i * array.stride, depth + 1);
}

GVariant *mt_elf__reply_arrays(struct mt_elf *file, __u64 address)
{
	struct listing listing = {};
	Dwarf_Die type;
	const struct mt_span *global = mt_type__global(file, address, &type);

	g_variant_builder_init(&listing.arrays, G_VARIANT_TYPE(MT_ARRAYS_TYPE));
	if (global)
		list_long_arrays(&listing, &type, global->start, 0);
	return g_variant_builder_end(&listing.arrays);
}
