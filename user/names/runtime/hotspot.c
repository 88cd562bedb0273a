// SPDX-License-Identifier: GPL-2.0
/* The HotSpot JVM. libjvm.so exports tables that describe its own structures, for debuggers. */
#include "names/runtime/hotspot.h"
#include "names/runtime/runtime.h"

#define LAYOUT_NAMES(member, ...) { __VA_ARGS__ },

static const char *const layout_names[][2] = { MT_HOTSPOT_LAYOUT(LAYOUT_NAMES) };

static __u64 exported(struct mt_remote *remote, const char *table, const char *suffix)
{
	g_autofree char *name = g_strconcat("gHotSpotVM", table, suffix, NULL);

	return mt_remote__word(remote, mt_remote__symbol(remote, name));
}

static void keep(GHashTable *values, char *name, __u64 value)
{
	g_hash_table_insert(values, name, GSIZE_TO_POINTER(value));
}

static char *name_at(struct mt_remote *remote, __u64 address)
{
	return mt_remote__string(remote, mt_remote__word(remote, address));
}

static void read_members(struct mt_remote *remote, GHashTable *values)
{
	__u64 stride = exported(remote, "Struct", "EntryArrayStride");
	__u64 type_at = exported(remote, "Struct", "EntryTypeNameOffset");
	__u64 member_at = exported(remote, "Struct", "EntryFieldNameOffset");
	__u64 is_static_at = exported(remote, "Struct", "EntryIsStaticOffset");
	__u64 offset_at = exported(remote, "Struct", "EntryOffsetOffset");
	__u64 address_at = exported(remote, "Struct", "EntryAddressOffset");

	for (__u64 entry = exported(remote, "Struct", "s");; entry += stride) {
		g_autofree char *type = name_at(remote, entry + type_at);
		g_autofree char *member = name_at(remote, entry + member_at);
		bool is_static = mt_remote__int(remote, entry + is_static_at);

		if (!type || !member)
			return;
		keep(values, g_strconcat(type, "::", member, NULL),
		     mt_remote__word(remote, entry + (is_static ? address_at : offset_at)));
	}
}

/* A table that has an int for each name. */
static void read_numbers(struct mt_remote *remote, const char *table, const char *name_column,
			 const char *value_column, GHashTable *values)
{
	__u64 stride = exported(remote, table, "EntryArrayStride");
	__u64 key_at = exported(remote, table, name_column);
	__u64 value_at = exported(remote, table, value_column);
	char *name;

	for (__u64 entry = exported(remote, table, "s"); (name = name_at(remote, entry + key_at));
	     entry += stride)
		keep(values, name, mt_remote__int(remote, entry + value_at));
}

/* Fills in jvm->at. Returns the name of something that the JVM does not export, or NULL. */
static const char *read_layout(struct mt_hotspot *jvm)
{
	g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	__u64 found[G_N_ELEMENTS(layout_names)];
	const char *missing = NULL;

	read_members(jvm->remote, values);
	read_numbers(jvm->remote, "Type", "EntryTypeNameOffset", "EntrySizeOffset", values);
	read_numbers(jvm->remote, "IntConstant", "EntryNameOffset", "EntryValueOffset", values);
	for (size_t i = 0; i < G_N_ELEMENTS(layout_names); i++) {
		const char *name = layout_names[i][0];

		if (!g_hash_table_contains(values, name))
			name = layout_names[i][1] ?: name;
		if (!g_hash_table_contains(values, name))
			missing = name;
		found[i] = GPOINTER_TO_SIZE(g_hash_table_lookup(values, name));
	}
	memcpy(&jvm->at, found, sizeof(jvm->at));
	return missing;
}

static bool flag_is_set(struct mt_hotspot *jvm, const char *wanted)
{
	struct mt_remote *remote = jvm->remote;
	__u64 flag = mt_remote__word(remote, jvm->at.flags);

	for (__u64 left = mt_remote__word(remote, jvm->at.nr_flags); left && remote->reads_left;
	     left--, flag += jvm->at.flag_size) {
		g_autofree char *name = name_at(remote, flag + jvm->at.flag_name);

		if (!g_strcmp0(name, wanted))
			return mt_remote__number(
				remote, mt_remote__word(remote, flag + jvm->at.flag_address), 1);
	}
	return false;
}

