// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "gather/lender.h"

void *mt_lender__start(struct mt_naming *naming)
{
	struct mt_lender *lender = g_new(struct mt_lender, 1);

	lender->naming = naming;
	memset(lender->lent, 0xff, sizeof(lender->lent));
	return lender;
}

void mt_lender__stop(void *state)
{
	struct mt_lender *lender = state;

	for (int dim = 0; dim < MT_NR_DIMS; dim++)
		mt_label__unref(lender->lent[dim]);
	g_free(lender);
}

void mt_lender__set(struct mt_lender *lender, union mt_label *labels, enum mt_dim dim,
		    const char *text)
{
	union mt_label *lent = &lender->lent[dim];

	if (!text || !*text) {
		labels[dim].number = MT_UNKNOWN;
		return;
	}
	if (!mt_label__known(*lent) || strcmp(lent->text, text) != 0) {
		mt_label__unref(*lent);
		*lent = mt_label__new(text);
	}
	labels[dim] = *lent;
}
