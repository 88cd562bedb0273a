// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "base/allowance.h"
#include "base/memory.h"
#include "gather/postponed.h"
#include "names/tasks.h"

#define MAX_ITEMS 8192
/* A busy program is why people look. The rate pays for it, and so bounds how often that happens. */
#define SAMPLES_OF_BUSY_FILE 16

struct item {
	struct mt_object *file;
	size_t size;
	struct mt_queued_cell cell; /* and whatever follows it */
};

struct mt_postponed {
	struct mt_labeling *labeling;
	GQueue items;
	__u64 oldest_ns;
};

struct mt_postponed *mt_postponed__new(struct mt_labeling *labeling)
{
	return g_memdup2(&(struct mt_postponed){ labeling, .oldest_ns = G_MAXUINT64 },
			 sizeof(struct mt_postponed));
}

static void free_item(void *item)
{
	mt_object__unref(((struct item *)item)->file);
	g_free(item);
}

void mt_postponed__free(struct mt_postponed *postponed)
{
	g_queue_clear_full(&postponed->items, free_item);
	g_free(postponed);
}

static struct mt_object *file_that_must_wait(struct mt_postponed *postponed,
					     const struct mt_queued_cell *cell, __u64 address)
{
	struct mt_mapping code;

	if (!address || mt_is_kernel_address(address) ||
	    !mt_tasks__find(postponed->labeling->tasks, MT_WHEN(&cell->key, &cell->sums), address,
			    &code) ||
	    code.object->kind != MT_OBJECT_FILE || code.object->is_paid_for)
		return NULL;
	code.object->waiting_samples += cell->sums.samples;
	code.object->is_paid_for =
		code.object->waiting_samples >= SAMPLES_OF_BUSY_FILE || !mt_allowance__is_spent();
	return code.object->is_paid_for ? NULL : code.object;
}

static void give_up_names(struct mt_postponed *postponed, struct mt_queued_cell *cell)
{
	cell->key.fields &= ~MT_FIELD_IMAGE;
	mt_profile__note(postponed->labeling->profile,
			 "To read more files would have exceeded the budget, so some samples are "
			 "folded, with no names of code or data. Raise --overhead, or choose "
			 "targets.");
}

bool mt_postponed__hold(struct mt_postponed *postponed, void *data, size_t size)
{
	struct mt_queued_cell *cell = data;
	struct mt_object *file;
	struct item *item;

	if (!(cell->key.fields & MT_FIELD_IMAGE) || cell->key.marks & MT_MARK_GUEST)
		return false;
	file = file_that_must_wait(postponed, cell, cell->key.ip) ?:
		       file_that_must_wait(postponed, cell, cell->key.site.caller);
	if (!file)
		return false;
	if (postponed->items.length == MAX_ITEMS ||
	    !mt_memory__has_room(MT_SHARE_CELLS,
				 postponed->items.length * (sizeof(*item) + sizeof(GList)))) {
		give_up_names(postponed, cell);
		return false;
	}
	item = g_malloc(offsetof(struct item, cell) + size);
	item->file = mt_object__ref(file);
	item->size = size;
	memcpy(&item->cell, cell, size);
	g_queue_push_tail(&postponed->items, item);
	postponed->oldest_ns = MIN(postponed->oldest_ns, cell->sums.first_ns);
	return true;
}

void mt_postponed__release(struct mt_postponed *postponed, bool all,
			   void (*label)(void *context, void *item, size_t size), void *context)
{
	__u64 now_ns = mt_now_ns();
	bool is_spent = false;

	postponed->oldest_ns = G_MAXUINT64;
	for (unsigned int left = postponed->items.length; left; left--) {
		struct item *item = g_queue_pop_head(&postponed->items);
		bool *is_paid_for = &item->file->is_paid_for;

		if (!*is_paid_for && !is_spent)
			is_spent = !(*is_paid_for = !mt_allowance__is_spent());
		if (!*is_paid_for && !all &&
		    item->cell.sums.first_ns + MT_MAX_POSTPONED_NS > now_ns) {
			postponed->oldest_ns = MIN(postponed->oldest_ns, item->cell.sums.first_ns);
			g_queue_push_tail(&postponed->items, item);
			continue;
		}
		if (!*is_paid_for)
			give_up_names(postponed, &item->cell);
		label(context, &item->cell, item->size);
		free_item(item);
	}
}

__u64 mt_postponed__oldest_ns(const struct mt_postponed *postponed)
{
	return postponed->oldest_ns;
}