static void find_code(struct mt_hotspot *jvm)
{
	const struct mt_hotspot_layout *at = &jvm->at;
	struct mt_remote *remote = jvm->remote;
	__u64 queue = mt_remote__word(remote, at->interpreter);
	__u64 list = mt_remote__word(remote, at->code_heaps);
	__u64 data = mt_remote__word(remote, list + at->list_data);
	__u32 count = mt_remote__int(remote, list + at->list_length);

	jvm->interpreter = mt_remote__word(remote, queue + at->queue_start);
	jvm->interpreter_size = (__u32)mt_remote__int(remote, queue + at->queue_size);
	jvm->call_stub_return = mt_remote__word(remote, at->call_stub_return);
	for (unsigned int i = 0; i < MIN(count, G_N_ELEMENTS(jvm->heaps)); i++) {
		__u64 heap = mt_remote__word(remote, data + i * sizeof(__u64));

		jvm->heaps[i] = (struct mt_code_heap){
			mt_remote__word(remote, heap + at->heap_memory + at->space_low),
			mt_remote__word(remote, heap + at->heap_memory + at->space_high),
			mt_remote__word(remote, heap + at->heap_segments + at->space_low),
			mt_remote__int(remote, heap + at->heap_segment_shift) & 63,
		};
	}
}

static void *attach(struct mt_remote *remote, struct mt_snapshot_plan *plan, char **refusal)
{
	struct mt_hotspot jvm = { remote };
	const struct mt_hotspot_layout *at = &jvm.at;
	const char *missing = read_layout(&jvm);

	jvm.version = mt_remote__int(remote, at->major_version);
	if (!jvm.version)
		return NULL;
	/* The tables do not describe the compressed streams, which differ between versions. */
	if (jvm.version != 17 && jvm.version != 21) {
		*refusal =
			g_strdup_printf("it runs HotSpot %d, and memtrace reads 17 and 21. To name "
					"its methods, run 'jcmd PID Compiler.perfmap' first",
					jvm.version);
		return NULL;
	}
	if (missing) {
		*refusal = g_strdup_printf("its JVM does not export %s. To name its methods, run "
					   "'jcmd PID Compiler.perfmap' first",
					   missing);
		return NULL;
	}
	find_code(&jvm);
	/* The interpreter is generated after the heap is set up, and then trimmed. */
	if (!jvm.interpreter || !jvm.call_stub_return)
		return NULL;
	jvm.compressed_klasses = flag_is_set(&jvm, "UseCompressedClassPointers");
	jvm.klass_base = mt_remote__word(remote, at->klass_base);
	jvm.klass_shift = mt_remote__int(remote, at->klass_shift) & 63;
	*plan = (struct mt_snapshot_plan){
		.collecting = mt_remote__word(remote, at->heap) + at->heap_collecting,
		.collections = mt_remote__word(remote, at->heap) + at->heap_collections,
		.compressed_base = mt_remote__word(remote, at->oop_base),
		.compressed_shift = mt_remote__int(remote, at->oop_shift),
		.walk = MT_WALK_COPY,
	};
	return g_memdup2(&jvm, sizeof(jvm));
}

static void forget(void *state)
{
	g_clear_pointer(&((struct mt_hotspot *)state)->methods, g_hash_table_unref);
}

static void detach(void *state)
{
	forget(state);
	g_free(state);
}

char *mt_hotspot__symbol(struct mt_hotspot *jvm, __u64 symbol)
{
	__u64 length = mt_remote__number(jvm->remote, symbol + jvm->at.symbol_length, 2);

	return length ? mt_remote__text(jvm->remote, symbol + jvm->at.symbol_body, length) : NULL;
}

char *mt_hotspot__constant(struct mt_hotspot *jvm, __u64 pool, __u64 index)
{
	__u64 entry = pool + jvm->at.pool_size + index * sizeof(__u64);

	if (!index || index >= (__u32)mt_remote__int(jvm->remote, pool + jvm->at.pool_length))
		return NULL;
	return mt_hotspot__symbol(jvm, mt_remote__word(jvm->remote, entry));
}

/* Up to five bytes, of which all but the last are 192 or more. Since 20, none of them is zero. */
__u32 mt_hotspot__number(const struct mt_hotspot *jvm, struct mt_cursor *stream)
{
	__u32 least = jvm->version >= 20, sum = 0, byte = 192;

	for (unsigned int i = 0; i < 5 && byte >= 192; i++) {
		byte = mt_cursor__number(stream, 1);
		sum += (byte - least) << 6 * i;
	}
	return sum;
}

const struct mt_runtime mt_runtime_hotspot = {
	.name = "jvm",
	.managed =
		&(const struct mt_managed){
			.files = (const char *const[]){ "libjvm.so", NULL },
			.variables = (const char *const[]){ "gHotSpotVM", NULL },
			.language = "Java",
			.moves_objects = true,
			.attach = attach,
			.stack = mt_hotspot__stack,
			.code = mt_hotspot__code,
			.object = mt_hotspot__object,
			.forget = forget,
			.detach = detach,
		},
};
