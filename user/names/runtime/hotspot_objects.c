// SPDX-License-Identifier: GPL-2.0
/* From the header of a Java object to its class and its fields. */
#include "names/runtime/hotspot.h"

#define ACC_STATIC 0x8
#define MAX_SUPERS 64

static const char *primitive_name(char letter)
{
	static const char *const names[] = { "Zboolean", "Bbyte", "Cchar",  "Sshort",
					     "Iint",	 "Jlong", "Ffloat", "Ddouble" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (names[i][0] == letter)
			return names[i] + 1;
	return NULL;
}

/* A class is in its own list of supertypes, unless it is deep; and that list starts with Object. */
static bool is_class(struct mt_hotspot *jvm, __u64 klass)
{
	const struct mt_hotspot_layout *at = &jvm->at;
	__u64 root = mt_remote__word(jvm->remote, klass + at->klass_root);
	__u64 own = mt_remote__int(jvm->remote, klass + at->klass_check_offset);

	return root && own && mt_remote__word(jvm->remote, root + at->klass_root) == root &&
	       (own == at->klass_super_cache || mt_remote__word(jvm->remote, klass + own) == klass);
}

char *mt_hotspot__class_name(struct mt_hotspot *jvm, __u64 klass)
{
	g_autofree char *raw = NULL;
	size_t dimensions;
	const char *element;
	GString *name;

	if (is_class(jvm, klass))
		raw = mt_hotspot__symbol(jvm,
					 mt_remote__word(jvm->remote, klass + jvm->at.klass_name));
	if (!raw)
		return NULL;
	dimensions = strspn(raw, "[");
	element = raw + dimensions;
	if (dimensions)
		element = *element == 'L' ? element + 1 : primitive_name(*element);
	if (!element)
		return NULL;
	/* The address that ends a hidden class's name would differ in each run. */
	name = g_string_new_len(element,
				(strstr(element, "+0x") ?: strchrnul(element, ';')) - element);
	g_strdelimit(name->str, "/", '.');
	while (dimensions--)
		g_string_append(name, "[]");
	return g_string_free(name, FALSE);
}

struct field {
	__u32 access, name, offset;
};

/* In 17, six numbers of 16 bits. Two bits of the offset are flags. */
static struct field next_in_array(struct mt_cursor *fields)
{
	struct field field = { .access = mt_cursor__number(fields, 2) };

	field.name = mt_cursor__number(fields, 2);
	mt_cursor__take(fields, 2, 2);
	field.offset = mt_cursor__u32(fields) >> 2;
	return field;
}

/* In 21, five numbers, and one more for each of three flags. */
static struct field next_in_stream(const struct mt_hotspot *jvm, struct mt_cursor *fields)
{
	enum {
		INITIALIZED = 1 << 0,
		INJECTED = 1 << 1,
		GENERIC = 1 << 2,
		CONTENDED = 1 << 4
	};
	struct field field = { .name = mt_hotspot__number(jvm, fields) };
	__u32 flags;

	mt_hotspot__number(jvm, fields);
	field.offset = mt_hotspot__number(jvm, fields);
	field.access = mt_hotspot__number(jvm, fields);
	flags = mt_hotspot__number(jvm, fields);
	for (int left = __builtin_popcount(flags & (INITIALIZED | GENERIC | CONTENDED)); left--;)
		mt_hotspot__number(jvm, fields);
	field.name = flags & INJECTED ? 0 : field.name;
	return field;
}

/* The name of the field that @klass itself declares at @offset, or NULL. */
static char *declared_field(struct mt_hotspot *jvm, __u64 klass, __u64 offset)
{
	enum {
		INJECTED_IN_17 = 0x400
	};
	const struct mt_hotspot_layout *at = &jvm->at;
	bool is_stream = jvm->version >= 21;
	__u64 array = mt_remote__word(jvm->remote, klass + at->klass_fields);
	__u64 size = (__u64)mt_remote__int(jvm->remote, array) << !is_stream;
	g_autofree void *bytes = mt_remote__copy(jvm->remote, array + at->array_data, size);
	struct mt_cursor fields = mt_cursor(bytes ?: "", bytes ? size : 0, false);
	__u32 count = G_MAXUINT32;

	if (is_stream) {
		count = mt_hotspot__number(jvm, &fields);
		mt_hotspot__number(jvm, &fields);
	}
	while (count--) {
		struct field field =
			is_stream ? next_in_stream(jvm, &fields) : next_in_array(&fields);

		if (fields.overrun)
			break;
		if (field.offset == offset && !(field.access & (ACC_STATIC | INJECTED_IN_17)))
			return mt_hotspot__constant(
				jvm, mt_remote__word(jvm->remote, klass + at->klass_pool),
				field.name);
	}
	return NULL;
}

static char *member_at(struct mt_hotspot *jvm, __u64 klass, __u64 offset)
{
	for (int depth = 0; klass && depth < MAX_SUPERS; depth++) {
		g_autofree char *field = declared_field(jvm, klass, offset);

		if (field)
			return g_strconcat(".", field, NULL);
		klass = mt_remote__word(jvm->remote, klass + jvm->at.klass_super);
	}
	return NULL;
}

void mt_hotspot__object(void *state, const struct mt_candidate *candidate, __u64 address,
			struct mt_object_name *name)
{
	struct mt_hotspot *jvm = state;
	const __u64 *header = candidate->header;
	bool compressed = jvm->compressed_klasses;
	__u64 klass = compressed ? jvm->klass_base + ((__u64)(__u32)header[1] << jvm->klass_shift) :
				   header[1];
	__u64 offset = address - candidate->start, header_size = compressed ? 12 : 16;
	/* An instance's size; for an array it is negative, with the sizes of header and element. */
	__s32 layout = mt_remote__int(jvm->remote, klass + jvm->at.klass_layout);
	__u64 length = (__u32)(compressed ? header[1] >> 32 : header[2]);
	__u64 size = layout < 0 ? (layout >> 16 & 0xff) + (length << (layout & 3)) : layout & ~7U;

	if (offset >= size)
		return;
	name->type = mt_hotspot__class_name(jvm, klass);
	if (!name->type)
		return;
	name->is_array = layout < 0;
	if (offset < header_size)
		name->member = g_strdup(".(header)");
	else if (name->is_array)
		name->member = g_strdup(offset == header_size ? ".length" : "[]");
	else
		name->member = member_at(jvm, klass, offset);
}
