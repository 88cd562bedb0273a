// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "base/error.h"
#include "perfdata/deferred.h"
#include "perfdata/files.h"
#include "perfdata/sample.h"

#define MAX_MIB	       256
#define CHAIN_OVERHEAD 128

struct entry {
	__u64 cookie;
	__u32 tid;
	GBytes *frames;
};

struct mt_deferred {
	const struct mt_header *header;
	GArray *entries;
	GHashTable *chains; /* each distinct one once */
	size_t bytes;
};

static GBytes *intern(struct mt_deferred *deferred, struct mt_cursor frames)
{
	g_autoptr(GBytes) wanted = g_bytes_new_static(frames.at, mt_cursor__left(&frames));
	GBytes *kept = g_hash_table_lookup(deferred->chains, wanted);

	if (!kept) {
		kept = g_bytes_new(frames.at, mt_cursor__left(&frames));
		g_hash_table_add(deferred->chains, kept);
		deferred->bytes += CHAIN_OVERHEAD + mt_cursor__left(&frames);
	}
	return kept;
}

static void add(struct mt_deferred *deferred, struct mt_cursor body)
{
	struct entry entry = { .tid = mt_header__take_sample_id(deferred->header, &body).tid };
	struct mt_cursor frames;
	__u64 depth;

	entry.cookie = mt_cursor__u64(&body);
	depth = mt_cursor__u64(&body);
	frames = mt_cursor__part(&body, MIN(depth, G_MAXUINT32) * sizeof(__u64));
	if (body.overrun)
		return;
	entry.frames = intern(deferred, frames);
	g_array_append_val(deferred->entries, entry);
	deferred->bytes += sizeof(entry);
}

static int collect(void *context, struct mt_records *records)
{
	struct mt_deferred *deferred = context;
	struct mt_record record;

	while (mt_records__next(records, &record)) {
		if (record.type == MT_RECORD_CALLCHAIN_DEFERRED)
			add(deferred, record.body);
		if (deferred->bytes > MAX_MIB << 20)
			return mt_fail(MT_EXIT_FAILURE,
				       "%s has more than %d MiB of deferred call chains, which is "
				       "the limit; record for less time, or without defer",
				       deferred->header->name, MAX_MIB);
	}
	return 0;
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *one = a, *other = b;

	if (one->cookie != other->cookie)
		return one->cookie < other->cookie ? -1 : 1;
	return (one->tid > other->tid) - (one->tid < other->tid);
}

int mt_deferred__read(const struct mt_header *header, struct mt_input *input,
		      struct mt_deferred **result)
{
	struct mt_deferred *deferred = *result = g_new0(struct mt_deferred, 1);
	int err;

	deferred->header = header;
	deferred->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	deferred->chains = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						 (GDestroyNotify)g_bytes_unref, NULL);
	err = mt_header__read_files(header, input, collect, deferred);
	g_array_sort(deferred->entries, compare_entries);
	return err;
}

void mt_deferred__free(struct mt_deferred *deferred)
{
	if (!deferred)
		return;
	g_array_unref(deferred->entries);
	g_hash_table_unref(deferred->chains);
	g_free(deferred);
}

struct mt_cursor mt_deferred__frames(const struct mt_deferred *deferred, __u32 tid, __u64 cookie)
{
	const struct entry wanted = { cookie, tid }, *found = NULL;
	const void *bytes = NULL;
	size_t size = 0;

	if (deferred->entries->len)
		found = bsearch(&wanted, deferred->entries->data, deferred->entries->len,
				sizeof(wanted), compare_entries);
	if (found)
		bytes = g_bytes_get_data(found->frames, &size);
	return mt_cursor(bytes ?: "", size, deferred->header->big_endian);
}
