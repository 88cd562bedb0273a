// SPDX-License-Identifier: GPL-2.0
/*
 * The readers of managed runtimes, on a process whose memory changes between any two reads. The
 * input says what each read finds. It can repeat earlier words, so checks that two agree can pass.
 */
#include <stdlib.h>
#include "names/runtime/hotspot.h"
#include "names/runtime/inspection.h"
#include "names/runtime/python.h"
#include "names/runtime/runtime.h"
#include "names/runtime/v8.h"

#define POINTER 0x10000
#define WORDS	(MT_REMOTE_BLOCK / sizeof(__u64))

int LLVMFuzzerTestOneInput(const __u8 *bytes, size_t size);

extern const struct mt_runtime mt_runtime_hotspot, mt_runtime_v8, mt_runtime_python;

static struct mt_cursor input;
static __u64 earlier[16];
static unsigned int nr_earlier;

static __u64 word_for(__u8 choice)
{
	__u64 rest = choice >> 3, word;

	switch (choice & 7) {
	case 0:
		return earlier[(nr_earlier - 1 - rest) % G_N_ELEMENTS(earlier)];
	case 1:
		return rest;
	case 2:
		return rest << 32 | rest;
	case 3:
		return 0x6161616161616161;
	case 4:
		word = mt_cursor__u64(&input);
		break;
	default:
		word = POINTER + rest;
	}
	return earlier[nr_earlier++ % G_N_ELEMENTS(earlier)] = word;
}

static __u64 next_word(void)
{
	return word_for(mt_cursor__number(&input, 1));
}

static const __u8 *block_at(void *context, __u64 address)
{
	static __u64 words[WORDS];
	__u8 choice = mt_cursor__number(&input, 1);
	__u64 word = word_for(choice);

	if (input.overrun || choice == 0xff)
		return NULL;
	words[0] = word;
	for (size_t done = 1; done < WORDS; done *= 2)
		memcpy(words + done, words, done * sizeof(word));
	/* A table or a string: the input itself. */
	if ((choice & 7) == 7)
		memcpy(words, input.at, MIN(mt_cursor__left(&input), sizeof(words)));
	return (const __u8 *)words;
}

static __u64 symbol(void *context, const char *name)
{
	return next_word();
}

/* A process can export any layout. Mostly, this one has members at small multiples of 8. */
static void fill(void *layout, size_t words)
{
	for (size_t i = 0; i < words; i++)
		((__u64 *)layout)[i] = i % 4 * sizeof(__u64);
	for (__u8 left = mt_cursor__number(&input, 1) % 4; left && words; left--) {
		size_t index = mt_cursor__number(&input, 1) % words;

		((__u64 *)layout)[index] = next_word();
	}
}

static void *attach_hotspot(struct mt_remote *remote, struct mt_snapshot_plan *plan, char **refusal)
{
	struct mt_hotspot jvm = { remote,
				  .version = next_word() & 1 ? 17 : 21,
				  .compressed_klasses = next_word() & 1,
				  .interpreter = 1,
				  .interpreter_size = 4,
				  .call_stub_return = 5,
				  .heaps = { { POINTER, 2 * POINTER, POINTER, 2 } } };

	fill(&jvm.at, sizeof(jvm.at) / sizeof(__u64));
	jvm.at.block_size = -POINTER / 2;
	jvm.at.pc_size |= 4;
	jvm.at.has_lines |= 1;
	return g_memdup2(&jvm, sizeof(jvm));
}

static void *attach_v8(struct mt_remote *remote, struct mt_snapshot_plan *plan, char **refusal)
{
	static const struct mt_v8_version versions[] = { { .node = 20 },
							 { 0, 0, 26, 8, 32, true } };
	struct mt_v8 v8 = { remote, &versions[next_word() & 1] };

	fill(&v8.at, sizeof(v8.at) / sizeof(__u64));
	/* Most words then pass for a map of any of these types. */
	v8.at.map_type = 0;
	v8.at.type_map = v8.at.type_shared = v8.at.type_scope = v8.at.type_script = 1;
	v8.at.type_stream = v8.at.type_code = v8.at.type_function = v8.at.type_object = 1;
	v8.at.first_non_string = 16;
	v8.at.descriptors_mask = 0xf;
	v8.at.descriptors_shift = 0;
	v8.line_ends = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	*plan = (struct mt_snapshot_plan){ .tag = MT_V8_TAG, .walk = MT_WALK_NATIVE };
	return g_memdup2(&v8, sizeof(v8));
}

static void *attach_python(struct mt_remote *remote, struct mt_snapshot_plan *plan, char **refusal)
{
	struct mt_python python = { remote, .minor = 11 + next_word() % 3, POINTER, POINTER,
				    POINTER };

	fill(&python.at, sizeof(python.at) / sizeof(__u64));
	plan->walk = MT_WALK_LINKED;
	return g_memdup2(&python, sizeof(python));
}

/* Exactly as long as it says, so that a read past its words is found. */
static struct mt_snapshot *next_snapshot(void)
{
	static struct mt_snapshot whole;

	whole.nr_words = next_word() % 16;
	whole.collecting = next_word() & 1;
	for (size_t i = 0; i < MT_SNAPSHOT_REGS; i++)
		whole.regs[i] = POINTER + i * sizeof(__u64);
	whole.regs[MT_SNAPSHOT_SP] = POINTER;
	whole.ip = whole.top = next_word();
	whole.code = next_word() & 1 ? next_word() : 0;
	whole.object = next_word();
	for (size_t i = 0; i < MT_HEADER_WORDS; i++)
		whole.header[i] = next_word();
	for (size_t i = 0; i < whole.nr_words; i++)
		whole.words[i] = next_word();
	return g_memdup2(&whole, MT_SNAPSHOT_SIZE(whole.nr_words));
}

static void ask(struct mt_inspection *inspection)
{
	struct mt_query query = { .flags = mt_cursor__number(&input, 1) };
	g_autofree struct mt_snapshot *snapshot = query.flags & 0x80 ? NULL : next_snapshot();
	g_autoptr(GString) answer = g_string_new(NULL);
	unsigned int texts = 0;

	query.ip = next_word();
	query.address = next_word();
	mt_inspection__survey(inspection, &query, snapshot);
	mt_inspection__answer(inspection, &query, snapshot, answer);
	for (size_t i = sizeof(__u64); i < answer->len; i++)
		texts += !answer->str[i];
	if (texts != MT_NR_ANSWER_TEXTS || answer->len > MT_MAX_ANSWER)
		abort();
}

int LLVMFuzzerTestOneInput(const __u8 *bytes, size_t size)
{
	const struct mt_managed *runtimes[] = { mt_runtime_hotspot.managed, mt_runtime_v8.managed,
						mt_runtime_python.managed };
	typeof(runtimes[0]->attach) attached[] = { attach_hotspot, attach_v8, attach_python };
	struct mt_remote remote = { block_at, symbol };
	struct mt_snapshot_plan plan = {};
	struct mt_inspection *inspection;
	g_autofree char *refusal = NULL;
	struct mt_managed runtime;
	__u8 choice;

	input = mt_cursor(bytes, size, false);
	memset(earlier, 0, sizeof(earlier));
	nr_earlier = 0;
	choice = mt_cursor__number(&input, 1);
	runtime = *runtimes[choice % 3];
	if (choice < 0xe0)
		runtime.attach = attached[choice % 3];
	inspection = mt_inspection__new(&runtime, &remote, &plan, &refusal);
	while (inspection && mt_cursor__left(&input))
		ask(inspection);
	mt_inspection__free(inspection);
	return 0;
}
