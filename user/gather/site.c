// SPDX-License-Identifier: GPL-2.0
/* Labelers for what the timer knows of a sample's code: its shape, and the kernel's work. */
#include "gather/labeler.h"
#include "probe.h"
#include "profile/kernel_work.h"
#include "profile/shape.h"

static bool has_ticks(const struct mt_labeling *labeling)
{
	return mt_profile__has(labeling->profile, MT_HAS_ACTIVITY);
}

/* The more particular reason wins: a fault may reclaim, and a copy may fault. */
static enum mt_kernel_work work_of(const struct mt_site *site)
{
	unsigned int frames = site->kernel_frames;

	if (frames & MT_FRAME_RECLAIM)
		return MT_WORK_RECLAIM;
	if ((frames & MT_FRAME_CLEAR) ||
	    ((site->traits & MT_SITE_FILLS) && (frames & (MT_FRAME_ALLOCATION | MT_FRAME_FAULT))))
		return MT_WORK_CLEAR;
	if (frames & MT_FRAME_FAULT)
		return MT_WORK_FAULT;
	if (frames & MT_FRAME_MAPPING)
		return MT_WORK_MAPPING;
	if ((frames & MT_FRAME_COPY) || (site->traits & MT_SITE_COPIES))
		return MT_WORK_COPY;
	return MT_WORK_OTHER;
}

static void label_site(void *state, const struct mt_key *key, const struct mt_sums *sums,
		       union mt_label *labels)
{
	if (key->site.kernel_frames)
		labels[MT_DIM_KERNEL_WORK].number = work_of(&key->site);
	if (key->site.width && !(key->marks & MT_MARK_KERNEL))
		labels[MT_DIM_SHAPE] = mt_shape__label(&key->site);
}

const struct mt_labeler mt_labeler_site = {
	.gives = MT_DIM(KERNEL_WORK) | MT_DIM(SHAPE),
	.fields = MT_FIELD_DATA_SRC | MT_FIELD_SITE,
	.applies = has_ticks,
	.label = label_site,
};
