/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Live cells whose code is in a file that has not been read yet wait here while the budget is
 * spent. Those that wait too long lose their names.
 */
#ifndef MT_POSTPONED_H
#define MT_POSTPONED_H

#include "gather/labeler.h"

struct mt_postponed;

struct mt_postponed *mt_postponed__new(struct mt_labeling *labeling);
void mt_postponed__free(struct mt_postponed *postponed);

/* Whether it has taken @item, which starts with a cell. If not, it may have reduced the key. */
bool mt_postponed__hold(struct mt_postponed *postponed, void *item, size_t size);
/* Hands back those that can be afforded or are overdue; with @all, the rest too. */
void mt_postponed__release(struct mt_postponed *postponed, bool all,
			   void (*label)(void *context, void *item, size_t size), void *context);
/* The time of the oldest sample that waits, or G_MAXUINT64. */
__u64 mt_postponed__oldest_ns(const struct mt_postponed *postponed);

#endif
