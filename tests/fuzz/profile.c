// SPDX-License-Identifier: GPL-2.0
/*
 * Checksums would hide the parser from a fuzzer. So an input without the magic is taken as a
 * version, and blocks that are not yet compressed.
 */
#include <zstd.h>
#include "base/cursor.h"
#include "harness.h"
#include "profile/merge.h"
#include "profile/saved.h"

static void pack(GByteArray *file, struct mt_cursor blocks)
{
	const __u32 version = mt_cursor__u32(&blocks);

	g_byte_array_append(file, (const __u8 *)MT_SAVED_MAGIC, strlen(MT_SAVED_MAGIC));
	g_byte_array_append(file, (const __u8 *)&version, sizeof(version));
	while (mt_cursor__left(&blocks)) {
		__u32 head[2] = { mt_cursor__u32(&blocks) };
		struct mt_cursor plain = mt_cursor__part(&blocks, mt_cursor__u32(&blocks));
		size_t size = mt_cursor__left(&plain), room = ZSTD_compressBound(size);
		g_autofree __u8 *frame = g_malloc(room);

		head[1] = ZSTD_compress(frame, room, plain.at, size, -1);
		g_byte_array_append(file, (const __u8 *)head, sizeof(head));
		g_byte_array_append(file, frame, head[1]);
	}
}

static struct mt_profile *load(struct mt_input *input)
{
	struct mt_profile *profile = NULL;
	struct mt_needs needs = all_needs();

	if (!mt_profile__load(input, NULL, &profile))
		for (unsigned int i = 0; i < needs.tallies->len; i++)
			mt_profile__provide(profile,
					    &g_array_index(needs.tallies, struct mt_tally_spec, i));
	g_array_unref(needs.tallies);
	return profile;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GByteArray) file = g_byte_array_new();
	g_autoptr(MtProfile) profile = NULL, again = NULL;
	g_autoptr(MtInput) input = NULL;

	if (size >= strlen(MT_SAVED_MAGIC) && !memcmp(data, MT_SAVED_MAGIC, strlen(MT_SAVED_MAGIC)))
		g_byte_array_append(file, data, size);
	else
		pack(file, mt_cursor(data, size, false));
	input = input_of(file->data, file->len);
	profile = load(input);
	if (!profile)
		return 0;
	again = load(input);
	mt_profile__merge(profile, again);
	report_everything(profile);
	return 0;
}
