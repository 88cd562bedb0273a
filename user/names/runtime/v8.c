// SPDX-License-Identifier: GPL-2.0
/* V8, as in Node, which exports most of its layouts for debuggers. */
#include "names/runtime/runtime.h"
#include "names/runtime/v8.h"

#define NEXT_STEP		  "To name its functions, start it with --perf-basic-prof"
#define LAYOUT_NAME(member, name) "v8dbg_" name,

#define MAX_STRING_PARTS 32

/* In the type of a string. */
enum {
	SEQUENTIAL,
	JOINED,
	EXTERNAL,
	SLICED,
	FORM = 7,
	ONE_BYTE = 8,
	UNCACHED = 16,
};

static const char *const layout_names[] = { MT_V8_LAYOUT(LAYOUT_NAME) };

static const struct mt_v8_version versions[] = {
	{ 11, 3, .node = 20, .code_deopt = 16 },
	{ 12, 4, .node = 22, .code_deopt = 8 },
	{ 13, 6, .node = 24, .code_deopt = 8, .scope_start = 32 },
	{ 14, 6, .node = 26, .code_deopt = 8, .scope_start = 32, .flags_in_positions = true },
};

static int exported(struct mt_remote *remote, const char *name)
{
	return mt_remote__int(remote, mt_remote__symbol(remote, name));
}

/* Returns the name of something that is not exported, or NULL. */
static const char *read_layout(struct mt_v8 *v8)
{
	__u64 found[G_N_ELEMENTS(layout_names)];

	for (size_t i = 0; i < G_N_ELEMENTS(layout_names); i++) {
		__u64 address = mt_remote__symbol(v8->remote, layout_names[i]);

		if (!address)
			return layout_names[i];
		found[i] = (__u32)mt_remote__int(v8->remote, address);
	}
	memcpy(&v8->at, found, sizeof(v8->at));
	return NULL;
}

static void *attach(struct mt_remote *remote, struct mt_snapshot_plan *plan, char **refusal)
{
	int major = exported(remote, "_ZN2v88internal7Version6major_E");
	int minor = exported(remote, "_ZN2v88internal7Version6minor_E");
	struct mt_v8 v8 = { remote };
	const char *missing;

	if (!major)
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
		if (versions[i].major == major && versions[i].minor == minor)
			v8.version = &versions[i];
	if (!v8.version)
		*refusal = g_strdup_printf("it runs V8 %d.%d, and memtrace reads that of Node 20, "
					   "22, 24 and 26. " NEXT_STEP,
					   major, minor);
	else if ((missing = read_layout(&v8)))
		*refusal = g_strdup_printf("its V8 does not export %s. " NEXT_STEP, missing);
	else if (v8.at.tagged_size != sizeof(__u64))
		*refusal = g_strdup("its V8 was built to compress pointers. " NEXT_STEP);
	if (*refusal)
		return NULL;
	*plan = (struct mt_snapshot_plan){ .tag = MT_V8_TAG,
					   .walk = MT_WALK_NATIVE,
					   .function_shared = v8.at.function_shared };
	v8.line_ends = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return g_memdup2(&v8, sizeof(v8));
}

static void forget(void *state)
{
	g_hash_table_remove_all(((struct mt_v8 *)state)->line_ends);
}

static void detach(void *state)
{
	g_hash_table_unref(((struct mt_v8 *)state)->line_ends);
	g_free(state);
}

static bool is_pointer(__u64 word)
{
	return word % sizeof(__u64) == MT_V8_TAG && word >> 12 && !(word >> 48);
}

static __u64 raw_type(struct mt_v8 *v8, __u64 map)
{
	return mt_remote__number(v8->remote, map - MT_V8_TAG + v8->at.map_type, 2);
}

