// SPDX-License-Identifier: GPL-2.0
/* Labelers for the tallies that keep sketches of addresses. */
#include "account.h"
#include "gather/memory_id.h"
#include "names/tasks.h"
#include "profile/hot_set.h"

static void label_address_space(void *state, const struct mt_key *key, const struct mt_sums *sums,
				union mt_label *labels)
{
	const struct mt_labeling *labeling = state;
	__u64 space = key->image;
	struct mt_mapping mapping;

	if (!key->addr || !(key->fields & MT_FIELD_ADDR) || labels[MT_DIM_OP].number == MT_OP_NONE)
		return;
	/* In a recording, the key's image changes with every new mapping. */
	if (!labeling->live)
		space = mt_mix(labeling->origin.run,
			       !mt_is_kernel_address(key->ip) &&
					       mt_tasks__find(labeling->tasks, MT_WHEN(key, sums),
							      key->ip, &mapping) ?
				       mapping.space :
				       0);
	labels[MT_DIM_ADDRESS_SPACE].number = mt_mix(space, key->pid) & G_MAXINT64;
}

const struct mt_labeler mt_labeler_address_space = {
	.gives = MT_DIM(ADDRESS_SPACE),
	.uses = MT_DIM(OFFSET),
	.extra_fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_IP | MT_FIELD_ADDR,
	.takes_inferred = true,
	.label = label_address_space,
};

static void label_page_id(void *state, const struct mt_key *key, const struct mt_sums *sums,
			  union mt_label *labels)
{
	if (mt_label__known(labels[MT_DIM_MEMORY_BASE]) && !mt_is_kernel_address(key->addr))
		labels[MT_DIM_PAGE_ID].number = mt_memory_id__of(key, labels) & -MT_HOT_PAGE_BYTES;
}

const struct mt_labeler mt_labeler_page_id = {
	.gives = MT_DIM(PAGE_ID),
	.uses = MT_DIM(MEMORY_BASE),
	.takes_inferred = true,
	.keeps_time = true,
	.label = label_page_id,
};
