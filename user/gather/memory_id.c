// SPDX-License-Identifier: GPL-2.0
#include "account.h"
#include "gather/memory_id.h"
#include "names/tasks.h"

bool mt_memory_id__exists(const struct mt_key *key, const union mt_label *labels)
{
	return key->addr && !(key->marks & MT_MARK_GUEST) && labels[MT_DIM_OP].number != MT_OP_NONE;
}

/* Each memory lies at a random place in 63 bits, where two all but never meet. */
static void label_base(void *state, const struct mt_key *key, const struct mt_sums *sums,
		       union mt_label *labels)
{
	const struct mt_labeling *labeling = state;
	struct mt_memory memory;
	__u64 base;

	if (!mt_memory_id__exists(key, labels))
		return;
	if (!mt_tasks__memory(labeling->tasks, MT_WHEN(key, sums), key->addr, &memory))
		memory = (struct mt_memory){ .offset = key->addr };
	base = mt_mix(1, memory.id);
	/* The pid keeps the address spaces of merged runs apart, and those that are not known. */
	if (!memory.shared && !mt_is_kernel_address(key->addr))
		base = mt_mix(base, key->pid);
	labels[MT_DIM_MEMORY_BASE].number =
		((mt_mix(base, 0) << 21) + memory.offset - key->addr) & G_MAXINT64;
}

const struct mt_labeler mt_labeler_memory_base = {
	.gives = MT_DIM(MEMORY_BASE),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_PAGE,
	.takes_inferred = true,
	.label = label_base,
};
