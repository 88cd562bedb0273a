// SPDX-License-Identifier: GPL-2.0
#include "names/spans.h"

GArray *mt_spans__new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct mt_span));
}

void mt_spans__add(GArray *spans, __u64 start, __u64 end, const void *item)
{
	struct mt_span span = { start, end, 0, item };

	if (start < end)
		g_array_append_val(spans, span);
}

static int compare_spans(const void *a, const void *b, void *prefer)
{
	const struct mt_span *one = a, *other = b;

	if (one->start != other->start)
		return one->start < other->start ? -1 : 1;
	if (one->end != other->end)
		return one->end > other->end ? -1 : 1;
	return prefer ? ((GCompareFunc)prefer)(one->item, other->item) : 0;
}

void mt_spans__sort(GArray *spans, GCompareFunc prefer)
{
	struct mt_span *all = (struct mt_span *)spans->data;
	unsigned int kept = 0;
	__u64 reach = 0;

	g_array_sort_with_data(spans, compare_spans, prefer);
	for (unsigned int i = 0; i < spans->len; i++) {
		if (kept && all[kept - 1].start == all[i].start && all[kept - 1].end == all[i].end)
			continue;
		all[i].reach = reach = MAX(reach, all[i].end);
		all[kept++] = all[i];
	}
	g_array_set_size(spans, kept);
}

const struct mt_span *mt_spans__find(const GArray *spans, __u64 address, struct mt_interval *same)
{
	const struct mt_span *all = (const struct mt_span *)spans->data;
	unsigned int low = 0, high = spans->len;
	struct mt_interval unused = {};

	same = same ?: &unused;
	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (all[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < spans->len)
		same->end = MIN(same->end, all[low].start);
	while (low--) {
		if (all[low].reach <= address) {
			same->start = MAX(same->start, all[low].reach);
			break;
		}
		if (all[low].end > address) {
			same->start = MAX(same->start, all[low].start);
			same->end = MIN(same->end, all[low].end);
			return &all[low];
		}
		same->start = MAX(same->start, all[low].end);
	}
	return NULL;
}
