// SPDX-License-Identifier: GPL-2.0
#include "account.h"
#include "base/hash.h"
#include "gather/memo.h"
#include "names/data.h"

#define MAX_ENTRIES    16384
#define AREA_SLOTS     512
#define AREA_SHIFT     21
#define MAX_INSN_BYTES 16

struct entry {
	__u64 dims, text_dims;
	union mt_label labels[];
};

struct mt_memo {
	struct mt_symbols *symbols;
	__u64 text_dims;
	GHashTable *entries; /* by a seeded hash, which stands for the key as a slot's tag does */
	__u64 seed, last_tag;
	struct known_area {
		__u64 process;
		struct mt_area area;
	} areas[AREA_SLOTS];
};

static void free_entry(void *data)
{
	struct entry *entry = data;
	const union mt_label *label = entry->labels;

	mt_for_each_dim(dim, entry->dims) {
		if (entry->text_dims & MT_DIM_BIT(dim))
			mt_label__unref(*label);
		label++;
	}
	g_free(entry);
}

struct mt_memo *mt_memo__new(struct mt_symbols *symbols, __u64 deferred)
{
	struct mt_memo *memo = g_new0(struct mt_memo, 1);

	memo->symbols = symbols;
	memo->text_dims = mt_dims__of_kind(MT_KIND_TEXT) & ~deferred;
	memo->entries = g_hash_table_new_full(NULL, NULL, NULL, free_entry);
	mt_memo__forget(memo);
	return memo;
}

void mt_memo__free(struct mt_memo *memo)
{
	if (memo)
		g_hash_table_unref(memo->entries);
	g_free(memo);
}

void mt_memo__forget(struct mt_memo *memo)
{
	g_hash_table_remove_all(memo->entries);
	/* That also outdates the areas. */
	mt_hash__draw_seeds(&memo->seed, 1);
}

static __u64 area_of(struct mt_memo *memo, const struct mt_key *key, const struct mt_sums *sums)
{
	__u64 process = mt_mix(mt_mix(memo->seed, key->image), key->pid);
	struct known_area *known =
		&memo->areas[mt_mix(process, key->addr >> AREA_SHIFT) % AREA_SLOTS];

	/* An address within the instruction itself is that of a fetch. */
	if (!key->addr || key->marks & MT_MARK_GUEST || key->addr - key->ip < MAX_INSN_BYTES)
		return key->addr;
	if (known->process != process || key->addr - known->area.start >= known->area.size)
		*known = (struct known_area){
			process, mt_data__area(memo->symbols, MT_WHEN(key, sums), key->addr)
		};
	return known->area.id;
}

bool mt_memo__recall(struct mt_memo *memo, const struct mt_key *key, const struct mt_sums *sums,
		     union mt_label *labels)
{
	const unsigned int steady = ~(MT_FIELD_CPU | MT_FIELD_PHYS | MT_FIELD_PAGE | MT_FIELD_ADDR);
	const union mt_label *label;
	const struct entry *entry;

	memo->last_tag = mt_mix(mt_sample_tag(&(struct mt_sample){ *key }, steady, memo->seed),
				area_of(memo, key, sums));
	entry = g_hash_table_lookup(memo->entries, GSIZE_TO_POINTER(memo->last_tag));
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

	for (int dim = 0; dim < MT_NR_DIMS; dim++)
		dims |= (__u64)(labels[dim].number != MT_UNKNOWN) << dim;
	entry = g_malloc(sizeof(*entry) + __builtin_popcountll(dims) * sizeof(*label));
	*entry = (struct entry){ dims, memo->text_dims };
	label = entry->labels;
	mt_for_each_dim(dim, dims)
		*label++ = memo->text_dims & MT_DIM_BIT(dim) ? mt_label__ref(labels[dim]) :
							       labels[dim];
	if (g_hash_table_size(memo->entries) == MAX_ENTRIES)
		g_hash_table_remove_all(memo->entries);
	g_hash_table_insert(memo->entries, GSIZE_TO_POINTER(memo->last_tag), entry);
}
