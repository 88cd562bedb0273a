// SPDX-License-Identifier: GPL-2.0
/* From an address in HotSpot's code cache to its method, those inlined into it, and the line. */
#include "account.h"
#include "names/runtime/hotspot.h"

#define MAX_KNOWN_METHODS 16384
#define FREE_SEGMENT	  0xff
/* A scope starts with three numbers. */
#define MAX_SCOPE_BYTES 15

bool mt_hotspot__find_blob(struct mt_hotspot *jvm, __u64 pc, struct mt_blob *blob)
{
	const struct mt_hotspot_layout *at = &jvm->at;
	const struct mt_code_heap *heap = jvm->heaps;
	struct mt_remote *remote = jvm->remote;
	__u64 segment, block, hop;

	while (pc < heap->low || pc >= heap->high)
		if (++heap == jvm->heaps + G_N_ELEMENTS(jvm->heaps))
			return false;
	/* Each segment of a block says how far to go back towards the first. */
	segment = (pc - heap->low) >> heap->shift;
	while ((hop = mt_remote__number(remote, heap->segments + segment, 1))) {
		if (hop == FREE_SEGMENT || hop > segment)
			return false;
		segment -= hop;
	}
	block = heap->low + (segment << heap->shift);
	blob->address = block + at->block_size;
	blob->code = mt_remote__word(remote, blob->address + at->blob_code_begin);
	blob->is_method = (__u64)mt_remote__int(remote, blob->address + at->blob_header_size) ==
			  at->nmethod_size;
	return mt_remote__number(remote, block + at->block_used, 1) && blob->code > blob->address &&
	       pc >= blob->code && pc < mt_remote__word(remote, blob->address + at->blob_code_end);
}

/* The address of a part of a compiled method, whose offset is in that member. */
static __u64 part_of(struct mt_hotspot *jvm, const struct mt_blob *blob, __u64 member)
{
	return blob->address + mt_remote__int(jvm->remote, blob->address + member);
}

/*
 * The JIT describes some places in its code, each by the offset at which an instruction ends. This
 * finds the first such record past @offset that has a scope, or 0.
 */
static __u64 record_after(struct mt_hotspot *jvm, const struct mt_blob *blob, __s64 offset)
{
	const struct mt_hotspot_layout *at = &jvm->at;
	__u64 first = part_of(jvm, blob, at->nmethod_pcs);
	__u64 count = (part_of(jvm, blob, at->nmethod_pcs_end) - first) / MAX(at->pc_size, 1);
	__u64 low = 0;

	for (__u64 high = count; low < high;) {
		__u64 middle = low + (high - low) / 2;

		if (mt_remote__int(jvm->remote, first + middle * at->pc_size + at->pc_offset) >
		    offset)
			high = middle;
		else
			low = middle + 1;
	}
	for (; low < count && jvm->remote->reads_left; low++)
		if (mt_remote__int(jvm->remote, first + low * at->pc_size + at->pc_scope))
			return first + low * at->pc_size;
	return 0;
}

bool mt_hotspot__returns_to(struct mt_hotspot *jvm, const struct mt_blob *blob, __u64 pc)
{
	__s64 offset = pc - blob->code;
	__u64 record = record_after(jvm, blob, offset - 1);

	/* The wrapper of a native method has no records. */
	if (!record)
		return !record_after(jvm, blob, -1);
	return mt_remote__int(jvm->remote, record + jvm->at.pc_offset) == offset;
}

/*
 * The first access to an object doubles as its null check, and is the one that misses the caches.
 * It has no record, but the code that handles its fault does. Returns that offset, or @offset.
 */
static __u32 null_check_handler(struct mt_hotspot *jvm, const struct mt_blob *blob, __u32 offset)
{
	__u64 table = part_of(jvm, blob, jvm->at.nmethod_null_checks);
	__u64 size = part_of(jvm, blob, jvm->at.nmethod_end) - table;
	g_autofree void *bytes = mt_remote__copy(jvm->remote, table, size);
	struct mt_cursor pairs = mt_cursor(bytes ?: "", bytes ? size : 0, false);

	for (__u32 left = mt_cursor__u32(&pairs); left && !pairs.overrun; left--) {
		__u32 access = mt_cursor__u32(&pairs), handler = mt_cursor__u32(&pairs);

		if (access == offset && !pairs.overrun)
			return handler;
	}
	return offset;
}

static char *read_method_name(struct mt_hotspot *jvm, __u64 pool, __u64 index)
{
	g_autofree char *class = mt_hotspot__class_name(
		jvm, mt_remote__word(jvm->remote, pool + jvm->at.pool_holder));
	g_autofree char *name = mt_hotspot__constant(jvm, pool, index);

	return class && name ? g_strconcat(class, ".", name, NULL) : NULL;
}

