/* SPDX-License-Identifier: GPL-2.0 */
/* The label MT_DIM_SHAPE: what the decoder knows of an access, as in struct mt_site. */
#ifndef MT_SHAPE_H
#define MT_SHAPE_H

#include "profile/dim.h"
#include "sample.h"

/* Members are 0 if they are not known. */
struct mt_shape {
	unsigned int stride, width, used_bytes;
	unsigned int traits; /* enum mt_site_trait */
};

static inline union mt_label mt_shape__label(const struct mt_site *site)
{
	return MT_LABEL((__u64)site->stride << 24 | site->traits << 16 | site->used_bytes << 8 |
			site->width);
}

static inline struct mt_shape mt_shape__of(union mt_label label)
{
	__u64 bits = mt_label__known(label) ? label.number : 0;

	return (struct mt_shape){ .stride = bits >> 24,
				  .traits = bits >> 16 & 0xff,
				  .used_bytes = bits >> 8 & 0xff,
				  .width = bits & 0xff };
}

#endif
