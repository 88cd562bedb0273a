// SPDX-License-Identifier: GPL-2.0
/* CPython. BPF finds the running thread's frames; this names their code objects and lines. */
#include "base/cursor.h"
#include "names/runtime/python.h"
#include "names/runtime/runtime.h"

#define COLLECTOR	"[python collector]"
#define FIRST_MINOR	11
#define LAST_MINOR	13
#define FINAL_RELEASE	0xf0
#define BYTES_DATA	32
#define STRING_STATE	32
#define MAX_INTERPRETER 16384

/* From the headers of each version. Those that 3.13 publishes are read from the process. */
static const struct mt_python_layout layouts[] = {
	[11 - FIRST_MINOR] = { .interpreters = 40,
			       .threads = 16,
			       .thread_next = 8,
			       .thread_id = 152,
			       .thread_frame = 56,
			       .frame_indirection = 8,
			       .frame_previous = 48,
			       .frame_code = 32,
			       .frame_instruction = 56,
			       .code_file = 112,
			       .code_name = 128,
			       .code_lines = 136,
			       .code_first_line = 72,
			       .code_instructions = 184,
			       .ascii_size = 48,
			       .compact_size = 72,
			       .type_shared_keys = 872 },
	[12 - FIRST_MINOR] = { .interpreters = 40,
			       .threads = 72,
			       .thread_next = 8,
			       .thread_id = 136,
			       .thread_frame = 56,
			       .frame_indirection = 0,
			       .frame_previous = 8,
			       .frame_code = 0,
			       .frame_instruction = 56,
			       .code_file = 112,
			       .code_name = 128,
			       .code_lines = 136,
			       .code_first_line = 68,
			       .code_instructions = 192,
			       .ascii_size = 40,
			       .compact_size = 56,
			       .type_shared_keys = 880 },
	[13 - FIRST_MINOR] = { .frame_indirection = MT_NO_OFFSET,
			       .compact_size = 56,
			       .type_shared_keys = 880 },
};

