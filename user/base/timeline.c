// SPDX-License-Identifier: GPL-2.0
#include "base/timeline.h"

static const __u64 *entry_at(GArray *timeline, unsigned int index)
{
	return (const __u64 *)(timeline->data + (size_t)index * g_array_get_element_size(timeline));
}

unsigned int mt_timeline__begun(GArray *timeline, __u64 ns)
{
	unsigned int low = 0, high = timeline->len;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (*entry_at(timeline, middle) <= ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

unsigned int mt_timeline__trim(GArray *timeline, __u64 ns)
{
	unsigned int begun = mt_timeline__begun(timeline, ns);

	/* Only when it pays for moving the rest. */
	if (begun <= 1 || begun <= timeline->len / 4)
		return 0;
	g_array_remove_range(timeline, 0, begun - 1);
	return begun - 1;
}

GHashTable *mt_timelines__new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

void mt_timelines__add(GHashTable *timelines, __u32 key, const void *entry, size_t size)
{
	GArray *timeline = g_hash_table_lookup(timelines, GUINT_TO_POINTER(key));

	if (!timeline) {
		timeline = g_array_new(FALSE, FALSE, size);
		g_hash_table_insert(timelines, GUINT_TO_POINTER(key), timeline);
	}
	g_array_append_vals(timeline, entry, 1);
}

const void *mt_timelines__at(GHashTable *timelines, __u32 key, __u64 ns)
{
	GArray *timeline = g_hash_table_lookup(timelines, GUINT_TO_POINTER(key));
	unsigned int begun = timeline ? mt_timeline__begun(timeline, ns) : 0;

	return begun ? entry_at(timeline, begun - 1) : NULL;
}