/* Its parts lie on many pages, so it is kept by all that another method there would change. */
static char *method_name(struct mt_hotspot *jvm, __u64 method)
{
	const struct mt_hotspot_layout *at = &jvm->at;
	struct mt_remote *remote = jvm->remote;
	__u64 constant = mt_remote__word(remote, method + at->method_const);
	__u64 pool = mt_remote__word(remote, constant + at->const_pool);
	__u64 index = mt_remote__number(remote, constant + at->const_name, 2);
	__u64 id =
		mt_mix(mt_mix(mt_mix(mt_mix(0, method), constant), pool),
		       index << 16 | mt_remote__number(remote, constant + at->const_code_size, 2));
	char *name;

	if (!jvm->methods)
		jvm->methods = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (g_hash_table_size(jvm->methods) >= MAX_KNOWN_METHODS)
		g_hash_table_remove_all(jvm->methods);
	name = g_hash_table_lookup(jvm->methods, GSIZE_TO_POINTER(id));
	if (name)
		return g_strdup(name);
	name = read_method_name(jvm, pool, index);
	/* The classes of lambdas and their like are all alike, and come and go. */
	if (name && !strstr(name, "$$") && !g_str_has_prefix(name, "java.lang.invoke."))
		g_hash_table_insert(jvm->methods, GSIZE_TO_POINTER(id), g_strdup(name));
	return name;
}

static __u32 signed_number(const struct mt_hotspot *jvm, struct mt_cursor *stream)
{
	__u32 number = mt_hotspot__number(jvm, stream);

	return number >> 1 ^ -(number & 1);
}

/* The table has steps in bytecode index and line: both in one byte, or after an escape. */
static unsigned int line_of(const struct mt_hotspot *jvm, struct mt_cursor table, __u32 wanted)
{
	__u32 index = 0, line = 0, best_index = 0, best_line = 0, step;

	while ((step = mt_cursor__number(&table, 1))) {
		index += step == 0xff ? signed_number(jvm, &table) : step >> 3;
		line += step == 0xff ? signed_number(jvm, &table) : step & 7;
		if (index <= wanted && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return table.overrun ? 0 : best_line;
}

static void find_line(struct mt_hotspot *jvm, __u64 method, __u32 index, struct mt_code_name *name)
{
	const struct mt_hotspot_layout *at = &jvm->at;
	struct mt_remote *remote = jvm->remote;
	__u64 constant = mt_remote__word(remote, method + at->method_const);
	__u64 pool = mt_remote__word(remote, constant + at->const_pool);
	__u64 skip = at->const_size + mt_remote__number(remote, constant + at->const_code_size, 2);
	__u64 size = mt_remote__int(remote, constant + at->const_words) * sizeof(__u64) - skip;
	g_autofree void *table = NULL;

	if (mt_remote__number(remote, constant + at->const_flags, 2) & at->has_lines)
		table = mt_remote__copy(remote, constant + skip, size);
	if (!table)
		return;
	name->line = line_of(jvm, mt_cursor(table, size, false), index);
	name->file =
		mt_hotspot__constant(jvm, pool, mt_remote__number(remote, pool + at->pool_file, 2));
}

/* Each scope leads to the one that it was inlined into. False unless they end in @outermost. */
static bool add_scopes(struct mt_hotspot *jvm, const struct mt_blob *blob, __u64 record,
		       __u64 outermost, struct mt_code_name *name)
{
	struct mt_remote *remote = jvm->remote;
	__u64 scopes = mt_remote__word(remote, blob->address + jvm->at.nmethod_scopes);
	__u64 methods = part_of(jvm, blob, jvm->at.nmethod_metadata), method = 0;

	for (__u32 scope = mt_remote__int(remote, record + jvm->at.pc_scope); scope;) {
		__u8 bytes[MAX_SCOPE_BYTES];
		struct mt_cursor stream = mt_cursor(bytes, sizeof(bytes), false);
		__u32 index;

		if (!mt_remote__read(remote, scopes + scope, bytes, sizeof(bytes)))
			return false;
		scope = mt_hotspot__number(jvm, &stream);
		/* Both count from one. The bytecode index 0 is the method's entry. */
		method = mt_remote__word(remote, methods + (mt_hotspot__number(jvm, &stream) - 1) *
								   sizeof(__u64));
		index = mt_hotspot__number(jvm, &stream);
		if (!name->functions->len)
			find_line(jvm, method, index - !!index, name);
		if (!mt_code_name__add(name, method_name(jvm, method)))
			return false;
	}
	return method == outermost;
}

static void name_method(struct mt_hotspot *jvm, const struct mt_blob *blob, __u64 pc,
			struct mt_code_name *name)
{
	__u64 method = mt_remote__word(jvm->remote, blob->address + jvm->at.nmethod_method);
	__u64 record = record_after(jvm, blob, null_check_handler(jvm, blob, pc - blob->code));

	if (record && add_scopes(jvm, blob, record, method, name))
		return;
	g_ptr_array_set_size(name->functions, 0);
	name->line = 0;
	mt_code_name__add(name, method_name(jvm, method));
}

void mt_hotspot__code(void *state, struct mt_walked_frame frame, struct mt_code_name *name)
{
	struct mt_hotspot *jvm = state;
	g_autofree char *stub = NULL;
	struct mt_blob blob;

	if (mt_hotspot__interprets(jvm, frame.pc)) {
		mt_code_name__add(name, frame.function ? method_name(jvm, frame.function) :
							 g_strdup("[jvm interpreter]"));
		return;
	}
	if (!mt_hotspot__find_blob(jvm, frame.pc, &blob))
		return;
	if (blob.is_method) {
		name_method(jvm, &blob, frame.pc, name);
		return;
	}
	stub = mt_remote__string(jvm->remote,
				 mt_remote__word(jvm->remote, blob.address + jvm->at.blob_name));
	mt_code_name__add(name, g_strdup_printf("[jvm %s]", stub ?: "stub"));
}
