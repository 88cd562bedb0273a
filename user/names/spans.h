/* SPDX-License-Identifier: GPL-2.0 */
/* A table of address ranges, which may overlap, that is filled once and then searched. */
#ifndef MT_SPANS_H
#define MT_SPANS_H

#include <glib.h>
#include <linux/types.h>

struct mt_span {
	__u64 start, end;
	__u64 reach; /* the highest end up to here */
	const void *item;
};

struct mt_interval {
	__u64 start, end;
};

GArray *mt_spans__new(void);
/* Ignores an empty range. */
void mt_spans__add(GArray *spans, __u64 start, __u64 end, const void *item);
/* Of those with the same range, only the first by @prefer, or the first added, stays. */
void mt_spans__sort(GArray *spans, GCompareFunc prefer);
/*
 * The innermost span that holds @address, or NULL. Narrows @same, if given, to the addresses that
 * have the same result.
 */
const struct mt_span *mt_spans__find(const GArray *spans, __u64 address, struct mt_interval *same);
/* The same for a single span. */
static inline const struct mt_span *mt_span__around(const struct mt_span *span, __u64 address,
						    struct mt_interval *same)
{
	const __u64 edges[] = { span->start, span->end };

	for (size_t i = 0; i < G_N_ELEMENTS(edges); i++)
		if (edges[i] <= address)
			same->start = MAX(same->start, edges[i]);
		else
			same->end = MIN(same->end, edges[i]);
	return span->start <= address && address < span->end ? span : NULL;
}

#endif