/* A map's own map says that it is one, and is its own map in turn. */
__s64 mt_v8__type_in(struct mt_v8 *v8, __u64 map)
{
	__u64 meta = is_pointer(map) ? mt_v8__field(v8, map, 0) : 0;

	if (!is_pointer(meta) || mt_v8__field(v8, meta, 0) != meta ||
	    raw_type(v8, meta) != v8->at.type_map)
		return -1;
	return raw_type(v8, map);
}

__s64 mt_v8__type_of(struct mt_v8 *v8, __u64 object)
{
	return is_pointer(object) ? mt_v8__type_in(v8, mt_v8__field(v8, object, 0)) : -1;
}

__u64 mt_v8__element(struct mt_v8 *v8, __u64 array, __u64 index)
{
	if (index >= (__u32)mt_v8__small(mt_v8__field(v8, array, v8->at.array_length)))
		return 0;
	return mt_v8__field(v8, array, v8->at.array_data + index * sizeof(__u64));
}

bool mt_v8__text(struct mt_v8 *v8, __u64 string, struct mt_v8_text *text)
{
	__u64 data = v8->at.string_data, skip = 0;

	text->length = mt_remote__number(v8->remote, string - MT_V8_TAG + v8->at.string_length, 4);
	/*
	 * The other forms start with a pointer to a string: the whole, or a part that may be all.
	 */
	for (int depth = 0; depth < 4; depth++, string = mt_v8__field(v8, string, data)) {
		__u64 type = mt_v8__type_of(v8, string), form = type & FORM;

		if (type >= v8->at.first_non_string ||
		    mt_remote__number(v8->remote, string - MT_V8_TAG + v8->at.string_length, 4) <
			    skip + text->length)
			return false;
		text->width = type & ONE_BYTE ? 1 : 2;
		text->address = form == SEQUENTIAL ? string - MT_V8_TAG + data :
						     mt_v8__field(v8, string, data + sizeof(__u64));
		if (form == SLICED)
			skip += (__u32)mt_v8__small(text->address);
		text->address += skip * text->width;
		if (form == SEQUENTIAL || form == EXTERNAL)
			return form == SEQUENTIAL || !(type & UNCACHED);
	}
	return false;
}

char *mt_v8__string(struct mt_v8 *v8, __u64 string)
{
	g_autoptr(GString) whole = g_string_new(NULL);
	__u64 parts[MAX_STRING_PARTS] = { string };

	/* A name that V8 put together stays a tree of its parts. */
	for (unsigned int count = 1, steps = 0; count; steps++) {
		g_autofree char *part = NULL;
		struct mt_v8_text text;

		string = parts[--count];
		if (mt_v8__text(v8, string, &text))
			part = mt_remote__wide_text(v8->remote, text.address, text.length,
						    text.width);
		if (steps == MAX_STRING_PARTS - 1 || whole->len > MT_REMOTE_MAX_NAME)
			return NULL;
		if (part) {
			g_string_append(whole, part);
			continue;
		}
		if ((__u64)mt_v8__type_of(v8, string) >= v8->at.first_non_string ||
		    (mt_v8__type_of(v8, string) & FORM) != JOINED)
			return NULL;
		parts[count++] = mt_v8__field(v8, string, v8->at.string_data + sizeof(__u64));
		parts[count++] = mt_v8__field(v8, string, v8->at.string_data);
	}
	return whole->len ? g_string_free(g_steal_pointer(&whole), FALSE) : NULL;
}

const struct mt_runtime mt_runtime_v8 = {
	.name = "v8",
	.managed =
		&(const struct mt_managed){
			.files = (const char *const[]){ "libnode.so*", "node", "nodejs",
							"node[-0-9]*[0-9]", NULL },
			.variables =
				(const char *const[]){ "v8dbg_", "_ZN2v88internal7Version", NULL },
			.language = "JavaScript",
			.moves_objects = true,
			.attach = attach,
			.stack = mt_v8__stack,
			.code = mt_v8__code,
			.object = mt_v8__object,
			.forget = forget,
			.detach = detach,
		},
};
