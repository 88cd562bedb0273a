/* SPDX-License-Identifier: GPL-2.0 */
/* State for namers that make text labels afresh, and lend them until their next call. */
#ifndef MT_LENDER_H
#define MT_LENDER_H

#include "gather/namer.h"

struct mt_lender {
	struct mt_naming *naming;
	union mt_label lent[MT_NR_DIMS];
};

/* For a namer's start and stop. */
void *mt_lender__start(struct mt_naming *naming);
void mt_lender__stop(void *state);
/* Sets the label for @dim to @text; NULL and "" are unknown. */
void mt_lender__set(struct mt_lender *lender, union mt_label *labels, enum mt_dim dim,
		    const char *text);

#endif
