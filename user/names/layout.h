/* SPDX-License-Identifier: GPL-2.0 */
/* What each range of one address space held, and since when. */
#ifndef MT_LAYOUT_H
#define MT_LAYOUT_H

#include "names/object.h"

struct mt_content {
	__u64 since_ns;
	struct mt_object *object; /* NULL if it is unknown */
	__u64 base;		  /* the address of offset 0 of a file; else 0 */
	__u32 prot;
	bool shared;
};

struct mt_range {
	__u64 start, end;
	unsigned int count;
	struct mt_content *history; /* newest first */
};

struct mt_layout {
	GTree *ranges; /* disjoint; NULL while there are none */
	size_t *bytes; /* the account that its memory is charged to */
	bool has_past; /* there is something for mt_layout__forget() to do */
};

enum mt_overlay {
	MT_OVER_ALL,
	MT_OVER_UNKNOWN, /* only where nothing is known */
};

void mt_layout__clear(struct mt_layout *layout);
/* Where there never was anything, @content counts from @fresh_ns. */
void mt_layout__put(struct mt_layout *layout, __u64 start, __u64 end,
		    const struct mt_content *content, __u64 fresh_ns, enum mt_overlay overlay);
/* Fills an empty layout with what @from held at @time_ns. */
void mt_layout__copy(struct mt_layout *layout, const struct mt_layout *from, __u64 time_ns);
/* Makes unknown what ranges held between these times, unless @confirmed vouches for one. */
void mt_layout__invalidate(struct mt_layout *layout, __u64 from_ns, __u64 until_ns,
			   bool (*confirmed)(const struct mt_range *, void *), void *context);
void mt_layout__forget(struct mt_layout *layout, __u64 before_ns);

/* The range that holds @address, or NULL. */
const struct mt_range *mt_layout__find(const struct mt_layout *layout, __u64 address);
/* The last range that starts below @address, or NULL. */
const struct mt_range *mt_layout__below(const struct mt_layout *layout, __u64 address);
/* The nearest range below (-1) or above (1), or NULL. */
const struct mt_range *mt_layout__beside(const struct mt_layout *layout,
					 const struct mt_range *range, int direction);
/* What it held throughout those times, or NULL. */
const struct mt_content *mt_range__content(const struct mt_range *range, __u64 first_ns,
					   __u64 last_ns);

#endif
