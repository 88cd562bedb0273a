// SPDX-License-Identifier: GPL-2.0
/* Names what the CPU was doing at a timer's tick. */
#include "gather/labeler.h"

static bool has_activity(const struct mt_labeling *labeling)
{
	return mt_profile__has(labeling->profile, MT_HAS_ACTIVITY);
}

static enum mt_activity activity_of(unsigned int marks, enum mt_op op)
{
	if (marks & MT_MARK_GUEST)
		return MT_ACTIVITY_GUEST;
	if (marks & MT_MARK_KERNEL)
		return MT_ACTIVITY_KERNEL;
	if (marks & MT_MARK_UNDECODED)
		return MT_ACTIVITY_UNDECODED;
	if (op == MT_OP_NONE)
		return marks & MT_MARK_DIVISION ? MT_ACTIVITY_DIVISION : MT_ACTIVITY_COMPUTE;
	if (marks & MT_MARK_NO_ADDRESS)
		return MT_ACTIVITY_MEMORY_NO_ADDRESS;
	return marks & MT_MARK_INFERRED ? MT_ACTIVITY_MEMORY_INFERRED : MT_ACTIVITY_MEMORY;
}

static void name_activity(void *state, const struct mt_key *key, const struct mt_sums *sums,
			  union mt_label *labels)
{
	labels[MT_DIM_ACTIVITY].number = activity_of(key->marks, labels[MT_DIM_OP].number);
}

const struct mt_labeler mt_labeler_activity = {
	.gives = MT_DIM(ACTIVITY),
	.fields = MT_FIELD_DATA_SRC,
	.applies = has_activity,
	.label = name_activity,
};
