// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include "account.h"
#include "base/hash.h"
#include "gather/memo.h"
#include "names/data.h"

#define MAX_ENTRIES    16384
#define PLACES	       (2 * MAX_ENTRIES)
#define CACHE_LINE     64
#define AREA_SLOTS     512
#define AREA_SHIFT     21
#define MAX_INSN_BYTES 16

struct entry {
	__u64 dims;
	union mt_label labels[];
};

struct mt_memo {
	struct mt_symbols *symbols;
	__u64 text_dims;
	__u64 seed, last_tag;
	unsigned int nr_entries;
	size_t most_bytes; /* of an entry */
	/* A seeded hash stands for the key, as a slot's tag does. */
	struct place {
		__u64 tag;
		struct entry *entry;
	} places[PLACES];
	struct known_area {
		__u64 process;
		struct mt_area area;
	} areas[AREA_SLOTS];

	const struct mt_slot *ahead;
	unsigned int nr_ahead;
	__u64 tags_ahead[MT_BATCH];
};

static void free_entry(const struct mt_memo *memo, struct entry *entry)
{
	const union mt_label *label = entry->labels;

	mt_for_each_dim(dim, entry->dims) {
		if (memo->text_dims & MT_DIM_BIT(dim))
			mt_label__unref(*label);
		label++;
	}
	g_free(entry);
}

static void free_entries(struct mt_memo *memo)
{
	for (struct place *place = memo->places; memo->nr_entries; place++)
		if (place->entry) {
			free_entry(memo, g_steal_pointer(&place->entry));
			memo->nr_entries--;
		}
}

struct mt_memo *mt_memo__new(struct mt_symbols *symbols, __u64 deferred)
{
	struct mt_memo *memo = g_new0(struct mt_memo, 1);

	memo->symbols = symbols;
	memo->text_dims = mt_dims__of_kind(MT_KIND_TEXT) & ~deferred;
	mt_memo__forget(memo);
	return memo;
}

void mt_memo__free(struct mt_memo *memo)
{
	if (memo)
		free_entries(memo);
	g_free(memo);
}

void mt_memo__forget(struct mt_memo *memo)
{
	free_entries(memo);
	memo->nr_ahead = 0;
	/* That also outdates the areas. */
	mt_hash__draw_seeds(&memo->seed, 1);
}

/* A look-up may change what the mappings tell of earlier cells, so they must be labelled first. */
static bool find_area(struct mt_memo *memo, const struct mt_key *key, const struct mt_sums *sums,
		      bool may_look, __u64 *id)
{
	__u64 process = mt_mix(mt_mix(memo->seed, key->image), key->pid);
	struct known_area *known =
		&memo->areas[mt_mix(process, key->addr >> AREA_SHIFT) % AREA_SLOTS];

	/* An address within the instruction itself is that of a fetch. */
	*id = key->addr;
	if (!key->addr || key->marks & MT_MARK_GUEST || key->addr - key->ip < MAX_INSN_BYTES)
		return true;
	if (known->process != process || key->addr - known->area.start >= known->area.size) {
		if (!may_look)
			return false;
		*known = (struct known_area){
			process, mt_data__area(memo->symbols, MT_WHEN(key, sums), key->addr)
		};
	}
	*id = known->area.id;
	return true;
}

/* Odd, or 0 without its area. */
static __u64 tag_of(struct mt_memo *memo, const struct mt_key *key, const struct mt_sums *sums,
		    bool may_look)
{
	const unsigned int steady = ~(MT_FIELD_CPU | MT_FIELD_PHYS | MT_FIELD_PAGE | MT_FIELD_ADDR);
	__u64 area;

	if (!find_area(memo, key, sums, may_look, &area))
		return 0;
	return mt_sample_tag(&(struct mt_sample){ *key }, steady, mt_mix(memo->seed, area));
}

/* That of @tag, or a free one. */
static struct place *place_of(struct mt_memo *memo, __u64 tag)
{
	struct place *place;

	for (__u64 at = tag >> 32;
	     (place = &memo->places[at % PLACES])->entry && place->tag != tag;)
		at++;
	return place;
}

void mt_memo__look_ahead(struct mt_memo *memo, const struct mt_slot *slots, unsigned int count)
{
	memo->ahead = slots;
	memo->nr_ahead = count;
	for (unsigned int i = 0; i < count; i++) {
		memo->tags_ahead[i] = tag_of(memo, &slots[i].key, &slots[i].sums, false);
		__builtin_prefetch(&memo->places[(memo->tags_ahead[i] >> 32) % PLACES]);
	}
	for (unsigned int i = 0; i < count; i++) {
		const char *entry = (char *)place_of(memo, memo->tags_ahead[i])->entry;

		for (size_t at = 0; entry && at < memo->most_bytes + CACHE_LINE; at += CACHE_LINE)
			__builtin_prefetch(entry + at);
	}
}

bool mt_memo__recall(struct mt_memo *memo, const struct mt_key *key, const struct mt_sums *sums,
		     union mt_label *labels)
{
	size_t ahead = ((uintptr_t)key - (uintptr_t)memo->ahead) / sizeof(*memo->ahead);
	const union mt_label *label;
	const struct entry *entry;

	memo->last_tag = (ahead < memo->nr_ahead ? memo->tags_ahead[ahead] : 0) ?:
				 tag_of(memo, key, sums, true);
	entry = place_of(memo, memo->last_tag)->entry;
	if (!entry)
		return false;
	label = entry->labels;
	mt_for_each_dim(dim, entry->dims)
		labels[dim] = *label++;
	return true;
}

void mt_memo__remember(struct mt_memo *memo, const union mt_label *labels)
{
	union mt_label *label;
	struct entry *entry;
	__u64 dims = 0;
	size_t size;

	for (int dim = 0; dim < MT_NR_DIMS; dim++)
		dims |= (__u64)(labels[dim].number != MT_UNKNOWN) << dim;
	size = sizeof(*entry) + __builtin_popcountll(dims) * sizeof(*label);
	memo->most_bytes = MAX(memo->most_bytes, size);
	entry = g_malloc(size);
	entry->dims = dims;
	label = entry->labels;
	mt_for_each_dim(dim, dims)
		*label++ = memo->text_dims & MT_DIM_BIT(dim) ? mt_label__ref(labels[dim]) :
							       labels[dim];
	if (memo->nr_entries == MAX_ENTRIES)
		free_entries(memo);
	*place_of(memo, memo->last_tag) = (struct place){ memo->last_tag, entry };
	memo->nr_entries++;
}