/* _PyRuntime starts with a table of offsets. Returns false for a build without the GIL. */
static bool read_published(struct mt_remote *remote, __u64 runtime, struct mt_python_layout *at)
{
	const struct {
		__u64 *member, place;
	} published[] = {
		{ &at->interpreters, 40 },	 { &at->threads, 72 },
		{ &at->thread_next, 168 },	 { &at->thread_frame, 184 },
		{ &at->thread_id, 192 },	 { &at->frame_previous, 232 },
		{ &at->frame_code, 240 },	 { &at->frame_instruction, 248 },
		{ &at->code_file, 280 },	 { &at->code_name, 296 },
		{ &at->code_lines, 304 },	 { &at->code_first_line, 312 },
		{ &at->code_instructions, 344 }, { &at->ascii_size, 560 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(published); i++)
		*published[i].member = mt_remote__word(remote, runtime + published[i].place);
	return !mt_remote__word(remote, runtime + 16);
}

/*
 * The place of the collector's state depends on the C library. It has three generations of 24
 * bytes, then a pointer to the first, a fourth generation, three sets of counts, and the flag.
 */
static __u64 find_collecting(struct mt_remote *remote, __u64 interpreter)
{
	const __u64 generation = 24;

	for (__u64 at = interpreter; at < interpreter + MAX_INTERPRETER; at += sizeof(__u64))
		if (mt_remote__word(remote, at) == at - 3 * generation)
			return at + sizeof(__u64) + 4 * generation;
	return 0;
}

static char *check_version(__u64 version)
{
	unsigned int major = version >> 24 & 0xff, minor = version >> 16 & 0xff;

	if (!version)
		return g_strdup("its CPython is older than 3.11, and memtrace reads 3.11 to 3.13. "
				"Run it with one of those");
	if (major != 3 || minor < FIRST_MINOR || minor > LAST_MINOR ||
	    (version & FINAL_RELEASE) != FINAL_RELEASE)
		return g_strdup_printf(
			"it runs CPython %u.%u%s, and memtrace reads 3.11 to 3.13. "
			"To name its functions in --stacks, start it with -X perf",
			major, minor,
			(version & FINAL_RELEASE) == FINAL_RELEASE ? "" : " before its release");
	return NULL;
}

static void *attach(struct mt_remote *remote, struct mt_snapshot_plan *plan, char **refusal)
{
	__u64 version = mt_remote__word(remote, mt_remote__symbol(remote, "Py_Version"));
	__u64 runtime = mt_remote__symbol(remote, "_PyRuntime"), interpreter;
	struct mt_python python = {
		remote,
		.minor = version >> 16 & 0xff,
		.type_type = mt_remote__symbol(remote, "PyType_Type"),
		.code_type = mt_remote__symbol(remote, "PyCode_Type"),
		.string_type = mt_remote__symbol(remote, "PyUnicode_Type"),
		.none = mt_remote__symbol(remote, "_Py_NoneStruct"),
	};
	const struct mt_python_layout *at = &python.at;

	if (!python.type_type || (*refusal = check_version(version)))
		return NULL;
	python.at = layouts[python.minor - FIRST_MINOR];
	if ((python.minor >= 13 && !read_published(remote, runtime, &python.at)) ||
	    mt_remote__word(remote, python.type_type + MT_PY_TYPE) != python.type_type) {
		*refusal =
			g_strdup("its CPython is a free-threaded or a tracing build, whose objects "
				 "memtrace does not know. Run it with a usual one");
		return NULL;
	}
	/* The main interpreter's pointer follows that of the newest. */
	interpreter = mt_remote__word(remote, runtime + at->interpreters + sizeof(__u64));
	*plan = (struct mt_snapshot_plan){
		.collecting = find_collecting(remote, interpreter),
		.walk = MT_WALK_LINKED,
		.threads = interpreter + at->threads,
		.thread_next = at->thread_next,
		.thread_id = at->thread_id,
		.thread_frame = at->thread_frame,
		.frame_indirection = at->frame_indirection,
		.frame_previous = at->frame_previous,
		.frame_function = at->frame_code,
		.frame_pc = at->frame_instruction,
	};
	return plan->collecting ? g_memdup2(&python, sizeof(python)) : NULL;
}

char *mt_python__string(struct mt_python *python, __u64 string)
{
	enum {
		COMPACT = 1 << 5,
		ASCII = 1 << 6
	};
	struct mt_remote *remote = python->remote;
	__u64 length = mt_remote__word(remote, string + MT_PY_SIZE);
	__u64 state = mt_remote__number(remote, string + STRING_STATE, 1);

	if (mt_remote__word(remote, string + MT_PY_TYPE) != python->string_type ||
	    !(state & COMPACT))
		return NULL;
	if (state & ASCII)
		return mt_remote__text(remote, string + python->at.ascii_size, length);
	return mt_remote__wide_text(remote, string + python->at.compact_size, length,
				    state >> 2 & 7);
}

static __u32 varint(struct mt_cursor *table)
{
	__u32 value = 0, byte = 0x40;

	for (unsigned int shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = mt_cursor__number(table, 1);
		value |= (byte & 0x3f) << shift;
	}
	return value;
}

/*
 * An entry's first byte alone has the top bit. It holds the entry's form, and how many instructions
 * it covers. Returns 0 if instruction @index has no line.
 */
static __u32 line_of(struct mt_cursor table, __u32 line, __u64 index)
{
	enum {
		SAME_LINE = 10,
		WITH_STEP = 13,
		NO_LINE = 15
	};

	for (__u64 end = 0; mt_cursor__left(&table);) {
		__u32 first = mt_cursor__number(&table, 1), form = first >> 3 & 0xf, step;

		if (!(first & 0x80))
			continue;
		if (form >= WITH_STEP && form < NO_LINE) {
			step = varint(&table);
			line += step & 1 ? -(step >> 1) : step >> 1;
		} else if (form > SAME_LINE && form < WITH_STEP) {
			line += form - SAME_LINE;
		}
		end += (first & 7) + 1;
		if (index < end)
			return form == NO_LINE ? 0 : line;
	}
	return 0;
}

/* A frame between C and Python code. It has None in 3.13, and in 3.12 a code object of its own. */
static bool is_shim(struct mt_python *python, __u64 code)
{
	g_autofree char *file = NULL;

	if (python->minor == 12)
		file = mt_python__string(
			python, mt_remote__word(python->remote, code + python->at.code_file));
	return code == python->none || !g_strcmp0(file, "<shim>");
}

static void name_code(void *state, struct mt_walked_frame frame, struct mt_code_name *name)
{
	struct mt_python *python = state;
	const struct mt_python_layout *at = &python->at;
	struct mt_remote *remote = python->remote;
	__u64 code = frame.function, lines = mt_remote__word(remote, code + at->code_lines);
	__u64 size = mt_remote__word(remote, lines + MT_PY_SIZE);
	/* A frame that has not begun points just before its first instruction. */
	__u64 index = MAX((__s64)(frame.pc - code - at->code_instructions), 0) / 2;
	g_autofree char *function = NULL;
	g_autofree void *table = NULL;

	if (mt_remote__word(remote, code + MT_PY_TYPE) != python->code_type || frame.pc < code ||
	    index >= mt_remote__word(remote, code + MT_PY_SIZE))
		return;
	function = mt_python__string(python, mt_remote__word(remote, code + at->code_name));
	name->file = mt_python__string(python, mt_remote__word(remote, code + at->code_file));
	table = mt_remote__copy(remote, lines + BYTES_DATA, size);
	if (table)
		name->line = line_of(mt_cursor(table, size, false),
				     mt_remote__int(remote, code + at->code_first_line), index);
	/* Every file has a <module>. */
	if (function && *function == '<' && name->file)
		mt_code_name__add(name,
				  g_strdup_printf("%s in %s", function, mt_code_name__base(name)));
	else
		mt_code_name__add(name, g_steal_pointer(&function));
}

static void find_frames(void *state, const struct mt_query *query,
			const struct mt_snapshot *snapshot, struct mt_managed_stack *stack)
{
	if (!snapshot)
		return;
	for (unsigned int i = 0; i + 1 < snapshot->nr_words; i += 2)
		if (!is_shim(state, snapshot->words[i + 1]))
			mt_managed_stack__add(stack, snapshot->words[i], snapshot->words[i + 1]);
	stack->cut = snapshot->cut;
	stack->native_end = MT_END_IN_RUNTIME;
	/* The flag is the interpreter's: other threads run meanwhile, but only outside of it. */
	if (snapshot->collecting && query->flags & MT_QUERY_RUNTIME)
		stack->role = COLLECTOR;
	else
		stack->has_leaf = query->flags & (MT_QUERY_RUNTIME | MT_QUERY_GENERATED);
}

const struct mt_runtime mt_runtime_python = {
	.name = "python",
	.managed =
		&(const struct mt_managed){
			.files = (const char *const[]){ "libpython[23].*", "python[23]*", "python",
							NULL },
			.variables = (const char *const[]){ "Py", "_Py", NULL },
			.language = "Python",
			.attach = attach,
			.stack = find_frames,
			.code = name_code,
			.object = mt_python__object,
			.owner = mt_python__owner,
			.detach = g_free,
		},
};
